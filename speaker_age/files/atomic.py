"""Outputs that appear whole or not at all, and never replace what somebody else wrote."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speaker_age.errors import UserError

# Lists the files that the recipe put into a folder. Only those are ever deleted.
MANIFEST = ".written"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary name, which takes the place of `path` if the block ends well."""
    temporary = path.with_name(f".{path.name}.partial")
    yield temporary
    temporary.replace(path)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def partial_folder(folder: Path) -> Path:
    """Where `folder` is built. It is a sibling, because a rename cannot cross file systems."""
    return folder.with_name(f".{folder.name}.partial")


def link_or_copy(source: Path | str, target: Path | str) -> None:
    """Share a file without using more disk, where the file system allows it."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@contextmanager
def whole_folder(folder: Path, resume: bool = False) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of `folder` if the block ends well.

    With `resume`, what an interrupted attempt left there is kept. Files that the user added to `folder` survive.
    """
    folder = folder.resolve()
    partial, previous = partial_folder(folder), folder.with_name(f".{folder.name}.previous")
    if previous.exists() and not folder.exists():
        previous.rename(folder)  # an earlier attempt stopped between the two renames below
    shutil.rmtree(previous, ignore_errors=True)
    if folder.exists() and not (folder / MANIFEST).exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and was not written by this recipe. Move it, or choose another output.")
    if not resume:
        shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True, exist_ok=True)

    yield partial

    (partial / MANIFEST).write_text("".join(f"{name}\n" for name in files_under(partial)), encoding="utf-8")
    if folder.exists():
        _carry_over_foreign_files(folder, partial)
        folder.rename(previous)
    partial.rename(folder)
    shutil.rmtree(previous, ignore_errors=True)


def written_files(folder: Path) -> list[str]:
    """The relative paths of the files that the recipe wrote into `folder`."""
    manifest = folder / MANIFEST
    return manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []


def files_under(folder: Path) -> list[str]:
    """The relative paths of all files and links in `folder`, at any depth."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(str(path.relative_to(folder)) for path in paths if path != folder / MANIFEST)


def _carry_over_foreign_files(old: Path, new: Path) -> None:
    for name in set(files_under(old)) - set(written_files(old)):
        if (new / name).exists():
            raise UserError(f"{old / name} was not written by this recipe and would be replaced. Move it away.")
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, new / name, follow_symlinks=False)
