"""What a report is made of. document.py writes it out."""

from collections.abc import Sequence
from dataclasses import dataclass

from speaker_age.reports.tables import Table

Picture = dict[str, bytes]  # the same plot in each format, by its suffix


@dataclass(frozen=True)
class Figure:
    name: str  # of its files
    caption: str
    picture: Picture


@dataclass(frozen=True)
class Command:
    line: str


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]
    folded: bool = False  # detail, which the page shows at a click


Item = str | Table | Figure | Command | Section  # a string is a paragraph
