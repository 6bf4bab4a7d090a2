"""Digests of values, files and source code, and the record of them that each output keeps."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import speaker_age
from speaker_age.files.atomic import written_files

RECORD = "fingerprint.json"
WHOLE_INPUT_BYTES = 32 << 20  # a larger input counts as changed when its size or its time of change does
# Of an output's own files with these suffixes, only the size and both ends are read, since they are large and nobody
# edits them. The end of an .npz file holds checksums of all its arrays.
LARGE_SUFFIXES, END_BYTES = (".ark", ".npz", ".safetensors"), 1 << 16
# Code that decides how the work is done, and no result.
PLUMBING = ("errors", "hints", "program", "settings", "threads", "workflow", "runners")

_PACKAGE = Path(speaker_age.__file__).parent
_IMPORT = re.compile(r"^ *from speaker_age\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_ONLY_FOR_TYPES = re.compile(r"^if TYPE_CHECKING:\n(    .*\n)+", re.MULTILINE)


@dataclass(frozen=True)
class Record:
    """What an output was made from, and what it held when it was finished. An earlier release wrote fewer fields."""

    settings: dict[str, Any]
    inputs: dict[str, str]  # path, relative to the output -> its fingerprint
    extra: Any  # whatever else the result depends on
    code: str = ""
    files: dict[str, str] = field(default_factory=dict)
    summary: str = ""
    fingerprint: str = ""  # of all the above, but for the summary and the paths

    @property
    def recipe(self) -> str:
        """Equal for two outputs that would come out the same."""
        return digest([self.code, self.settings, list(self.inputs.values()), self.extra])


def read_record(folder: Path) -> Record | None:
    try:
        return Record(**json.loads((folder / RECORD).read_bytes()))
    except FileNotFoundError, NotADirectoryError, ValueError, TypeError:
        return None


def write_record(record: Record, folder: Path) -> None:
    (folder / RECORD).write_text(json.dumps(asdict(record), indent=1) + "\n", encoding="utf-8")


def changed_files(folder: Path) -> list[str]:
    """Those of an output's files that were changed or deleted after it was finished."""
    files = record.files if (record := read_record(folder)) else {}
    return [name for name, was in files.items() if not (folder / name).is_file() or file_digest(folder / name) != was]


@cache
def why_unsound(folder: Path) -> str | None:
    """What has changed in an output, or in anything that it was made from. An input may be deleted to save space."""
    if changed := changed_files(folder):
        return f"is not as it was written: its {changed[0]} was changed or deleted"
    record = read_record(folder)
    if not record or not record.code:  # an earlier release's digests cannot be compared
        return None
    for relative, was in record.inputs.items():
        source = Path(os.path.normpath(folder / relative))
        made = None if source.is_file() else read_record(source)
        now = input_digest(source) if source.is_file() else made.fingerprint if made else was
        if now != was:
            return f"was made from {source}, which has changed since"
        if made and (reason := why_unsound(source)):
            return f"was made from {source}, which {reason}"
    return None


def is_output(folder: Path) -> bool:
    """Whether a step wrote this folder, in this release or an earlier one."""
    return RECORD in written_files(folder) if folder.is_dir() else False


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        if path.suffix not in LARGE_SUFFIXES:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
        head, size = stream.read(END_BYTES), stream.seek(0, 2)
        stream.seek(max(size - END_BYTES, 0))
        return hashlib.sha256(b"%d %b%b" % (size, head, stream.read())).hexdigest()[:32]


def input_digest(path: Path) -> str:
    """Of a file that the recipe may not have written. Its ends will not do, as vectors change without moving."""
    status = path.stat()
    if status.st_size > WHOLE_INPUT_BYTES:
        return digest([status.st_size, status.st_mtime_ns]) if path.suffix != ".npz" else file_digest(path)
    return hashlib.sha256(path.read_bytes()).hexdigest()[:32]


def code_digest(modules: Iterable[str]) -> str:
    """Of these modules and all that they import. So an edit makes stale only what it can affect.

    A registry such as `speaker_age.vectors` counts only where it is named here: a step names the one kind it uses.
    """
    pending, seen = [name.removeprefix("speaker_age.") for name in modules], dict[str, str]()
    while pending:
        if (name := pending.pop()) not in seen:
            seen[name], imported = _source_of(name)
            pending += imported
    return digest([speaker_age.__version__, seen])


@cache
def _source_of(name: str) -> tuple[str, list[str]]:
    """A module's digest, and the modules that it imports."""
    text = (_file_of(name) or _PACKAGE / name / "__init__.py").read_text(encoding="utf-8")
    imported: list[str] = []
    for package, names in _IMPORT.findall(_ONLY_FOR_TYPES.sub("", text)):
        if package.partition(".")[0] not in PLUMBING:
            imported += filter(_file_of, [package, *(f"{package}.{word}" for word in re.findall(r"\w+", names))])
    return digest(text), imported


@cache
def _file_of(name: str) -> Path | None:
    path = _PACKAGE / f"{name.replace('.', '/')}.py"
    return path if path.is_file() else None
