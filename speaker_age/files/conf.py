"""Settings from conf folders and command lines, in Kaldi's `--name=value` syntax."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin

from speaker_age.errors import UserError
from speaker_age.files.text import numbered_lines, shown
from speaker_age.program import boolean
from speaker_age.settings import Settings

Values = dict[str, Any]  # option name, with underscores -> value

RUNNER_CONFS = ("queue.conf", "slurm.conf")  # Kaldi's job runners keep files of another syntax in conf/


@dataclass(frozen=True)
class Option:
    group: str
    kind: Any
    metadata: Any


@cache
def options() -> dict[str, Option]:
    return {
        option.name: Option(group.name, option.type, option.metadata)
        for group in fields(Settings)
        for option in fields(group.default)  # type: ignore[arg-type]
    }


def recipe_root() -> Path:
    """The folder that holds run.sh and conf/."""
    return Path(os.environ.get("SPEAKER_AGE_ROOT") or Path(__file__).parents[2])


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelled(name: str, value: Any) -> str:
    """An option as a user would write it."""
    return f"{flag(name)}={text_of(value)}"


def text_of(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "auto" if value is None else str(value)


def with_values(settings: Settings, values: Values) -> Settings:
    by_group: dict[str, Values] = {}
    for name, value in values.items():
        by_group.setdefault(options()[name].group, {})[name] = tuple(value) if isinstance(value, list) else value
    return replace(settings, **{group: replace(getattr(settings, group), **own) for group, own in by_group.items()})


def values_of(settings: Settings, names: Iterable[str]) -> Values:
    """These options, and all options of these groups, as they would read back from JSON."""
    wanted, groups = set(names), {group.name for group in fields(Settings)}
    assert wanted <= groups | options().keys(), wanted
    found = {
        name: getattr(getattr(settings, option.group), name)
        for name, option in options().items()
        if option.group in wanted or name in wanted - groups
    }
    return {name: list(value) if isinstance(value, tuple) else value for name, value in found.items()}


def checked_values(values: Values, place: str) -> Values:
    """Values from a JSON file, held to the same names and limits as a line of conf/."""
    return {name: parse_value(known_name(name, place), text_of(value), place) for name, value in values.items()}


def read_folders(folders: list[Path]) -> Values:
    """The recipe's conf/, then each of `folders` over it, option by option."""
    base = recipe_root() / "conf"
    values = read_folder(base) if base.is_dir() else {}
    for folder in folders:
        values |= read_folder(folder)
    return values


def read_folder(folder: Path) -> Values:
    """Every .conf file of a folder. Within a file the last line wins; two files must not disagree."""
    if not folder.is_dir():
        raise UserError(f"--conf {folder} is not a folder. Name a folder that holds .conf files.")
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    confs = [path for path in paths if path.suffix.lower() == ".conf"]
    if paths and not confs:
        raise UserError(f"--conf {folder} holds no .conf file, so nothing in it would be read. Rename the files.")
    values: Values = {}
    sources: dict[str, Path] = {}
    for path in (path for path in confs if path.name not in RUNNER_CONFS):
        for name, value in read_file(path).items():
            if values.setdefault(name, value) != value:
                raise UserError(f"{path} and {sources[name]} give {flag(name)} different values. Keep one.")
            sources[name] = path
    return values


def read_file(path: Path) -> Values:
    values: Values = {}
    for number, line in numbered_lines(path):
        text, place = line.partition("#")[0].strip(), f"{path}:{number}"
        if not text:
            continue
        match = re.fullmatch(r"(?:--)?(\w[\w-]*)(?:\s*=\s*|\s+|$)(.*)", text)
        if not match:
            raise UserError(f"{place}: cannot read '{shown(text)}'. Write --name=value.")
        name = known_name(match[1], place)
        if options()[name].group == "run":
            raise UserError(f"{place}: {flag(name)} belongs on the command line. Remove it here.")
        values[name] = parse_value(name, match[2] or ("" if "=" in text else None), place)
    return values


def split_arguments(arguments: list[str], own_flags: set[str]) -> tuple[Values, list[str]]:
    """A command line's settings, and the arguments that are the program's own."""
    values: Values = {}
    rest, pending = [], arguments[::-1]
    while pending:
        argument = pending.pop()
        written, equals, attached = argument.partition("=")
        if not argument.startswith("--") or flag(written[2:]) in own_flags:
            rest.append(flag(written[2:]) + equals + attached if argument.startswith("--") else argument)
            continue
        name = known_name(written[2:], "command line", own_flags)
        has_value = not equals and pending and not pending[-1].startswith("--")
        text = attached if equals else pending.pop() if has_value else None
        values[name] = parse_value(name, text, "command line")
    return values, rest


def describe_options(groups: tuple[str, ...] | None = None) -> str:
    """For --help: the lines of conf/ that belong to these groups, with their comments."""
    lines = []
    for path in sorted((recipe_root() / "conf").glob("*.conf")):
        own = []
        for _, line in numbered_lines(path):
            option = options().get(line.lstrip("-").partition("=")[0].replace("-", "_"))
            if option and (groups is None or option.group in groups):
                own.append(f"  {line}")
        lines += [f"\nsettings, as conf/{path.name} has them:", *own] if own else []
    return "\n".join(lines)


def known_name(written: str, place: str, own_flags: set[str] | None = None) -> str:
    name = written.lower().replace("-", "_")
    if name not in options():
        close = difflib.get_close_matches(flag(name), [*map(flag, options()), *(own_flags or ())], n=1)
        remedy = f"Did you mean {close[0]}?" if close else "./run.sh --help lists the options."
        raise UserError(f"{place}: unknown option --{shown(written)}. {remedy}")
    return name


def parse_value(name: str, text: str | None, place: str) -> Any:
    """The value that `text` spells. None is a bare flag."""
    option = options()[name]
    kind, *others = get_args(option.kind) or (option.kind,)
    try:
        if text is None and kind is not bool:
            raise ValueError("give it a value")
        text = "true" if text is None else text.strip()
        if len(text) > 1 and text[0] == text[-1] in "\"'" and text[0] not in text[1:-1]:
            text = text[1:-1]
        if NoneType in others and text.lower() == "auto":
            return None
        if tuple in (get_origin(option.kind), get_origin(kind)):
            # In NAME=PATH entries, a path may hold spaces and commas.
            words = re.split(r"[\s,]+(?=\w+=)", text) if "=" in text else text.replace(",", " ").split()
            item = get_args(kind)[0] if get_origin(kind) else kind
            return tuple(_parse_word(word, item, option.metadata) for word in words)
        return _parse_word(text, kind, option.metadata)
    except ValueError as error:
        raise UserError(f"{place}: {flag(name)}={shown(text or '')}: {error}.") from None


def _parse_word(text: str, kind: type, metadata: Any) -> Any:
    if kind is bool:
        return boolean(text)
    if "choices" in metadata:
        if text.lower() not in metadata["choices"]:
            raise ValueError(f"use one of {', '.join(metadata['choices'])}")
        return text.lower()
    if kind is str:
        return text
    low, high = metadata["limits"]
    try:
        number = float(text)
    except ValueError:
        number = float("nan")
    if not low <= number <= high or (kind is int and not number.is_integer()):
        noun = "a whole number" if kind is int else "a number, with a point for decimals,"
        raise ValueError(f"use {noun} from {low:.10g} to {high:.10g}")
    return kind(number)
