"""From the lines of a table to its rows, where a quote may enclose a cell or may be plain text.

A spreadsheet puts quotes around a cell that holds a line break. A transcript that opens a quote in one row and closes
it in a later one has the same syntax, so only the content of the lines can tell the two apart.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from speaker_age.data.fields import is_number


class UnclearQuote(Exception):
    """The arguments are the numbers of the first and the last line that the quote may enclose."""


@dataclass(frozen=True)
class RowShape:
    """What a row looks like. `key` is the column that each row has a value in, such as the audio file."""

    separator: str
    width: int
    used: Collection[int]
    key: int
    is_key: Callable[[str], bool]

    def has_key(self, cells: Sequence[str]) -> bool:
        # Separators in a text that is not quoted push the later cells to the right.
        places = cells[self.key : self.key + 1 + max(0, len(cells) - self.width)]
        return len(cells) > 1 and any(map(self.is_key, places))

    def is_row(self, cells: Sequence[str]) -> bool:
        return max(self.used) < len(cells) and self.has_key(cells)


def read_records(lines: Sequence[str], start: int, shape: RowShape) -> Iterator[tuple[int, list[str], bool]]:
    """For each row from the index `start` on: its line number, its cells, and whether a stray quote is in it."""
    while start < len(lines):
        if '"' not in lines[start]:
            yield start + 1, split_plainly(lines[start], shape.separator), False
            start += 1
            continue
        cells, count = read_quoted(lines, start, shape.separator)
        spanned = lines[start : start + count]
        if cells is not None and not _hides_rows(cells, spanned, shape):
            yield start + 1, cells, False
        else:
            if not _are_rows(spanned, shape, closed=cells is not None):
                raise UnclearQuote(start + 1, start + count)
            if cells is None and count > 1:
                count -= 1  # the quote that ended the attempt may open a cell of its own
            for number, line in enumerate(spanned[:count], start=start + 1):
                yield number, split_line(line, shape.separator), '"' in line
        start += count


def read_quoted(lines: Sequence[str], start: int, separator: str) -> tuple[list[str] | None, int]:
    """The cells of one record by the rules of CSV, or None if it breaks them, and the number of lines read."""
    padding = _padding(separator)
    source = (padding.sub("", lines[index]) + "\n" for index in range(start, len(lines)))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)], reader.line_num
    except csv.Error:
        return None, reader.line_num


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, in which a quote is plain text unless a pair of them encloses a whole cell."""
    found = _cell(separator).findall(line + separator)
    return [(quoted.replace('""', '"') or plain).strip() for quoted, plain in found]


def split_plainly(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.split(separator)]


def _hides_rows(cells: list[str], lines: Sequence[str], shape: RowShape) -> bool:
    """Whether reading `lines` as the one row `cells` could lose a row, or take a number from the wrong place."""
    if len(lines) == 1:
        first = last = split_plainly(lines[0], shape.separator)
    else:
        alone = [split_line(line, shape.separator) for line in lines]
        if sum(map(shape.has_key, alone)) > 1:
            return True
        first, last = alone[0], alone[-1]
    if not (shape.has_key(first) and len(first) == shape.width <= len(last)):
        return False
    return any(is_number(first[index]) and [first[index]] != cells[index : index + 1] for index in shape.used)


def _are_rows(lines: Sequence[str], shape: RowShape, closed: bool) -> bool:
    """Whether the lines are clearly rows of their own, so that their quotes are plain text."""
    alone = [split_line(line, shape.separator) for line in lines]
    if closed:
        return len(lines) > 1 and all(shape.is_row(cells) for cells in alone if any(cells))
    # Where no quote closes the first one, the lines up to the next quote have no other reading.
    return shape.is_row(alone[0]) and ('"' not in lines[-1] or shape.has_key(alone[-1]))


@cache
def _padding(separator: str) -> re.Pattern[str]:
    """Spaces after a closing quote, which the csv module would refuse."""
    return re.compile(rf'(?<=") +(?={re.escape(separator)}|$)')


@cache
def _cell(separator: str) -> re.Pattern[str]:
    end = re.escape(separator)
    return re.compile(rf'(?: *"([^"]*(?:""[^"]*)*)" *|([^{end}]*)){end}')
