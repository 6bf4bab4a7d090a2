"""Columns that give a stretch of the file under titles that nobody could foresee. Only their values show it."""

from collections.abc import Sequence
from functools import cache
from itertools import islice, pairwise

from speaker_age.corpora.extents import measure
from speaker_age.data.rows import Row
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.stretches import ROUNDING_SECONDS, Extent
from speaker_age.data.time_columns import NOT_OF_A_FILE, has_stretch, has_unread_unit
from speaker_age.data.units import is_time, parse_seconds, words
from speaker_age.files.text import Problems, shown

ROWS_TRIED = 100
SHARE_THAT_FITS = 0.75  # a few slips do not hide a pair
SHORTEST_SECONDS = 0.3
FIRST_MILLISECOND = 100  # a smaller start, other than 0, is more likely a count, as of sessions beside a year


def refuse_unread_times(table: Spreadsheet, rows: Sequence[Row]) -> None:
    """Stop for two unread columns, with no other numbers between them, that mostly hold a stretch of the row's file."""
    unused = {index: title for index, title in table.unused().items() if not NOT_OF_A_FILE & set(words(title))}
    if len(unused) < 2 or has_stretch(table):
        return
    numeric = sorted(table.first_matches(dict.fromkeys(range(len(table.header)), is_time)))
    ignored = set(numeric) - table.unused().keys() - set(table.columns.values())  # ignoring one makes no new pair
    pairs = [pair for pair in pairwise(i for i in numeric if i in unused or i in ignored) if not ignored & set(pair)]
    if not pairs:
        return
    cells, problems = table.cells(numeric), Problems()
    extent = cache(lambda path: measure([path]).get(path))
    for first, second in pairs:
        titles = shown(unused[first]), shown(unused[second])
        in_samples = all(map(has_unread_unit, titles))
        values = ((row, cells[row.place][first], cells[row.place][second]) for row in rows)
        tried = list(islice((value for value in values if all(map(_is_bound, value[1:]))), ROWS_TRIED))
        fitting = [(row, start, end) for row, start, end in tried if _fits(start, end, extent(row.path), in_samples)]
        if fitting and len(fitting) >= SHARE_THAT_FITS * len(tried):
            row, start, end = fitting[0]
            fault = f"columns '{titles[0]}' and '{titles[1]}' look like a start and an end ({start} to {end})"
            problems.add("times", f"{row.place}: {fault}.")
    problems.raise_any(
        table.path,
        "Name them with --start-column and --end-column. If they are something else, add --ignore-column for one.",
    )


def _is_bound(cell: str) -> bool:
    return is_time(cell) and not cell.startswith("-")


def _fits(first: str, second: str, extent: Extent | None, in_samples: bool) -> bool:
    """Whether these are a stretch of the file, in seconds or in milliseconds. Samples need only be in order."""
    try:
        start, end = (parse_seconds(cell, 1, ".,", 0) for cell in (first, second))
    except ValueError:
        return False
    if in_samples:
        return start < end
    units = [1] if 0 < start < FIRST_MILLISECOND else [1, 0.001]
    return extent is not None and any(
        (end - start) * unit >= SHORTEST_SECONDS and end * unit <= extent.seconds + ROUNDING_SECONDS for unit in units
    )
