"""What all preparers share: finding their way in a corpus, and saving what they found."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from speaker_age.data.backups import editable_folders
from speaker_age.data.datadir import Utterance, write_data_dir
from speaker_age.data.keyed import is_command
from speaker_age.data.summary import Notes, describe
from speaker_age.errors import UserError
from speaker_age.files.text import shown

LEVELS_ABOVE_ROOT = 2  # archives unpack into a folder or two of their own


def entries(folder: Path) -> list[Path]:
    """A folder's files and folders in a fixed order, without hidden ones such as macOS's `._` copies."""
    if not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
        return []
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def child(folder: Path, relative: str) -> Path:
    """`folder / relative`, in whatever letter case this copy of the corpus has."""
    for name in relative.split("/"):
        exact = folder / name
        folder = (
            exact if exact.exists() else next((p for p in entries(folder) if p.name.lower() == name.lower()), exact)
        )
    return folder


def wrong_folder(folder: Path, fault: str, layout: str) -> UserError:
    fault = fault if folder.exists() else "does not exist"
    return UserError(f"{folder} {fault}. Name the folder that is laid out like this:\n{layout}")


def find_root(folder: Path, marks: Sequence[str], layout: str) -> Path:
    """The folder that holds all of `marks`: `folder` itself, or the only one a little below it."""
    level = [folder.resolve()]
    for _ in range(LEVELS_ABOVE_ROOT + 1):
        roots = [root for root in level if all(child(root, mark).exists() for mark in marks)]
        if len(roots) > 1:
            raise UserError(f"{folder} holds several corpora. Name one, such as {roots[0]} or {roots[1]}.")
        if roots:
            return roots[0]
        level = [path for parent in level for path in entries(parent) if os.access(path, os.X_OK) and path.is_dir()]
    missing = [mark for mark in marks if not child(folder, mark).exists()]
    raise wrong_folder(folder, f"has no {' or '.join(missing)}", layout)


def whole_file(
    key: str, path: Path | str, speaker: str, age: float | None, gender: str | None, label: str | None = None
) -> Utterance:
    """An utterance that is all of one audio file."""
    if is_command(str(path)):
        raise UserError(f"{shown(str(path))} ends in '|', which wav.scp would take for a command. Rename the file.")
    return Utterance(key, key, str(path), speaker, age=age, gender=gender, label=label)


def save(parts: Mapping[Path, Sequence[Utterance]], notes: Notes) -> None:
    """Write each data directory whole, and say what is in it and what is not."""
    for folder, utterances in parts.items():
        if not utterances:
            reasons = "".join(f"\n  {line}" for line in notes.lines())
            raise UserError(f"found no usable utterance for {folder}. Check the input against --help.{reasons}")
    with editable_folders(parts) as partials:
        for folder, utterances in parts.items():
            write_data_dir(utterances, partials[folder])
    for folder, utterances in parts.items():
        print(f"{folder}: {describe(utterances)}")
    print("\n".join(notes.lines()) or "nothing dropped")
