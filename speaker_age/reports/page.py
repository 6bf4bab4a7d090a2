"""A report as one web page, which needs no other file and runs no script."""

from base64 import b64encode
from html import escape

from speaker_age.reports.cells import Cell, Number
from speaker_age.reports.contents import Command, Figure, Item, Section
from speaker_age.reports.tables import Table

# A table that is short of room first breaks its titles, and moves intervals under their values. Then it scrolls,
# with its first column held in place and a shadow on the side where more is hidden.
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2330; background: white; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; line-height: 1.2; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae3; }
h3, summary { font-size: 1.1rem; font-weight: bold; margin: 2rem 0 .5rem; }
summary { cursor: pointer; color: #0a5c94; }
nav a { display: inline-block; margin-right: 1.2rem; color: #0a5c94; }
p, figcaption, pre { max-width: 52rem; }
pre { background: #f1f3f7; padding: .6rem .8rem; white-space: pre-wrap; font-size: 14px; }
figure { margin: 1rem 0 1.5rem; }
figcaption { color: #4d586b; font-size: 15px; margin-bottom: .4rem; }
.plot { display: inline-block; vertical-align: top; width: 30rem; max-width: 100%; }
.plot:has(+ .plot) { margin-right: 2rem; }
img { width: 100%; }
.scroll { overflow-x: auto; width: fit-content; max-width: 100%; background:
  linear-gradient(to left, white 1rem, #fff0) right / 2rem 100% no-repeat local,
  linear-gradient(to left, #1c233055, #fff0) right / 1rem 100% no-repeat scroll; }
table { border-collapse: collapse; font-size: 14px; line-height: 1.3; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; text-align: left; vertical-align: top; border-bottom: 1px solid #1c23301a; }
th { background: #1c23300f; vertical-align: bottom; }
th[colspan] { text-align: center; border-left: 3px solid white; }
td:first-child, tr:last-child > th:first-child { position: sticky; left: 0; background: white; min-width: 4.5rem; }
tr:last-child > th:first-child { background: #f2f2f3; }
.number { text-align: right; }
td span, td small { white-space: nowrap; }
td small { color: #5b6678; font-size: 12px; }
@media (max-width: 40rem) {
  table { font-size: 13px; } th, td { padding: .3rem; } td small { display: block; font-size: 11px; } }
"""


def page(title: str, sections: list[Section]) -> str:
    links = (f'<a href="#part{n}">{escape(section.title)}</a>' for n, section in enumerate(sections))
    parts = (f'<section id="part{n}">{_html(section, 2)}</section>' for n, section in enumerate(sections))
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    body = "\n".join([f"<h1>{escape(title)}</h1>", f"<nav>{' '.join(links)}</nav>", *parts])
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}<title>{escape(title)}</title><style>{STYLE}</style></head>\n'
        f"<body>\n{body}\n</body></html>\n"
    )


def _html(item: Item, level: int) -> str:
    match item:
        case Section(title, items, folded):
            inner = "\n".join(_html(each, level + 1) for each in items)
            if folded:
                return f"<details><summary>{escape(title)}</summary>\n{inner}</details>"
            return f"<h{level}>{escape(title)}</h{level}>\n{inner}"
        case Table():
            body = f'<div class="scroll" tabindex="0">{_table(item)}</div>'
            return f"<figure><figcaption>{escape(item.caption)}</figcaption>{body}</figure>"
        case Figure(_, caption, picture):
            image = (
                f'<img alt="{escape(caption)}" src="data:image/svg+xml;base64,{b64encode(picture["svg"]).decode()}">'
            )
            return f'<figure class="plot">{image}<figcaption>{escape(caption)}</figcaption></figure>'
        case Command(line):
            return f"<pre>{escape(line)}</pre>"
    return f"<p>{escape(item)}</p>"


def _table(table: Table) -> str:
    styles = [' class="number"' if numeric else "" for numeric in table.numeric]

    def row(tag: str, cells: list[Cell]) -> str:
        own = (f"<{tag}{style}>{_cell(cell)}</{tag}>" for style, cell in zip(styles, cells, strict=True))
        return f"<tr>{''.join(own)}</tr>\n"

    spans = "".join(f'<th colspan="{count}">{escape(text)}</th>' for text, count in table.spans)
    head = (f"<tr>{spans}</tr>\n" if spans else "") + row("th", [*table.own_titles])
    return f"<table><thead>{head}</thead><tbody>\n{''.join(row('td', [*own]) for own in table.rows)}</tbody></table>"


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return escape(str(cell))
    return f"<span>{escape(cell.main)}</span>" + (f" <small>{escape(cell.aside)}</small>" if cell.aside else "")
