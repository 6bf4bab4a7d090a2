"""A table for a paper. It needs no package but booktabs."""

import re
from dataclasses import replace
from itertools import accumulate, chain, islice
from textwrap import wrap

from speaker_age.reports.cells import Cell, Number
from speaker_age.reports.tables import Table

COLUMN_CHARACTERS, PAGE_CHARACTERS = 56, 115  # of this size of type, in a paper with two columns
TITLE_CHARACTERS, TEXT_CHARACTERS = 11, 32  # anything longer is broken into lines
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
    """It takes one column if it can, and else both. Where that makes it fit, intervals move under their values."""
    is_narrow = _width(table, stacked=True) <= COLUMN_CHARACTERS
    kind, room = ("table", COLUMN_CHARACTERS) if is_narrow else ("table*", PAGE_CHARACTERS)
    stacked = _width(table, stacked=False) > room
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_text(table.caption)}}}",
        rf"\label{{tab:{label}}}",
        "\n\\par\\medskip\n".join(_tabular(piece, stacked) for piece in _pieces(table)),
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _pieces(table: Table) -> list[Table]:
    """What is wider than a page goes on below, with the first column repeated."""

    def piece(places: list[int]) -> Table:
        return replace(
            table, header=[table.header[n] for n in places], rows=[[r[n] for n in places] for r in table.rows]
        )

    pieces = [[0]]
    for place in range(1, len(table.header)):
        if len(pieces[-1]) > 1 and _width(piece([*pieces[-1], place]), stacked=True) > PAGE_CHARACTERS:
            pieces.append([0])
        pieces[-1].append(place)
    return [piece(places) for places in pieces]


def _tabular(table: Table, stacked: bool) -> str:
    sides = ["r" if numeric else "l" for numeric in table.numeric]
    titles = [
        _block(_lines(title, TITLE_CHARACTERS), side, "b") for title, side in zip(table.own_titles, sides, strict=True)
    ]
    rows = (_row([_cell(cell, stacked) for cell in row]) for row in table.rows)
    head = [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule", *_span_lines(table.spans), _row(titles)]
    return "\n".join([*head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])


def _span_lines(spans: list[tuple[str, int]]) -> list[str]:
    titles = [
        rf"\multicolumn{{{n}}}{{c}}{{{_block(_lines(text, n * TITLE_CHARACTERS), 'c', 'b')}}}" for text, n in spans
    ]
    ends = accumulate(count for _, count in spans)
    rules = [rf"\cmidrule(lr){{{end - n + 1}-{end}}}" for (text, n), end in zip(spans, ends, strict=True) if text]
    return [_row(titles), "".join(rules)] if spans else []


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell, stacked: bool) -> str:
    if not isinstance(cell, Number):
        return _block(_cell_lines(cell, stacked), "l", "t")
    return _block(_cell_lines(cell, stacked), "r", "t").replace("-", "$-$")


def _cell_lines(cell: Cell, stacked: bool) -> list[str]:
    if isinstance(cell, Number):
        return [cell.main, cell.aside] if stacked and cell.aside else [str(cell)]
    return _lines(str(cell), TEXT_CHARACTERS)


def _lines(text: str, width: int) -> list[str]:
    return wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]


def _block(lines: list[str], side: str, level: str) -> str:
    """Several lines in one cell, which line up with its neighbours at the top (t) or the bottom (b)."""
    text = r"\\".join(map(_text, lines))
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}" if len(lines) > 1 else text


def _text(text: str) -> str:
    printable = "".join(ESCAPES.get(char, char) if char.isprintable() else " " for char in text)
    return re.sub("-(?=-)", "-{}", printable)


def _width(table: Table, stacked: bool) -> int:
    """In characters, with two for each gap."""
    widths = [
        2 + max(map(len, chain(_lines(title, TITLE_CHARACTERS), *(_cell_lines(cell, stacked) for cell in cells))))
        for title, cells in zip(table.own_titles, table.columns, strict=True)
    ]
    remaining = iter(widths)
    spanned = (
        max(sum(islice(remaining, n)), 2 + max(map(len, _lines(text, n * TITLE_CHARACTERS)))) for text, n in table.spans
    )
    return sum(spanned) if table.spans else sum(widths)
