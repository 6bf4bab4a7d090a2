"""Users' text in a table that a spreadsheet may open."""

import re


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @, unless an apostrophe comes first. Numbers may stay."""
    is_figure = re.fullmatch(r"[-+]?[0-9.]*%?( [(\[][-+0-9., to%]+[)\]])?\*?", cell)
    return f"'{cell}" if cell.lstrip()[:1] in ("=", "+", "-", "@") and not is_figure else cell
