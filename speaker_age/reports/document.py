"""One report in every form: a self-contained page, Markdown, JSON, and each table and figure as a file."""

import base64
import csv
import html
import json
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from speaker_age.files.atomic import whole_file, write_text
from speaker_age.files.formulas import as_text

SUMMARY_FILE = "summary.txt"  # what a step prints of its report
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2330; max-width: 84rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae3; }
p, figcaption { max-width: 52rem; }
figure { margin: 1.5rem 0; overflow-x: auto; }
figcaption { color: #4d586b; margin-bottom: .4rem; }
img { max-width: 100%; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: left; white-space: nowrap; border-bottom: 1px solid #e6e9ef; }
th { background: #f1f3f7; }
"""


@dataclass(frozen=True)
class Table:
    name: str  # of its CSV file
    caption: str
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        """Aligned columns, for the terminal."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (self.header, *self.rows))
        return "\n".join([self.caption, *lines])


@dataclass(frozen=True)
class Figure:
    name: str  # of its PNG file
    caption: str
    png: bytes


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str | Table | Figure]  # a string is a paragraph


def write_report(folder: Path, title: str, sections: list[Section], results: Any) -> None:
    """`results` is any tree of dicts, lists and dataclasses, for results.json."""
    page = [f"<h1>{html.escape(title)}</h1>"]
    markdown = [f"# {_plain(title)}"]
    for section in sections:
        page += [f"<h2>{html.escape(section.title)}</h2>", *map(_html, section.items)]
        markdown += [f"## {_plain(section.title)}", *map(_markdown, section.items)]
        for item in section.items:
            _save(item, folder)
    head = (
        f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{html.escape(title)}</title>'
    )
    document = f'<!doctype html>\n<html lang="en"><head>{head}<style>{STYLE}</style></head><body>\n'
    write_text(folder / "report.html", document + "\n".join(page) + "\n</body></html>\n")
    write_text(folder / "RESULTS.md", "\n\n".join(markdown) + "\n")
    write_text(folder / "results.json", json.dumps(results, indent=1, default=asdict, allow_nan=False) + "\n")


def publish(report: Path, exp: Path) -> None:
    """Copy the three files that people look for from `report`, a folder in `exp`, to the top of `exp`."""
    for name in ("report.html", "results.json"):
        with whole_file(exp / name) as temporary:
            shutil.copyfile(report / name, temporary)
    markdown = (report / "RESULTS.md").read_text(encoding="utf-8")
    write_text(exp / "RESULTS.md", markdown.replace("](figures/", f"]({report.name}/figures/"))


def _save(item: str | Table | Figure, folder: Path) -> None:
    if isinstance(item, Table):
        (folder / "tables").mkdir(exist_ok=True)
        with (folder / "tables" / f"{item.name}.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(map(as_text, row) for row in (item.header, *item.rows))
    elif isinstance(item, Figure):
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures" / f"{item.name}.png").write_bytes(item.png)


def _html(item: str | Table | Figure) -> str:
    if isinstance(item, str):
        return f"<p>{html.escape(item)}</p>"
    caption = html.escape(item.caption)
    if isinstance(item, Figure):
        body = f'<img alt="{caption}" src="data:image/png;base64,{base64.b64encode(item.png).decode()}">'
    else:
        rows = [("th", item.header), *(("td", row) for row in item.rows)]
        lines = ("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in rows)
        body = "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"
    return f"<figure><figcaption>{caption}</figcaption>{body}</figure>"


def _markdown(item: str | Table | Figure) -> str:
    if isinstance(item, str):
        return _plain(item)
    if isinstance(item, Figure):
        return f"{_plain(item.caption)}\n\n![{item.name}](figures/{item.name}.png)"
    rows = [item.header, ["---"] * len(item.header), *item.rows]
    return f"{_plain(item.caption)}\n\n" + "\n".join(f"| {' | '.join(map(_plain, row))} |" for row in rows)


def _plain(text: str) -> str:
    """Text that Markdown shows as it is: no tags, links, emphasis or new cells."""
    return re.sub(r"[\\`*|<&]|\](?=[(:])|(?<!\w)_", lambda found: "\\" + found[0], " ".join(text.split()))
