"""Replacing data directories without losing what a user has changed in them."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from speaker_age.files.atomic import files_under, whole_folder, written_files
from speaker_age.files.text import shown

# A line for each file as it was written, in the format of sha256sum.
CHECKSUMS = ".checksums"


@contextmanager
def editable_folders(folders: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """As `whole_folder`, for outputs that people edit: a changed file is backed up before it is replaced.

    Yields the folder to fill for each of `folders`. If one of them is refused, all stay as they were.
    """
    with ExitStack() as stack:
        partials = {folder: stack.enter_context(whole_folder(folder)) for folder in folders}
        yield partials
        for folder, partial in partials.items():
            fresh = {name: _checksum_line(partial, name) for name in files_under(partial)}
            (partial / CHECKSUMS).write_text("".join(f"{line}\n" for line in fresh.values()), encoding="utf-8")
            _save_users_files(folder, fresh)


def back_up(folder: Path, names: Iterable[str]) -> Path:
    """Copy these files to the first of .backup, .backup2, ... that is free, so that no backup replaces another."""
    candidates = (folder / (".backup" if number == 1 else f".backup{number}") for number in count(1))
    backup = next(path for path in candidates if not path.exists())
    backup.mkdir()
    for name in names:
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, backup / name)
    return backup


def _save_users_files(folder: Path, fresh: dict[str, str]) -> None:
    """Back up each file that is about to go, unless it is as the last run wrote it or as this run writes it."""
    written, recorded = set(written_files(folder)), _recorded_lines(folder)
    going = [name for name in sorted((written | fresh.keys()) - {CHECKSUMS}) if (folder / name).is_file()]
    reproducible = recorded | set(fresh.values())
    if changed := [name for name in going if _checksum_line(folder, name) not in reproducible]:
        backup = back_up(folder, changed)
        reason = "that you changed or added" if recorded else "that you may have changed"
        print(f"{folder}: replacing files {reason} ({shown(', '.join(changed))}); your versions are in {backup}")
    # whole_folder refuses to replace a file that the user added, and each of these now has a copy.
    for name in set(going) - written:
        (folder / name).unlink()


def _recorded_lines(folder: Path) -> set[str]:
    path = folder / CHECKSUMS
    return set(path.read_text(encoding="utf-8", errors="replace").splitlines()) if path.is_file() else set()


def _checksum_line(folder: Path, name: str) -> str:
    with (folder / name).open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}"
