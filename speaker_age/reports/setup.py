"""How results were made, in words that can be passed on: the settings and the command, without any path."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from speaker_age.files import conf
from speaker_age.reports.cells import Cell
from speaker_age.reports.contents import Command, Item
from speaker_age.reports.tables import Table, Title
from speaker_age.settings import Settings

# What a table of systems says of each, if the system has it.
MAIN_SETTINGS = {"feature_type": "feature type", "num_gaussians": "UBM size", "ivector_dim": "rank"}
FOLDER_SETTINGS = ("encoder", "encoder_adapters", "general_model")
PUBLISHED_ENCODER = re.compile(r"(openai|facebook|microsoft)/[\w.-]+")  # any other name might be a folder


@dataclass(frozen=True)
class Setup:
    program: Sequence[str]  # its words, with TRAIN, DIR and the like in place of paths
    values: conf.Values  # all settings that bear on the results

    @property
    def command(self) -> str:
        changed = changed_settings(self.values).items()
        return " ".join(
            [*self.program, *(f"{conf.flag(n)} {shlex.quote(conf.text_of(value))}" for n, value in changed)]
        )

    def results(self) -> dict[str, object]:
        return {"command": self.command, "changed_settings": changed_settings(self.values)}

    def items(self) -> list[Item]:
        caption, names = "The settings that differ from the defaults.", list(changed_settings(self.values))
        table = settings_table("settings", caption, names, {"value": self.values})
        intro = "This command gives these results. Words in capitals stand for paths."
        return [intro, Command(self.command), table if names else "Every setting has its default."]


@cache
def defaults() -> conf.Values:
    """Those of the package, whatever conf/ says by now."""
    return conf.values_of(Settings(), {option.group for option in conf.options().values()})


def changed_settings(values: conf.Values) -> conf.Values:
    return {name: public(name, values[name]) for name, usual in defaults().items() if values.get(name, usual) != usual}


def public(name: str, value: object) -> object:
    """A setting's value, with a word in capitals in place of each path."""
    if name == "archives" and isinstance(value, list | tuple):
        return [f"{entry.partition('=')[0]}=FILE" for entry in value]
    is_path = name in FOLDER_SETTINGS and value and not PUBLISHED_ENCODER.fullmatch(str(value))
    return "DIR" if is_path else value


def public_text(name: str, value: object) -> str:
    return conf.text_of(public(name, value)) or "none"


def title_of(name: str) -> str:
    """An option without its leading dashes, which a spreadsheet would take for a formula."""
    return conf.flag(name).removeprefix("--")


def settings_table(name: str, caption: str, shown: list[str], by_column: dict[str, conf.Values]) -> Table:
    columns: dict[Title, list[Cell]] = {"setting": [title_of(n) for n in shown]}
    for title, values in (by_column | {"the default": defaults()}).items():
        columns[title] = [public_text(n, values[n]) if n in values else "" for n in shown]
    return Table.of_columns(name, caption, columns)


def systems_table(vectors: dict[str, list[str]], values: dict[str, conf.Values]) -> Table:
    """For each system, its kinds of vector and those of `MAIN_SETTINGS` that have shaped them."""
    columns: dict[Title, list[Cell]] = {"system": [*vectors], "vectors": [", ".join(own) for own in vectors.values()]}
    columns |= {title: [values[system].get(name, "") for system in vectors] for name, title in MAIN_SETTINGS.items()}
    return Table.of_columns("systems", "The systems.", columns)


def main_settings_text(values: conf.Values) -> str:
    return ", ".join(f"{title} {values[name]}" for name, title in MAIN_SETTINGS.items() if name in values)


def versions(*packages: str) -> dict[str, str]:
    return {package: version(package) for package in ("speaker-age", "numpy", *packages)}


def versions_text(found: dict[str, str]) -> str:
    return ", ".join(map(" ".join, found.items())) + "."
