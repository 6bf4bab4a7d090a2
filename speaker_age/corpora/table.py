"""A user's own recordings, listed in a CSV or TSV file."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from speaker_age.corpora.prepare import whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import BLANKS, parse_age, parse_gender
from speaker_age.data.ids import as_id, prefix_speakers
from speaker_age.data.keyed import is_audio_file, is_command, locate
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown

TITLES = {
    "path": ["path", "file", "file name", "file path", "audio", "audio file", "audio path", "wav", "wav path",
             "recording"],
    "speaker": ["speaker", "speaker id", "speaker name", "spk", "spk id", "subject", "subject id", "participant",
                "participant id", "client id"],
    "age": ["age", "age (years)", "age in years", "speaker age"],
    "gender": ["gender", "sex", "speaker gender"],
}  # fmt: skip
ADVICE = "Correct the header, or name the column with --path-column, --speaker-column, --age-column or --gender-column."


@dataclass(frozen=True)
class _Row:
    place: str
    path: str
    speaker: str
    age: float | None
    gender: str | None
    label: str | None


def open_table(path: Path, titles: Mapping[str, str]) -> Spreadsheet:
    """`titles` holds the columns that the user named. Classes are read only on request, and make ages optional."""
    required = {"path": "", **({} if "class" in titles else {"age": ""}), **titles}
    return Spreadsheet(path, TITLES | {name: [title] for name, title in titles.items()}, required, ADVICE)


def read_table(
    table: Spreadsheet, notes: Notes, *, one_speaker_per_file: bool = False, audio_dir: Path | None = None
) -> list[Utterance]:
    if one_speaker_per_file and "speaker" in table.columns:
        raise UserError(f"{table.path} has a speaker column. Leave out --one-speaker-per-file.")
    if not one_speaker_per_file and "speaker" not in table.columns:
        raise UserError(
            f"{table.path} has no speaker column, and a guess could put one voice in both training and test data. "
            "Add one or name it with --speaker-column. If nobody is in two files, add --one-speaker-per-file true."
        )
    problems = Problems()
    rows = _parse_rows(table, problems, notes)
    bases = [audio_dir] if audio_dir else [table.path.parent, Path.cwd()]
    rows = _find_audio(rows, locate((row.path for row in rows), bases, table.path), problems)
    _check_speaker_spellings(rows, problems)
    genders = _speaker_genders(rows, problems)
    problems.raise_any(table.path, "Correct or delete these rows.")

    rows.sort(key=lambda row: row.path)
    named = zip(_names(rows), rows, strict=True)
    if one_speaker_per_file:
        return [whole_file(name, row.path, name, row.age, row.gender, row.label) for name, row in named]
    return prefix_speakers(
        [
            whole_file(name, row.path, as_id(row.speaker), row.age, genders.get(row.speaker), row.label)
            for name, row in named
        ]
    )


def _parse_rows(table: Spreadsheet, problems: Problems, notes: Notes) -> list[_Row]:
    rows = []
    for place, cells in table.rows(problems):
        age, label = (None if cells.get(name, "").lower() in BLANKS else cells[name] for name in ("age", "class"))
        if not age and not label:
            notes.drop("rows without an age" + " or class" * ("class" in cells), place)
            continue
        try:
            for name in ("path", "speaker"):
                if name in cells and cells[name].lower() in BLANKS:
                    raise ValueError(f"'{cells[name]}' names no {name}. Every row needs its own")
            path = cells["path"] if "/" in cells["path"] else cells["path"].replace("\\", "/")  # typed on Windows
            speaker = " ".join(normalize("NFC", cells.get("speaker", "")).split())
            gender = parse_gender(cells.get("gender", ""))
            rows.append(_Row(place, path, speaker, parse_age(age) if age else None, gender, label and as_id(label)))
        except ValueError as error:
            problems.add("value", f"{place}: {error}.")
    return rows


def _find_audio(rows: list[_Row], located: Mapping[str, str], problems: Problems) -> list[_Row]:
    found: dict[str, _Row] = {}
    for row in rows:
        path = located.get(row.path, row.path)
        if is_command(path):
            problems.add("command", f"{row.place}: {shown(row.path)} ends in '|', like a command. Rename the file.")
        elif not is_audio_file(path):
            problems.add("audio", f"{row.place}: there is no file {shown(path)}. Correct the path, or use --audio-dir.")
        elif (first := found.setdefault(os.path.realpath(path), replace(row, path=path))).place != row.place:
            problems.add("twice", f"{row.place}: {shown(row.path)} is already listed at {first.place}. Keep one row.")
    return list(found.values())


def _check_speaker_spellings(rows: list[_Row], problems: Problems) -> None:
    """Anna and anna, or 007 and 7, may be one voice, which a split would then put on both sides."""
    spellings: dict[str, _Row] = {}
    for row in {row.speaker: row for row in reversed(rows)}.values():
        loose = as_id(normalize("NFKC", row.speaker)).casefold().removesuffix(".0").lstrip("0").rstrip(".")
        other = spellings.setdefault(loose, row)
        if other is not row:
            problems.add(
                "spelling",
                f"{row.place}: speaker '{shown(row.speaker)}' is '{shown(other.speaker)}' at {other.place}. "
                "Spell one speaker one way, and two speakers clearly apart.",
            )


def _speaker_genders(rows: list[_Row], problems: Problems) -> dict[str, str | None]:
    first: dict[str, _Row] = {}
    for row in rows:
        if row.speaker and row.gender and first.setdefault(row.speaker, row).gender != row.gender:
            message = f"speaker {shown(row.speaker)} has another gender at {first[row.speaker].place}"
            problems.add("gender", f"{row.place}: {message}. Give two speakers two names.")
    return {speaker: row.gender for speaker, row in first.items()}


def _names(rows: list[_Row]) -> list[str]:
    """Each file's base name. Where a speaker's files share one, their folder goes before it, then a number after."""
    stems = [(row.speaker, as_id(Path(row.path).stem)) for row in rows]
    uses = Counter(stems)
    taken = {stem for stem in stems if uses[stem] == 1}
    numbers: Counter[tuple[str, str]] = Counter()
    names = []
    for row, (speaker, name) in zip(rows, stems, strict=True):
        if uses[speaker, name] > 1:
            name = longer = f"{as_id(Path(row.path).parent.name)}_{name}"
            while (speaker, name) in taken:
                numbers[speaker, longer] += 1
                name = f"{longer}_{numbers[speaker, longer] + 1}"
            taken.add((speaker, name))
        names.append(name)
    return names
