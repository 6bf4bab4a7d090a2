"""Dataclasses of arrays and plain values, stored without pickles.

A file holds data alone. The caller names the type to rebuild, so nothing in a file can choose code to run.
"""

import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from speaker_age.errors import UserError
from speaker_age.files.atomic import whole_file
from speaker_age.hints import Array

STRUCTURE = "structure.json"


def save(value: Any, path: Path) -> None:
    """Write an .npz file: each array under its dotted name, and the rest as JSON."""
    arrays: dict[str, Any] = {}
    structure = json.dumps(_flatten(value, "", arrays))
    with whole_file(path) as temporary, temporary.open("wb") as stream:
        np.savez(stream, **arrays, **{STRUCTURE: np.frombuffer(structure.encode(), np.uint8)})  # type: ignore[arg-type]


def load(kind: Any, path: Path) -> Any:
    """Read what `save` wrote, as a value of the type `kind`."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            tree = json.loads(
                arrays[STRUCTURE].tobytes(), object_hook=lambda d: arrays[d["@array"]] if "@array" in d else d
            )
        return rebuild(kind, tree)
    except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, msgspec.ValidationError:
        raise UserError(f"{path} is damaged, or was not written by speaker-age. Make or copy it again.") from None


def rebuild(kind: Any, tree: Any) -> Any:
    """Plain dicts and lists as the type `kind`. Raises msgspec.ValidationError where they do not fit it."""
    return msgspec.convert(tree, kind, dec_hook=lambda wanted, value: Path(value) if wanted is Path else value)


def _flatten(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _flatten(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_flatten(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "shape"):
        key = name.lstrip(".") or "array"
        arrays[key] = value if isinstance(value, np.ndarray) else value.cpu().numpy()
        return {"@array": key}
    return str(value) if isinstance(value, Path) else value
