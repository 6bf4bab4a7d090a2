"""One report in every form: a self-contained page, Markdown, JSON, and each table and figure as files."""

import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from speaker_age.files.atomic import whole_file, write_text
from speaker_age.files.text import file_name
from speaker_age.reports.contents import Command, Figure, Item, Section
from speaker_age.reports.latex import latex
from speaker_age.reports.page import page
from speaker_age.reports.tables import Table, markdown_text

SUMMARY_FILE = "summary.txt"  # what a step prints of its report


def write_report(folder: Path, title: str, sections: list[Section], results: Any) -> None:
    """`results` is any tree of dicts, lists and dataclasses, for results.json."""
    whole = Section(title, sections)
    for name, content in _files(whole).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    write_text(folder / "report.html", page(title, sections))
    write_text(folder / "RESULTS.md", _markdown(whole, 1) + "\n")
    write_text(folder / "results.json", json.dumps(results, indent=1, default=asdict, allow_nan=False) + "\n")


def publish(report: Path, exp: Path) -> None:
    """Copy the three files that people look for from `report`, a folder in `exp`, to the top of `exp`."""
    for name in ("report.html", "results.json"):
        with whole_file(exp / name) as temporary:
            shutil.copyfile(report / name, temporary)
    markdown = (report / "RESULTS.md").read_text(encoding="utf-8")
    write_text(exp / "RESULTS.md", markdown.replace("](figures/", f"]({report.name}/figures/"))


def print_summary(report: Path) -> None:
    print(f"\n{(report / SUMMARY_FILE).read_text(encoding='utf-8')}\n\nThe full report: {report / 'report.html'}\n")


def _files(item: Item) -> dict[str, bytes]:
    match item:
        case Section():
            return {name: content for each in item.items for name, content in _files(each).items()}
        case Table():
            name = file_name(item.name)
            forms = {"csv": item.csv(), "md": item.markdown() + "\n", "tex": latex(item, name)}
            return {f"tables/{name}.{suffix}": text.encode() for suffix, text in forms.items()}
        case Figure():
            return {f"figures/{file_name(item.name)}.{suffix}": image for suffix, image in item.picture.items()}
    return {}


def _markdown(item: Item, level: int) -> str:
    match item:
        case Section(title, items):
            return "\n\n".join([f"{'#' * level} {markdown_text(title)}", *(_markdown(i, level + 1) for i in items)])
        case Table():
            return item.markdown()
        case Figure(name, caption):
            return f"{markdown_text(caption)}\n\n![{file_name(name)}](figures/{file_name(name)}.png)"
        case Command(line):
            return re.sub("(?m)^", "    ", line)  # nothing in an indented block can end it
    return markdown_text(item)
