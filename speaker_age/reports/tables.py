"""A table, and its forms as plain text, Markdown and CSV. page.py and latex.py have the other two."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from speaker_age.files.formulas import as_text
from speaker_age.reports.cells import Cell, Number

Title = str | tuple[str, str]  # a pair also names what stands above this column and its neighbours
CSV_DIGITS = 6


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    header: Sequence[Title]
    rows: Sequence[Sequence[Cell]]

    @classmethod
    def of_columns(cls, name: str, caption: str, columns: Mapping[Title, Sequence[Cell]]) -> Table:
        """A column with nothing in it is left out."""
        filled = {title: cells for title, cells in columns.items() if any(cell != "" for cell in cells)}
        return cls(name, caption, list(filled), list(zip(*filled.values(), strict=True)))

    @property
    def columns(self) -> list[list[Cell]]:
        return [[row[place] for row in self.rows] for place in range(len(self.header))]

    @property
    def numeric(self) -> list[bool]:
        return [not all(isinstance(cell, str) for cell in column) for column in self.columns]

    @property
    def titles(self) -> list[str]:
        """For a header of one row."""
        return [title if isinstance(title, str) else ": ".join(title) for title in self.header]

    @property
    def own_titles(self) -> list[str]:
        """For a header of two rows, below the `spans`."""
        return [title if isinstance(title, str) else title[1] for title in self.header]

    @property
    def spans(self) -> list[tuple[str, int]]:
        """What stands above each run of columns, and how many they are. Empty if nothing does."""
        above = ["" if isinstance(title, str) else title[0] for title in self.header]
        return [(text, len(list(run))) for text, run in groupby(above)] if any(above) else []

    def text(self) -> str:
        """Aligned columns, for the terminal."""
        rows = [self.titles, *([str(cell) for cell in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            [self.caption, *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)]
        )

    def markdown(self) -> str:
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        rows = [self.titles, rule, *self.rows]
        return f"{markdown_text(self.caption)}\n\n" + "\n".join(
            f"| {' | '.join(markdown_text(str(cell)) for cell in row)} |" for row in rows
        )

    def csv(self) -> str:
        """Each part of a number has a column: `MAE`, `MAE low`, `MAE high`."""
        columns = []
        for title, cells in zip(self.titles, self.columns, strict=True):
            parts = dict.fromkeys(["", *(part for cell in cells if isinstance(cell, Number) for part in cell.parts)])
            columns += [[as_text(f"{title} {part}".rstrip()), *(_part(cell, part) for cell in cells)] for part in parts]
        csv.writer(stream := io.StringIO()).writerows(zip(*columns, strict=True))
        return stream.getvalue()


def _part(cell: Cell, part: str) -> str | float:
    if not isinstance(cell, Number):
        return "" if part else as_text(str(cell))
    value = cell.parts.get(part)
    return "" if value is None else round(value, CSV_DIGITS)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is: no tags, links, emphasis, formulas or new cells."""
    return re.sub(r"[\\`*|<&$~]|\](?=[(:])|(?<!\w)_", lambda found: "\\" + found[0], " ".join(text.split()))
