"""A user's own recordings, listed in a CSV or TSV file."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.corpora.extents import measure
from speaker_age.corpora.unread_times import refuse_unread_times
from speaker_age.data.columns import find_columns
from speaker_age.data.datadir import Utterance
from speaker_age.data.ids import as_id, prefix_speakers
from speaker_age.data.keyed import is_audio_file, is_command, locate
from speaker_age.data.overlaps import without_overlapped
from speaker_age.data.rows import (
    Row,
    check_ages,
    check_other_voices,
    check_shared_files,
    check_spellings,
    other_turns,
    parse_rows,
    speaker_genders,
)
from speaker_age.data.speakers import MAX_AGE_SPREAD
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.stretches import Extent, Stretch, StretchReader, first_channel_of
from speaker_age.data.summary import Notes
from speaker_age.data.time_columns import TIMES
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown


@dataclass(frozen=True)
class TableOptions:
    """What a table cannot say itself."""

    audio_dir: Path | None = None
    one_speaker_per_file: bool = False
    max_age_spread: float = MAX_AGE_SPREAD
    similar_are_distinct: bool = False
    first_channel: int | None = None
    duration_cuts: bool = False  # a duration without a start means the first seconds of the file


def open_table(
    path: Path, titles: Mapping[str, str], ignored: Collection[str] = (), audio_dir: Path | None = None
) -> Spreadsheet:
    def is_audio_name(cell: str) -> bool:
        has_suffix = "." in cell and f".{cell.rpartition('.')[2].lower()}" in AUDIO_SUFFIXES
        return has_suffix or any(is_audio_file(str(base / cell)) for base in _bases(path, audio_dir))

    return find_columns(path, titles, ignored, is_audio_name)


def read_table(table: Spreadsheet, notes: Notes, options: TableOptions | None = None) -> list[Utterance]:
    options = options or TableOptions()
    _require_speakers(table, options.one_speaker_per_file)
    problems = Problems()
    rows, dropped = parse_rows(table, problems, notes)
    located = locate((row.path for row in rows), _bases(table.path, options.audio_dir), table.path)
    rows = [row for row in _located(rows, located) if _has_audio(row, problems)]
    refuse_unread_times(table, rows)
    extents = measure(row.path for row in rows) if table.columns.keys() & {*TIMES, "channel"} else {}
    reader, dropped = _stretch_reader(table, rows, extents, options), _located(dropped, located)
    rows = _with_stretches(rows, reader, extents, problems)
    check_shared_files(rows, problems)
    check_other_voices(rows, dropped, problems)
    rows = _with_speakers(rows, options, problems)
    problems.raise_any(table.path, "Correct or delete these rows.")

    # A dropped row need not be sound, so its faults are not reported.
    unlabelled = other_turns(_with_stretches(dropped, reader, extents, Problems()))
    rows = without_overlapped(rows, unlabelled, extents, notes)
    rows.sort(key=lambda row: row.path)
    if any(row.stretch != Stretch() for row in rows):
        return prefix_speakers(_segments(rows, extents, notes))
    if options.one_speaker_per_file:
        return [_utterance(row.speaker, row.speaker, row) for row in rows]
    names = _file_names({row.path: row.speaker for row in rows})
    return prefix_speakers([_utterance(names[row.path], names[row.path], row) for row in rows])


def _bases(table: Path, audio_dir: Path | None) -> list[Path]:
    return [audio_dir] if audio_dir else [table.parent, Path.cwd()]


def _require_speakers(table: Spreadsheet, one_speaker_per_file: bool) -> None:
    if one_speaker_per_file and "speaker" in table.columns:
        raise UserError(f"{table.path} has a speaker column. Leave out --one-speaker-per-file.")
    if not one_speaker_per_file and "speaker" not in table.columns:
        raise UserError(
            f"{table.path} has no speaker column, and a guess could put one voice in both training and test data. "
            "Add one or name it with --speaker-column. If nobody is in two files, add --one-speaker-per-file true."
        )


def _located(rows: list[Row], located: Mapping[str, str]) -> list[Row]:
    return [row._replace(path=located.get(row.path, row.path)) for row in rows]


def _has_audio(row: Row, problems: Problems) -> bool:
    if is_command(row.path):
        message = f"{shown(row.cells['path'])} ends in '|', like a command. Rename the file."
    elif not is_audio_file(row.path):
        message = f"there is no file {shown(row.path)}. Correct the path, or use --audio-dir."
    else:
        return True
    problems.add("audio", f"{row.place}: {message}")
    return False


def _stretch_reader(
    table: Spreadsheet, rows: list[Row], extents: Mapping[str, Extent], options: TableOptions
) -> StretchReader:
    first_channel = options.first_channel
    if first_channel is None and "channel" in table.columns:
        first_channel = first_channel_of((row.cells["channel"], extents.get(row.path)) for row in rows)
    return StretchReader(table, (row.cells for row in rows), options.duration_cuts, first_channel)


def _with_stretches(
    rows: list[Row], reader: StretchReader, extents: Mapping[str, Extent], problems: Problems
) -> list[Row]:
    sound = []
    for row in rows:
        try:
            sound.append(row._replace(stretch=reader.read(row.cells, extents.get(row.path))))
        except ValueError as error:
            problems.add("stretch", f"{row.place}: {error}.")
    return sound


def _with_speakers(rows: list[Row], options: TableOptions, problems: Problems) -> list[Row]:
    """The rows, each with a speaker and with the gender that any row gives that speaker."""
    if options.one_speaker_per_file:
        names = _file_names({row.path: "" for row in rows})
        rows = [row._replace(speaker=names[row.path]) for row in rows]
    else:
        check_spellings(rows, problems, options.similar_are_distinct)
    check_ages(rows, problems, options.max_age_spread)
    genders = speaker_genders(rows, problems)
    return [row._replace(gender=genders.get(row.speaker)) for row in rows]


def _segments(rows: list[Row], extents: Mapping[str, Extent], notes: Notes) -> list[Utterance]:
    """Ids are the file's name, the times in milliseconds and the channel."""
    recordings = _file_names({row.path: "" for row in rows})
    utterances = []
    for row in rows:
        start, end, channel = row.stretch
        if row.stretch == Stretch():
            notes.warn("rows without times, taken as the whole file", row.place)
        if end is None and row.path in extents:
            end = extents[row.path].seconds  # Kaldi wants an end
        parts = [recordings[row.path], *(f"{1000 * time:07.0f}" for time in (start, end) if time is not None)]
        if channel is not None:
            parts.append(f"ch{channel}")
        utterances.append(_utterance("-".join(parts), parts[0], row._replace(stretch=Stretch(start, end, channel))))
    return utterances


def _utterance(key: str, recording: str, row: Row) -> Utterance:
    return Utterance(key, recording, row.path, as_id(row.speaker), *row.stretch, row.age, row.gender, row.label)


def _file_names(owners: Mapping[str, str]) -> dict[str, str]:
    """Each path's base name. Where one owner's files share it, their folder goes before it, then a number after."""
    stems = {path: (owners[path], as_id(Path(path).stem)) for path in sorted(owners)}
    uses = Counter(stems.values())
    taken = {stem for stem in uses if uses[stem] == 1}
    numbers: Counter[tuple[str, str]] = Counter()
    names = {}
    for path, (owner, name) in stems.items():
        if uses[owner, name] > 1:
            name = longer = f"{as_id(Path(path).parent.name)}_{name}"
            while (owner, name) in taken:
                numbers[owner, longer] += 1
                name = f"{longer}_{numbers[owner, longer] + 1}"
            taken.add((owner, name))
        names[path] = name
    return names
