"""Kaldi's `<key> <value>` text files, and the audio paths in wav.scp."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from speaker_age.data.fields import parse_word
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, numbered_lines, shown


@dataclass
class KeyedFile[Value]:
    """`lines` has every key of the file; `values` only those whose value can be trusted."""

    path: Path
    lines: dict[str, int] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)

    def place(self, key: str) -> str:
        return f"{self.path}:{self.lines[key]}"


def read_keyed[Value](path: Path, parse: Callable[[str], Value], problems: Problems) -> KeyedFile[Value]:
    """Read a file, or nothing where there is none. Of a key with two different values, neither is kept."""
    table: KeyedFile[Value] = KeyedFile(path)
    for number, line in numbered_lines(path) if os.path.lexists(path) else []:
        key, *rest = line.split(maxsplit=1)
        first = table.lines.setdefault(key, number)
        if first != number:
            problems.add("duplicate", f"{path}:{number}: duplicate id {shown(key)}, first on line {first}. Keep one.")
        try:
            if not rest:
                raise ValueError("nothing follows the id. Write <id> <value>, with a space or a tab between")
            value = parse(rest[0])
            if first == number:
                table.values[key if key.isprintable() else parse_word(key)] = value
            elif table.values.get(key) != value:
                table.values.pop(key, None)
        except ValueError as error:
            problems.add(path.name, f"{path}:{number}: {shown(key)}: {error}.")
            table.values.pop(key, None)
    return table


def read_table(path: Path) -> dict[str, str]:
    """One of the recipe's own <key> <value> files; nothing where there is none."""
    lines = numbered_lines(path) if path.exists() else []
    return {key: value for key, _, value in (line.partition(" ") for _, line in lines)}


def write_keyed(path: Path, values: Mapping[str, str]) -> None:
    path.write_text(keyed_text(values), encoding="utf-8")


def keyed_text(values: Mapping[str, str]) -> str:
    """Python's order of strings is the byte order of their UTF-8, which Kaldi demands."""
    return "".join(f"{key} {values[key]}\n" for key in sorted(values))


def is_command(audio: str) -> bool:
    return audio.endswith("|")


def file_and_offset(audio: str) -> tuple[str, int | None]:
    """`wav.ark:123` is the recording at that byte of an archive, unless a file has that very name."""
    found = re.fullmatch(r"(.+):(\d{1,18})", audio)
    return (found[1], int(found[2])) if found and not is_audio_file(audio) else (audio, None)


def locate(entries: Iterable[str], bases: Iterable[Path], listing: Path) -> dict[str, str]:
    """Absolute paths for the relative ones among `entries`, all from the first base that holds the most."""
    relative = [entry for entry in dict.fromkeys(entries) if not entry.startswith("/")]
    found = {base: _existing(base, relative) for base in dict.fromkeys(base.resolve() for base in bases)}
    best = max(found, key=lambda base: len(found[base]))
    for other in [base for base in found if base != best]:
        for entry in sorted(found[best] & found[other]):
            if not Path(file_and_offset(f"{best}/{entry}")[0]).samefile(file_and_offset(f"{other}/{entry}")[0]):
                raise UserError(
                    f"{listing}: {shown(entry)} names one file under {best} and another under {other}. "
                    "Write absolute paths, or run from another folder."
                )
    # Only folders are resolved. Tidying the whole of `x|/.`, or following a link, could turn a path into a command.
    real_folder = cache(lambda folder: os.path.realpath(best / folder).rstrip("/"))
    return {entry: f"{real_folder(entry.rpartition('/')[0])}/{entry.rpartition('/')[2]}" for entry in relative}


def is_audio_file(path: str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - several times quicker than pathlib, and never raises


def audio_exists(audio: str) -> bool:
    """For a path in wav.scp, which may lead into an archive."""
    return is_audio_file(file_and_offset(audio)[0])


def _existing(base: Path, entries: list[str]) -> set[str]:
    has_top = cache(lambda name: os.path.lexists(f"{base}/{name}"))  # rules out a wrong base with one look
    possible = (entry for entry in entries if "/" not in entry or has_top(entry.partition("/")[0]))
    return {entry for entry in possible if audio_exists(f"{base}/{entry}")}
