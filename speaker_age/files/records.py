"""Fingerprints: each output records the settings and inputs that it was made from.

Equal fingerprints mean equal results. That is how finished work is skipped, how a sub-experiment borrows from
its parent, and how a stale output is recognised.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from speaker_age import __version__
from speaker_age.errors import UserError
from speaker_age.files.atomic import written_files
from speaker_age.files.conf import spelled
from speaker_age.settings import CropSettings, Settings

RECORD = "fingerprint.json"


@dataclass(frozen=True)
class Record:
    fingerprint: str
    settings: dict[str, dict[str, Any]]  # by group
    inputs: dict[str, str]  # path, relative to the output -> its fingerprint
    extra: Any  # whatever else the result depends on
    summary: str = ""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def chosen_groups(settings: Settings, groups: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Some groups of settings, as they read back from JSON."""
    return json.loads(json.dumps({group: asdict(getattr(settings, group)) for group in groups}))


def new_record(folder: Path, settings: Settings, groups: Iterable[str], inputs: Iterable[Path], extra: Any) -> Record:
    """The record of an output that is about to be made in `folder`. Paths do not enter the fingerprint."""
    chosen = chosen_groups(settings, groups)
    found = {os.path.relpath(path.resolve(), folder.resolve()): fingerprint_of(path) for path in inputs}
    # Cropping nothing equals ignoring the crop, so a cropped sub-experiment can borrow its parent's T-matrix.
    shaping = {group: values for group, values in chosen.items() if getattr(settings, group) != CropSettings()}
    return Record(digest([__version__, shaping, list(found.values()), extra]), chosen, found, extra)


def read_record(folder: Path) -> Record | None:
    """The record of a finished output that still has all its files."""
    if not (folder / RECORD).is_file() or not all((folder / name).exists() for name in written_files(folder)):
        return None
    try:
        return Record(**json.loads((folder / RECORD).read_bytes()))
    except (ValueError, TypeError):
        return None


def write_record(record: Record, folder: Path) -> None:
    (folder / RECORD).write_text(json.dumps(asdict(record), indent=1) + "\n", encoding="utf-8")


def require_record(folder: Path) -> Record:
    if record := read_record(folder):
        return record
    raise UserError(f"{folder} is missing or incomplete. Run the earlier stage of run.sh that makes it.")


def require_current(folder: Path, settings: Settings, stage: int) -> Record:
    """The record of an output that `stage` makes, unless it is missing or stale."""
    record = read_record(folder)
    reason = why_stale(folder, record, settings) if record else "is missing or incomplete"
    if reason or not record:
        raise stale(folder, reason, stage)
    return record


def stale(folder: Path, reason: str | None, stage: int) -> UserError:
    return UserError(f"{folder} {reason}. Stage {stage} makes it: run with --stage {stage}.")


def fingerprint_of(path: Path) -> str:
    """An output's fingerprint, or the digest of a file."""
    if not path.is_file():
        return require_record(path).fingerprint
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def why_stale(folder: Path, record: Record, settings: Settings) -> str | None:
    """What has changed since an output was made, or None."""
    for group, current in chosen_groups(settings, record.settings).items():
        for name, value in current.items():
            if (made_with := record.settings[group].get(name)) != value:
                return f"was made with {spelled(name, made_with)}, and the setting is now {spelled(name, value)}"
    for relative, fingerprint in record.inputs.items():
        source = (folder.resolve() / relative).resolve()
        if not (source.is_file() or read_record(source)) or fingerprint_of(source) != fingerprint:
            return f"was made from {source}, which has changed since"
    return None
