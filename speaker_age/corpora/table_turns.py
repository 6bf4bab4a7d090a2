"""The turns in RTTM and TextGrid files, as rows of the speakers whom a table describes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from speaker_age.corpora.audio_files import AudioFolder
from speaker_age.data.row_ages import filled
from speaker_age.data.rows import Row
from speaker_age.data.stretches import Stretch
from speaker_age.data.summary import Notes
from speaker_age.data.turns import Party, read_turns
from speaker_age.files.text import Problems, shown

TURN_SUFFIXES = (".rttm", ".textgrid")
SHORTEST_SECONDS = 0.3  # stage 1 would skip a shorter turn, and stop if there were many


class Talk(NamedTuple):
    """One recording, as a file of turns describes it."""

    source: Path
    name: str
    parties: list[Party]


def turn_files(folder: AudioFolder) -> list[Path]:
    return [path for path in folder.files if path.suffix.lower() in TURN_SUFFIXES]


def read_talks(paths: Iterable[Path], problems: Problems) -> list[Talk]:
    """A folder stands for all the files of turns in it."""
    talks = []
    for path in (file for each in paths for file in (turn_files(AudioFolder(each)) if each.is_dir() else [each])):
        turns = read_turns(path)
        for place, problem in turns.problems.items():
            problems.add("turn", f"{place}: {problem}.")
        talks += [Talk(path, name, turns.parties(name)) for name in turns.by_recording]
    return talks


def tell_voices_apart(talks: Sequence[Talk]) -> bool:
    """An aligner's TextGrid has only one voice, and leaves the recording whole."""
    return any(len(talk.parties) > 1 or talk.source.suffix.lower() == ".rttm" for talk in talks)


def rows_of_turns(
    rows: Sequence[Row], talks: Sequence[Talk], folder: AudioFolder, problems: Problems, notes: Notes
) -> Iterator[Row]:
    """A row that has a path stands for its speaker in that recording alone, as a diariser's labels do."""
    listed: dict[tuple[str, str], Row] = {}
    for row in rows:
        if (first := listed.setdefault((row.path, _label(row)), row)) is not row:
            remedy = "Keep one row, or give each the path of its recording."
            problems.add("twice", f"{row.place}: '{shown(_label(row))}' is already listed at {first.place}. {remedy}")
    heard, described = set(), dict[str, Path]()
    for talk in talks:
        if not (audio := _audio_of(talk, folder, problems)):
            continue
        if (other := described.setdefault(audio, talk.source)) != talk.source:
            problems.add("turns", f"{talk.source}: {other} has turns for {audio} too. Choose with --turns.")
        for party in talk.parties:
            label = _plain(party.speaker)
            if own := listed.get((audio, label)) or listed.get(("", label)):
                heard.add(own.place)
                yield from _rows_of_party(party, own._replace(path=audio), talk, notes)
            else:
                notes.drop("voices in the turns that have no age in the table", f"{party.speaker} in {talk.name}")
    for row in rows:
        if row.place not in heard:
            notes.drop("speakers without turns", row.speaker)
    for path in folder.audio:
        if str(path) not in described:
            notes.drop("audio files without turns", path.relative_to(folder.root))


def _rows_of_party(party: Party, row: Row, talk: Talk, notes: Notes) -> Iterator[Row]:
    for start, end in party.spans.round(6).tolist():
        place = f"{talk.source} ({shown(party.speaker)} at {start:g} s of {shown(talk.name)})"
        if round(end - start, 6) < SHORTEST_SECONDS:
            notes.drop(f"turns under {SHORTEST_SECONDS:g} s", place)
        else:
            cells = {**row.cells, "path": talk.name}
            yield row._replace(place=place, cells=cells, stretch=Stretch(start, end, party.channel))


def _audio_of(talk: Talk, folder: AudioFolder, problems: Problems) -> str | None:
    found = folder.named(talk.name) or folder.named(Path(talk.name).stem)
    found = [path for path in found if path.parent == talk.source.parent.resolve()] or found
    if len(found) == 1:
        return str(found[0])
    fault = f"may be {found[0]} or {found[1]}. Choose with --files" if found else "is missing. Use --audio-dir"
    problems.add("audio", f"{talk.source}: the recording '{shown(talk.name)}' {fault}.")
    return None


def _label(row: Row) -> str:
    return _plain(filled(row.cells, "tier") or row.speaker)


def _plain(label: str) -> str:
    """An RTTM file cannot hold a space in a name."""
    return "_".join(label.casefold().split())
