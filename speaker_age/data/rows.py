"""The rows of a table of recordings: their labels, and the ways in which they can contradict each other."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

from speaker_age.data.fields import parse_gender
from speaker_age.data.ids import as_id
from speaker_age.data.row_ages import AgeReader, filled
from speaker_age.data.speakers import lookalikes, too_far_apart
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.stretches import Stretch
from speaker_age.data.summary import Notes
from speaker_age.files.text import Problems, shown


class Row(NamedTuple):
    place: str
    cells: Mapping[str, str]
    path: str
    speaker: str
    age: float | None
    gender: str | None
    label: str | None
    stretch: Stretch = Stretch()
    age_range: tuple[float, float] | None = None


def parse_rows(
    table: Spreadsheet, date_order: str | None, recorded: str | None, problems: Problems, notes: Notes
) -> tuple[list[Row], list[Row]]:
    """The rows that have an age or a class, and those that are dropped for having neither."""
    records = dict(table.rows(problems))
    ages, rows = AgeReader(table, list(records.values()), date_order, recorded), []
    for place, cells in records.items():
        if cells.get("missing", "").lower() in ("true", "yes", "1"):
            notes.drop("rows that mark their file as missing", place)
            continue
        try:
            rows.append(row := _parsed(place, cells, ages))
            if "age" in cells and row.age and not row.age_range and ages.dates_disagree(cells, row.age):
                notes.warn("rows whose dates give another age than the stated one, which is used", place)
        except ValueError as error:
            problems.add("value", f"{place}: {error}.")
    for place in table.stray_quotes:
        notes.warn("rows in which a stray quote was read as plain text", place)

    kept, dropped = [], []
    for row in _completed(rows, table.kept):
        if row.age or row.label:
            kept.append(row)
        else:
            notes.drop("rows without an age or class" if "class" in row.cells else "rows without an age", row.place)
            dropped.append(row)
    return kept, dropped


def _completed(rows: list[Row], labels: Iterable[str]) -> list[Row]:
    """People type a speaker's age beside the first turn of a recording, and leave it out of the others.

    A label that they leave out of all those turns too, such as a dialect, is the speaker's as well.
    """
    aged = {(row.path, row.speaker): row for row in rows if row.age and row.speaker and "start" in row.cells}
    bare = {n: other for n, row in enumerate(rows) if not row.age and (other := aged.get((row.path, row.speaker)))}
    once = [name for name in labels if not any(rows[n].cells.get(name) for n in bare)]
    completed = list(rows)
    for n, other in bare.items():
        cells = {**rows[n].cells, **{name: other.cells.get(name, "") for name in once}}
        completed[n] = rows[n]._replace(cells=cells, age=other.age, age_range=other.age_range)
    return completed


def _parsed(place: str, cells: Mapping[str, str], ages: AgeReader) -> Row:
    path = cells.get("path", "")
    path = path if "/" in path else path.replace("\\", "/")  # typed on Windows
    speaker = " ".join(normalize("NFC", cells.get("speaker", "")).split())
    age, label = ages.read(cells), filled(cells, "class")
    if not age and not label:
        return Row(place, cells, path, speaker, None, None, None)
    for name in ("path", "speaker"):
        if name in cells and not filled(cells, name):
            raise ValueError(f"'{cells[name]}' names no {name}. Every row needs its own")
    (years, age_range), gender = age or (None, None), parse_gender(cells.get("gender", ""))
    return Row(place, cells, path, speaker, years, gender, label and as_id(label), age_range=age_range)


def check_spellings(rows: Sequence[Row], problems: Problems, similar_are_distinct: bool) -> None:
    """Anna and anna, or S01 and S1, may be one voice, which a split would then put on both sides."""
    first = _first_rows(rows)
    if similar_are_distinct:
        by_id = {as_id(name): name for name in reversed(first)}
        alike = {name: by_id[as_id(name)] for name in first if by_id[as_id(name)] != name}
        remedy = "Both would get the same id. Rename one."
    else:
        alike = lookalikes(first, first)
        remedy = "Spell one speaker one way, or for different people add --similar-speakers distinct."
    for name, other in alike.items():
        message = f"speaker '{shown(name)}' looks like '{shown(other)}' at {first[other].place}"
        problems.add("spelling", f"{first[name].place}: {message}. {remedy}")


def check_ages(rows: Sequence[Row], problems: Problems, max_spread: float) -> None:
    ages: dict[str, dict[float, str]] = {}
    bounds: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        if row.age is not None:
            bounds.setdefault(row.speaker, []).append(row.age_range or (row.age, row.age))
            ages.setdefault(row.speaker, {}).setdefault(row.age, row.place)
    for speaker, places in ages.items():
        lows, highs = zip(*bounds[speaker], strict=True)
        if too_far_apart(min(highs), max(lows), max_spread):
            # The extremes always show, because one of them is the mistake.
            chosen = {min(places), max(places), *list(places)[:4]}
            (age, place), *others = [(age, place) for age, place in places.items() if age in chosen]
            elsewhere = " and ".join(f"{other:g} at {where}" for other, where in others)
            problems.add(
                "age",
                f"{place}: speaker {shown(speaker)} is {age:g} here, but {elsewhere}. Correct the age or the name. "
                f"If the recordings are over {max_spread:g} years apart, add --max-age-spread YEARS.",
            )


def speaker_genders(rows: Sequence[Row], problems: Problems) -> dict[str, str | None]:
    first = _first_rows(row for row in rows if row.gender)
    for row in rows:
        if row.gender and first[row.speaker].gender != row.gender:
            message = f"speaker {shown(row.speaker)} has another gender at {first[row.speaker].place}"
            problems.add("gender", f"{row.place}: {message}. Give two speakers two names.")
    return {speaker: row.gender for speaker, row in first.items()}


def check_shared_files(rows: Sequence[Row], problems: Problems) -> None:
    """Rows may share a file only as different stretches or channels. Turns may overlap, as talk does."""
    files: dict[str, dict[Stretch, Row]] = {}
    for row in rows:
        first = files.setdefault(os.path.realpath(row.path), {}).setdefault(row.stretch, row)
        if first is not row:
            remedy = "Keep one row, give each its own start and end, or add --turns."
            problems.add(
                "twice", f"{row.place}: {shown(row.cells['path'])} is already listed at {first.place}. {remedy}"
            )
    for own in files.values():
        _check_open_ends(list(own.values()), problems)


def _check_open_ends(rows: list[Row], problems: Problems) -> None:
    """A row that runs to the end of the file must be the last of its channel."""
    later: dict[int | None, Row] = {}
    for row in sorted(rows, key=lambda row: (-row.stretch.start, row.stretch.end is None)):
        _, end, channel = row.stretch
        covered = [other for own, other in later.items() if channel == own or None in (channel, own)]
        if end is None and covered:
            message = f"this row runs to the end of the file, over the stretch at {covered[0].place}"
            problems.add("open", f"{row.place}: {message}. Give it a start and an end.")
        later[channel] = row


def check_other_voices(rows: Sequence[Row], dropped: Sequence[Row], problems: Problems) -> None:
    """An interviewer's row is dropped for its lack of an age, but still says that the file holds a second voice."""
    others = {os.path.normpath(row.path): row for row in dropped if filled(row.cells, "speaker")}
    for row in rows:
        other = others.get(os.path.normpath(row.path))
        unbounded = row.stretch.end is None and row.stretch.channel is None and not filled(row.cells, "end")
        if other and other.speaker != row.speaker and unbounded:
            message = f"speaker {shown(other.speaker)} is in this file too, at {other.place}"
            problems.add("voices", f"{row.place}: {message}. Give each turn a start and an end.")


def other_turns(dropped: Iterable[Row]) -> list[Row]:
    """The dropped rows that say who talks, and when or on which channel."""
    placed = (row for row in dropped if row.stretch != Stretch() or filled(row.cells, "end"))
    return [row for row in placed if filled(row.cells, "speaker")]


def _first_rows(rows: Iterable[Row]) -> dict[str, Row]:
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(row.speaker, row)
    return first
