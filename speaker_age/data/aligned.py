"""Tables whose cells are set apart by spaces, as corpora publish their lists of speakers."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from speaker_age.data.fields import is_number
from speaker_age.data.sheets import Sheet
from speaker_age.errors import UserError

Cells = list[re.Match[str]]

_WIDE = re.compile(r'"[^"]*"|\S+(?: \S+)*')  # two spaces or more end a cell
_NARROW = re.compile(r'"[^"]*"|\S+(?: \(\w+\))?')  # any space does, but for one before a unit


def with_tabs(sheet: Sheet, lines_tried: int, score: Callable[[list[str]], int]) -> Sheet | None:
    """The sheet with its cells apart, below the line that scores best as a header. None if all score 0."""
    lines = [line.expandtabs() for line in sheet.lines]
    candidates = [
        (score(_texts(list(pattern.finditer(line)))), lines.index(line), pattern is _WIDE)
        for line in lines[:lines_tried]
        for pattern in (_WIDE, _NARROW)
    ]
    best, start, is_wide = max(candidates)  # a title may hold the same words as the header below it
    if not best:
        return None
    header, *rows = (list((_WIDE if is_wide else _NARROW).finditer(line)) for line in lines[start:])
    full = [row for row in rows if len(row) == len(header)]
    in_columns = all(_columns(row, header) == list(range(len(header))) for row in full)
    numeric = [bool(full) and all(is_number(row[index][0]) for row in full) for index in range(1, len(header))]
    hides_gaps = any(map(all, pairwise(numeric)))  # a number would slip unnoticed into its neighbour's column
    result = [*lines[:start], "\t".join(_texts(header))]
    for number, row in enumerate(rows, start=start + 2):
        cells = _texts(row)
        if 0 < len(row) < len(header):
            if in_columns and (columns := _columns(row, header)):
                placed = dict(zip(columns, cells, strict=True))
                cells = [placed.get(index, "") for index in range(len(header))]
            elif len(cells := _texts(list(_NARROW.finditer(row[0].string)))) < len(header) and hides_gaps:
                raise UserError(f"{sheet}:{number}: a cell is missing, and nothing shows which. Write NA in its place.")
        result.append("\t".join([*cells[: len(header) - 1], " ".join(cells[len(header) - 1 :])]))
    return sheet._replace(lines=result, separator=" ")


def _texts(cells: Cells) -> list[str]:
    return [cell[0].strip('"') for cell in cells]


def _columns(row: Cells, header: Cells) -> Sequence[int]:
    """The title that each cell stands under, or nothing unless each has one of its own."""
    under = [
        [i for i, top in enumerate(header) if top.start() < cell.end() and cell.start() < top.end()] for cell in row
    ]
    columns = [own[0] for own in under if len(own) == 1]
    return columns if len(set(columns)) == len(row) else []
