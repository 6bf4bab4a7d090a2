"""A user's own recordings, listed in a text table or a workbook."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speaker_age.corpora.audio_files import AudioFolder
from speaker_age.corpora.extents import measure
from speaker_age.corpora.table_audio import with_named_files, with_speakers_files
from speaker_age.corpora.table_turns import Talk, read_talks, rows_of_turns, tell_voices_apart, turn_files
from speaker_age.corpora.unread_times import refuse_unread_times
from speaker_age.data.datadir import Utterance
from speaker_age.data.extras import Tables
from speaker_age.data.ids import as_id, prefix_speakers
from speaker_age.data.keyed import locate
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
from speaker_age.data.sheets import is_workbook
from speaker_age.data.speakers import MAX_AGE_SPREAD
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.stretches import (
    Extent,
    Stretch,
    StretchReader,
    as_minutes,
    first_channel_of,
    typed_as_minutes,
    within,
)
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
    date_order: str | None = None
    recorded: str | None = None  # the date of every row that gives none
    files: str | None = None  # a pattern for the audio that is searched for
    speakers_by: str | None = None
    turns: Sequence[Path] | None = None  # None: those that lie with the audio
    drop_missing: bool = False


def read_table(table: Spreadsheet, notes: Notes, options: TableOptions | None = None) -> tuple[list[Utterance], Tables]:
    """The utterances, and their labels from the columns that are kept."""
    options = options or TableOptions()
    _require_speakers(table, options.one_speaker_per_file)
    _require_dates(table, options.recorded)
    problems = Problems()
    rows, dropped = parse_rows(table, options.date_order, options.recorded, problems, notes)
    folder = AudioFolder(options.audio_dir or table.path.parent, options.files)
    talks = _talks(table, folder, options.turns, problems)
    if "path" in table.columns:
        bases = [options.audio_dir] if options.audio_dir else [table.path.parent, Path.cwd()]
        located = locate((row.path for row in (*rows, *dropped) if row.path), bases, table.path)
        rows = list(with_named_files(rows, located, folder, problems, notes if options.drop_missing else None))
        dropped = list(with_named_files([row for row in dropped if row.path], located, folder, Problems(), None))
    elif not talks:
        rows, dropped = list(with_speakers_files(rows, dropped, folder, options.speakers_by, notes)), []
    if talks:
        rows, dropped = list(rows_of_turns(rows, talks, folder, problems, notes)), []
    elif "path" in table.columns:
        refuse_unread_times(table, rows)
    extents = measure(row.path for row in rows) if talks or table.columns.keys() & {*TIMES, "channel"} else {}
    read = (lambda row: within(row.stretch, extents.get(row.path))) if talks else _reader(table, rows, extents, options)
    rows = _with_stretches(rows, read, problems)
    check_shared_files(rows, problems)
    check_other_voices(rows, dropped, problems)
    rows = _with_speakers(rows, options, problems)
    problems.raise_any(table.path, "Correct or delete these rows.")

    # A dropped row need not be sound, so its faults are not reported.
    unlabelled = other_turns(_with_stretches(dropped, read, Problems()))
    if extents or any(row.stretch != Stretch() for row in rows):
        rows = without_overlapped(rows, unlabelled, extents, notes)
    rows.sort(key=lambda row: row.path)
    utterances = _utterances(rows, extents, options.one_speaker_per_file, notes)
    pairs = list(zip(utterances, rows, strict=True))
    labels = {
        name: {u.id: value for u, row in pairs if (value := " ".join(row.cells.get(name, "").split()))}
        for name in table.kept
    }
    _note_spellings(labels, notes)
    corpora = labels.pop("utt2corpus", {})
    return [replace(u, corpus=as_id(corpora[u.id])) if u.id in corpora else u for u in utterances], labels


def _note_spellings(labels: Tables, notes: Notes) -> None:
    """Scots and scots would be two rows of a report. They stay as typed, since a code such as Aa may differ from aa."""
    for name, values in labels.items():
        first: dict[str, str] = {}
        for value in dict.fromkeys(values.values()):
            if (other := first.setdefault(value.casefold(), value)) != value:
                notes.warn("labels that differ only in letter case", f"'{shown(other)}' and '{shown(value)}' in {name}")


def _utterances(rows: list[Row], extents: Mapping[str, Extent], named_by_file: bool, notes: Notes) -> list[Utterance]:
    """One for each row, in the same order."""
    if any(row.stretch != Stretch() for row in rows):
        return prefix_speakers(_segments(rows, extents, notes))
    if named_by_file:
        return [_utterance(row.speaker, row.speaker, row) for row in rows]
    names = _file_names({row.path: row.speaker for row in rows})
    return prefix_speakers([_utterance(names[row.path], names[row.path], row) for row in rows])


def _talks(table: Spreadsheet, folder: AudioFolder, named: Sequence[Path] | None, problems: Problems) -> list[Talk]:
    """Turns that lie with the audio of a table of speakers count unasked, or a second voice would get a label."""
    if named is None:
        found = [] if table.columns.keys() & {"path", *TIMES} else read_talks(turn_files(folder), problems)
        return found if tell_voices_apart(found) else []
    if named and table.columns.keys() & {"start", "end"}:
        raise UserError(f"{table.path} has times of its own. Leave out --turns, or add --ignore-column for them.")
    talks = read_talks(named, problems)
    if named and not talks:
        raise UserError(f"{named[0]} holds no RTTM or TextGrid file. Correct --turns.")
    return talks


def _require_dates(table: Spreadsheet, recorded: str | None) -> None:
    if not (recorded or table.columns.keys() & {"age", "date", "class"}):
        remedy = "Name its column with --date-column, or give one for all rows, as in --recorded 2024-05"
        raise table.refusal(table.title("birth"), f"gives no age without a date of recording. {remedy}")


def _require_speakers(table: Spreadsheet, one_speaker_per_file: bool) -> None:
    if one_speaker_per_file and "speaker" in table.columns:
        raise UserError(f"{table.path} has a speaker column. Leave out --one-speaker-per-file.")
    if not one_speaker_per_file and "speaker" not in table.columns:
        raise UserError(
            f"{table.path} has no speaker column, and a guess could put one voice in both training and test data. "
            "Add one or name it with --speaker-column. If nobody is in two files, add --one-speaker-per-file true."
        )


def _reader(
    table: Spreadsheet, rows: list[Row], extents: Mapping[str, Extent], options: TableOptions
) -> Callable[[Row], Stretch]:
    first_channel, timed = options.first_channel, table.columns.keys() & TIMES
    if first_channel is None and "channel" in table.columns:
        first_channel = first_channel_of((row.cells["channel"], extents.get(row.path)) for row in rows)
    reader = StretchReader(table, (row.cells for row in rows), options.duration_cuts, first_channel)
    times = ((row.cells[name], extents.get(row.path)) for row in rows for name in timed)
    mended = timed if is_workbook(table.path) and typed_as_minutes(times) else set()
    return lambda row: reader.read(
        {**row.cells, **{name: as_minutes(row.cells[name]) for name in mended}}, extents.get(row.path)
    )


def _with_stretches(rows: list[Row], read: Callable[[Row], Stretch], problems: Problems) -> list[Row]:
    sound = []
    for row in rows:
        try:
            sound.append(row._replace(stretch=read(row)))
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
    kind, speaker = "range" if row.age_range else "exact", as_id(row.speaker)
    return Utterance(
        key, recording, row.path, speaker, *row.stretch, row.age, row.gender, row.label, kind, row.age_range
    )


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
