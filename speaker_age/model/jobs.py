"""Which turns belong to which input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.data.datadir import Utterance
from speaker_age.data.turns import Party, Turns
from speaker_age.errors import UserError
from speaker_age.files.text import shown
from speaker_age.model.inputs import Input


@dataclass(frozen=True)
class Job:
    """A recording, and what to take from it."""

    source: Input
    parties: list[Party] | None = None
    notes: tuple[str, ...] = ()


def jobs_with_turns(sources: Iterable[Input], turns: Turns, only_one: bool) -> Iterator[Job]:
    """A file for one recording also fits `only_one` input of another name, since a stream has none."""
    for place, problem in turns.problems.items():
        yield Job(Input([Utterance(place, place, "", "")], UserError(problem)))
    by_stem, taken = defaultdict[str, list[str]](list), dict[str, str]()
    for listed in turns.by_recording:
        by_stem[_words(listed)[0]].append(listed)
    for source in sources:
        first, notes = source.utterances[0], tuple[str, ...]()
        whole = replace(source, utterances=[replace(first, id=first.recording, start=0.0, end=None, channel=None)])
        name = _best_name(first.recording, by_stem) or _best_name(first.audio, by_stem)
        if name is None and only_one and len(turns.by_recording) == 1:
            name = next(iter(turns.by_recording))
            notes = (f"the turns are those of '{shown(name)}', the only recording in their file",)
        if isinstance(source.given, UserError):
            yield Job(whole)
        elif name is None:
            listed, wanted = shown(", ".join(islice(turns.by_recording, 3))), Path(first.recording).stem
            reason = f"{turns.path} has no turns for it. They have to name '{wanted}', and name such as: {listed}"
            yield Job(replace(whole, given=UserError(reason)))
        elif taken.setdefault(name, first.recording) != first.recording:
            reason = f"the turns of '{shown(name)}' fit {taken[name]} too. In {turns.path}, name each with its folder"
            yield Job(replace(whole, given=UserError(reason)))
        else:
            yield Job(whole, turns.parties(name), notes)


def _best_name(recording: str, by_stem: dict[str, list[str]]) -> str | None:
    """Of the names whose folders agree as far as both have any, the one that agrees furthest, if there is just one."""
    own = _words(recording)
    if recording in (names := by_stem.get(own[0], [])):
        return recording
    shared = {name: min(len(own), len(_words(name))) for name in names}
    fitting = {name: count for name, count in shared.items() if _words(name)[:count] == own[:count]}
    best = [name for name, count in fitting.items() if count == max(fitting.values())]
    return best[0] if len(best) == 1 else None


def _words(name: str) -> tuple[str, ...]:
    """A file's name without its suffix, and then its folders from the nearest on, as diarisers may spell them."""
    path = Path(name.casefold().replace(" ", "_").replace("\\", "/"))
    return path.stem if path.suffix in AUDIO_SUFFIXES else path.name, *reversed(path.parts[:-1])
