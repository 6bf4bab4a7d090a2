"""A table for a paper. It needs no package but booktabs."""

import re
from collections.abc import Sequence
from itertools import accumulate
from textwrap import wrap

from speaker_age.reports.cells import Cell, Number
from speaker_age.reports.tables import Table

COLUMN_CHARACTERS = 56  # of this size of type, in one column of a two-column paper
TITLE_CHARACTERS = 11  # a longer title is broken into lines
ESCAPES = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # these mean something after \\, or in a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
}


def latex(table: Table, label: str) -> str:
    """To fit one column, intervals move under their values. A table that is still too wide takes both columns."""
    rows = [[_cell(cell) for cell in row] for row in table.rows]
    if _width(table, stacked=False) > COLUMN_CHARACTERS:
        rows = [line for row in table.rows for line in _stacked(row)]
    kind = "table*" if _width(table, stacked=True) > COLUMN_CHARACTERS else "table"
    alignment = ["r" if numeric else "l" for numeric in table.numeric]
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_text(table.caption)}}}",
        rf"\label{{tab:{label}}}",
        rf"\begin{{tabular}}{{{''.join(alignment)}}}",
        r"\toprule",
        *_span_lines(table.spans),
        _row([_title(title, side) for title, side in zip(table.own_titles, alignment, strict=True)]),
        r"\midrule",
        *map(_row, rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    printable = "".join(ESCAPES.get(char, char) if char.isprintable() else " " for char in text)
    return re.sub("-(?=-)", "-{}", printable)


def _cell(cell: Cell) -> str:
    return _signed(str(cell)) if isinstance(cell, Number) else _text(str(cell))


def _signed(figures: str) -> str:
    return _text(figures).replace("-", "$-$")


def _parts(cell: Cell) -> tuple[str, str]:
    return (cell.main, cell.aside) if isinstance(cell, Number) else (str(cell), "")


def _stacked(row: Sequence[Cell]) -> list[list[str]]:
    asides = [rf"{{\scriptsize {_signed(aside)}}}" if aside else "" for _, aside in map(_parts, row)]
    mains = [_signed(cell.main) if isinstance(cell, Number) else _cell(cell) for cell in row]
    return [mains, asides] if any(asides) else [mains]


def _width(table: Table, stacked: bool) -> int:
    """In characters, with two for each gap."""
    texts = (
        [*_title_lines(title), *(text for cell in cells for text in (_parts(cell) if stacked else [str(cell)]))]
        for title, cells in zip(table.own_titles, table.columns, strict=True)
    )
    return sum(2 + max(map(len, column), default=0) for column in texts)


def _title_lines(title: str) -> list[str]:
    return wrap(title, TITLE_CHARACTERS, break_long_words=False)


def _title(title: str, side: str) -> str:
    lines = [_text(line) for line in _title_lines(title)]
    return rf"\shortstack[{side}]{{" + r"\\".join(lines) + "}" if len(lines) > 1 else _text(title)


def _span_lines(spans: list[tuple[str, int]]) -> list[str]:
    ends = accumulate(count for _, count in spans)
    rules = [rf"\cmidrule(lr){{{end - n + 1}-{end}}}" for (text, n), end in zip(spans, ends, strict=True) if text]
    return [_row([rf"\multicolumn{{{n}}}{{c}}{{{_text(text)}}}" for text, n in spans]), "".join(rules)] if spans else []


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
