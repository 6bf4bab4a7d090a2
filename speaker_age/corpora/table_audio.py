"""From the rows of a table to its audio files: by a path, by a bare name, or by the speaker alone."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from speaker_age.corpora.audio_files import AudioFolder
from speaker_age.data.keyed import is_audio_file, is_command
from speaker_age.data.row_ages import filled
from speaker_age.data.rows import Row
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown


def with_named_files(
    rows: Sequence[Row], located: Mapping[str, str], folder: AudioFolder, problems: Problems, notes: Notes | None
) -> Iterator[Row]:
    """A row for each file that the rows name. With `notes`, a row without audio is dropped and is no problem."""
    for row in rows:
        path = located.get(row.path, row.path)
        if is_command(path):
            problems.add(
                "audio", f"{row.place}: {shown(row.cells['path'])} ends in '|', like a command. Rename the file."
            )
        elif is_audio_file(path):
            yield row._replace(path=path)
        elif inside := _audio_inside(Path(path), folder):
            yield from (_with_file(row, file) for file in inside)
        elif len(found := folder.named(f"{row.speaker}/{row.path}") or folder.named(row.path)) == 1:
            yield _with_file(row, found[0])
        elif found:
            fault = f"{shown(row.path)} may be {found[0]} or {found[1]}. Write its whole path, or choose with --files."
            problems.add("several", f"{row.place}: {fault}")
        elif notes:
            notes.drop("rows without audio", row.place)
        else:
            remedy = "Correct the path, use --audio-dir, or add --missing-audio drop."
            problems.add("audio", f"{row.place}: there is no file {shown(path)}. {remedy}")


def with_speakers_files(
    rows: Sequence[Row], dropped: Sequence[Row], folder: AudioFolder, by: str | None, notes: Notes
) -> Iterator[Row]:
    """A row for each file of each speaker. A dropped speaker still claims their files."""
    owners = folder.owners({_key(row) for row in (*rows, *dropped)} - {""}, by)
    if rows and not owners:
        raise UserError(
            f"{rows[0].place}: the table has no column 'path', and no audio under {folder.root} has a folder or a "
            f"name that begins with a speaker, such as '{shown(_key(rows[0]))}'. Add --path-column, --audio-dir, "
            "--speaker-column or --turns."
        )
    files: dict[str, list[Path]] = {}
    for path in folder.audio:
        if path in owners:
            files.setdefault(owners[path], []).append(path)
        else:
            notes.drop("audio files of no speaker in the table", path.relative_to(folder.root))
    for row in rows:
        if _key(row) not in files:
            notes.drop("speakers without audio", row.speaker)
        yield from (_with_file(row, path) for path in files.get(_key(row), []))


def _audio_inside(path: Path, folder: AudioFolder) -> list[Path]:
    """A stray `.` or `/` in a cell is no speaker's folder."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 - pathlib raises if the name is too long
    is_own = is_folder and not folder.root.is_relative_to(path.resolve())
    return AudioFolder(path, folder.pattern).audio if is_own else []


def _key(row: Row) -> str:
    return Path(filled(row.cells, "folder") or "").name or row.speaker


def _with_file(row: Row, path: Path) -> Row:
    return row._replace(path=str(path), cells={**row.cells, "path": path.name})
