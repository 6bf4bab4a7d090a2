"""Several data directories made into one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from speaker_age.audio.reading import open_clips
from speaker_age.audio.shared import shared_audio
from speaker_age.data.datadir import Utterance
from speaker_age.data.extras import Tables, is_label
from speaker_age.data.fields import parse_number
from speaker_age.data.ids import as_id
from speaker_age.data.speakers import lookalikes
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files.text import counted, shown
from speaker_age.settings import AudioSettings
from speaker_age.tools.directory import Directory

RATE = 8000  # for measuring only: any rate would do
RENAME = "--shared-speakers rename"


def combine(sources: Mapping[Path, Directory], shared_speakers: str, allow_pipes: bool) -> Directory:
    """`shared_speakers` says what to do with a speaker id that two sources use: refuse, merge or rename."""
    _refuse_copies(sources)
    if shared_speakers == "rename":
        sources = _set_apart(sources)
    if shared_speakers == "refuse":
        remedy = f"For different people add {RENAME}; for the same people, --shared-speakers merge."
        _refuse_shared(sources, "speaker id", lambda u: u.speaker, remedy)
    _refuse_shared(sources, "utterance id", lambda u: u.id, f"Rename them, or for different people add {RENAME}.")
    if len({any(u.age is not None or u.label for u in part.utterances) for part in sources.values()}) > 1:
        raise UserError("some of these directories have ages or classes and some have none. Label all of them.")

    parts = list(sources.values())
    if any("segments" in part.files() for part in parts):
        parts = [_with_ends(part, allow_pipes) for part in parts]
    utterances = [u for part in parts for u in part.utterances]
    genders: dict[str, str] = {}
    for part_genders in ({u.speaker: u.gender for u in part.utterances if u.gender} for part in parts):
        if torn := [
            speaker for speaker, gender in part_genders.items() if genders.setdefault(speaker, gender) != gender
        ]:
            raise UserError(f"speaker {shown(torn[0])} has two genders. Correct one, or for two people add {RENAME}.")
    utterances = [u if u.gender else replace(u, gender=genders.get(u.speaker)) for u in utterances]

    one_age_each = len({(u.speaker, u.age) for u in utterances}) == len({u.speaker for u in utterances})
    return Directory(utterances, _joined_extras(parts), one_age_each and all(part.ages_by_speaker for part in parts))


def refuse_lookalikes(sources: Mapping[Path, Directory]) -> None:
    """S01 in one directory and S1 in another may be one voice, which a split would then put on both sides."""
    owners: dict[str, Path] = {}
    for folder, directory in sources.items():
        speakers = sorted({u.speaker for u in directory.utterances} - owners.keys())
        if alike := lookalikes(speakers, owners):
            name, other = min(alike.items())
            raise UserError(
                f"speaker {shown(name)} in {folder} looks like {shown(other)} in {owners[other]}. "
                "Spell one speaker one way, or for different people add --similar-speakers distinct."
            )
        owners |= dict.fromkeys(speakers, folder)


def _refuse_copies(sources: Mapping[Path, Directory]) -> None:
    # Two sources may hold equal utterances, so each is known by its identity.
    owners = {id(u): folder for folder, directory in sources.items() for u in directory.utterances}
    pairs = shared_audio(u for directory in sources.values() for u in directory.utterances)
    if copies := [pair for pair in pairs if pair.is_copy and owners[id(pair.one)] != owners[id(pair.other)]]:
        one, other = (f"{shown(u.id)} in {owners[id(u)]}" for u in copies[0])
        more = f" ({counted(len(copies), 'such case')} in all)" if copies[1:] else ""
        raise UserError(
            f"{one} and {other} are copies of the same stretch of audio{more}. "
            "Leave the copies out of one directory with utils/subset_data_dir.py."
        )


def _joined_extras(parts: Sequence[Directory]) -> Tables:
    """A label stays even if only some parts have it. Kaldi's own tables have to list every id, and so do not."""
    joined: Tables = {}
    torn = set()
    for part in parts:
        for name, values in part.extras.items():
            if is_label(name) or all(name in other.extras for other in parts):
                table = joined.setdefault(name, {})
                if [key for key, value in values.items() if table.setdefault(key, value) != value]:
                    torn.add(name)
    # A speaker who is healthy in one directory and ill in another keeps both, as labels of the utterances.
    for name in filter(is_label, torn):
        del joined[name]
        own = {
            u.id: value
            for part in parts
            for u in part.utterances
            if (value := part.extras.get(name, {}).get(u.speaker))
        }
        by_utterance = name.replace("spk2", "utt2", 1)
        joined[by_utterance] = own | joined.get(by_utterance, {})
    return joined


def _refuse_shared(sources: Mapping[Path, Directory], what: str, key: Callable[[Utterance], str], remedy: str) -> None:
    owners: dict[str, Path] = {}
    for folder, directory in sources.items():
        keys = set(map(key, directory.utterances))
        if shared := sorted(keys & owners.keys()):
            more = f" ({counted(len(shared), 'such case')} in all)" if shared[1:] else ""
            raise UserError(
                f"the {what} {shown(shared[0])} is in both {owners[shared[0]]} and {folder}{more}. {remedy}"
            )
        owners |= dict.fromkeys(keys, folder)


def _set_apart(sources: Mapping[Path, Directory]) -> dict[Path, Directory]:
    """Put its folder's name before every id, or its position where one name begins another."""
    names = [as_id(folder.resolve().name) + "-" for folder in sources]
    if any(sum(other.startswith(name) for other in names) > 1 for name in names):
        names = [f"set{position}-" for position in range(1, len(names) + 1)]
    return {
        folder: part.renamed(
            [
                replace(u, id=name + u.id, recording=name + u.recording, speaker=name + u.speaker)
                for u in part.utterances
            ]
        )
        for name, (folder, part) in zip(names, sources.items(), strict=True)
    }


def _with_ends(part: Directory, allow_pipes: bool) -> Directory:
    """Beside segments, whole recordings become segments too, and Kaldi wants those to have an end."""
    durations = part.extras.get("utt2dur", {})

    def ended(u: Utterance) -> Utterance:
        if u.end is not None:
            return u
        with suppress(ValueError):
            if (seconds := parse_number(durations.get(u.id, ""))) > 0:
                return replace(u, end=u.start + seconds)
        [(_, clip)] = open_clips([u], AudioSettings(RATE, channel=0), allow_pipes)
        if isinstance(clip, UnusableAudio):
            return u  # stays open-ended; the step that needs its audio lists it with the reason
        return replace(u, end=u.start + clip.length / RATE)

    progress = tqdm(part.utterances, desc="measuring", unit="utt", delay=2, disable=None, leave=False)
    return part.subset([ended(u) for u in progress])
