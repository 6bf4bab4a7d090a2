"""Finding the table in a user's file: the right sheet of a workbook, joined with its speakers if they are apart."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.corpora.audio_files import AudioFolder
from speaker_age.data.columns import COSWARA_TITLES, find_columns
from speaker_age.data.joined import joined
from speaker_age.data.keyed import is_audio_file
from speaker_age.data.sheets import Sheet, read_sheets
from speaker_age.data.spreadsheet import NoHeader, Spreadsheet
from speaker_age.errors import UserError
from speaker_age.files.text import shown


def open_table(
    path: Path,
    titles: Mapping[str, str],
    ignored: Collection[str] = (),
    audio_dir: Path | None = None,
    sheet_name: str | None = None,
    speakers: Path | None = None,
) -> Spreadsheet:
    bases, folder = [audio_dir] if audio_dir else [path.parent, Path.cwd()], AudioFolder(audio_dir or path.parent)

    def is_audio_name(cell: str) -> bool:
        return _has_suffix(cell) or any(is_audio_file(str(base / cell)) for base in bases) or bool(folder.named(cell))

    def opened(sheet: Sheet) -> Spreadsheet:
        try:
            return find_columns(sheet, titles, ignored, is_audio_name)
        except NoHeader:
            with suppress(NoHeader):
                return find_columns(sheet, {**COSWARA_TITLES, **titles}, ignored, is_audio_name)
            raise

    sheets = _chosen(read_sheets(path), sheet_name)
    if speakers:
        sheets = [joined(sheet, read_sheets(speakers)[0], dict(titles)) for sheet in sheets[:1]]
    tables, refusals = [], []
    for sheet in _joins(sheets, titles) or sheets:
        try:
            tables.append(opened(sheet))
        except NoHeader as refusal:
            refusals.append(str(refusal))
    if not tables:
        raise UserError("\n".join(refusals))
    if len(tables) > 1:
        names = ", ".join(f"'{shown(table.sheet.name)}'" for table in tables)
        raise UserError(f"{path} has several sheets that could be the table: {names}. Choose one with --sheet.")
    _refuse_unread_paths(tables[0])
    return tables[0]


def _has_suffix(cell: str) -> bool:
    return "." in cell and f".{cell.rpartition('.')[2].lower()}" in AUDIO_SUFFIXES


def _chosen(sheets: list[Sheet], name: str | None) -> list[Sheet]:
    chosen = [sheet for sheet in sheets if not (name and sheet.name) or sheet.name.casefold() == name.casefold()]
    if not chosen:
        names = ", ".join(f"'{shown(sheet.name)}'" for sheet in sheets)
        raise UserError(f"{sheets[0].path} has no sheet '{name}'. Choose among {names}.")
    return chosen


def _joins(sheets: list[Sheet], titles: Mapping[str, str]) -> list[Sheet]:
    """Each sheet of recordings that lacks ages, joined with each sheet of speakers that has them."""
    own = {name: titles[name] for name in titles.keys() & {"age", "birth"}}
    aged = []
    for sheet in sheets if sheets[1:] else []:
        with suppress(NoHeader):
            aged.append(find_columns(sheet, own, (), _has_suffix))
    joins = []
    for sheet in (sheet for sheet in sheets if all(sheet is not table.sheet for table in aged)):
        for table in (table for table in aged if "path" not in table.columns):
            with suppress(NoHeader):
                joins.append(joined(sheet, table.sheet, dict(titles)))
    return joins


def _refuse_unread_paths(table: Spreadsheet) -> None:
    """Finding files by their speaker would pass over what such a column says."""
    if "path" not in table.columns and (found := table.first_matches(dict.fromkeys(table.unused(), _has_suffix))):
        raise table.refusal(table.header[min(found)], "names audio files. Name it with --path-column, or ignore it")
