"""The lines of a table, from a text file or from each sheet of a workbook."""

import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from speaker_age.errors import UserError
from speaker_age.files.text import read_text

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Sheet(NamedTuple):
    path: Path
    lines: list[str]
    name: str = ""  # only in a workbook of several sheets
    separator: str | None = None  # set where the cells are apart already, with tabs: the one that the user saw

    def __str__(self) -> str:
        return f"{self.path}[{self.name}]" if self.name else str(self.path)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def read_sheets(path: Path) -> list[Sheet]:
    """A text file is one sheet. Of a workbook, the visible ones."""
    if path.suffix.lower() == ".numbers":
        raise UserError(f"{path} is a Numbers document. Export it to Excel, and name that file.")
    if not is_workbook(path):
        return [Sheet(path, read_text(path).split("\n"))]
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            tells_merges = path.suffix.lower() != ".ods"
            sheets = (book.get_sheet_by_name(name, load_merged_cells=tells_merges) for name in names)
            return [Sheet(path, _lines(sheet, tells_merges), sheet.name if names[1:] else "", "\t") for sheet in sheets]
    except CalamineError as error:
        raise UserError(f"cannot read {path} as a workbook ({error}). Save it again, without a password.") from None


def _lines(sheet: CalamineSheet, tells_merges: bool) -> list[str]:
    """One for each row, so that messages give the numbers that the spreadsheet shows."""
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, _) in (tells_merges and sheet.merged_cell_ranges) or []:
        for row in rows[top + 1 : bottom + 1]:  # a speaker's cell may reach over all their turns
            row[left : left + 1] = rows[top][left : left + 1]
    return ["\t".join(row) for row in rows] or [""]


def _text(cell: Any) -> str:
    match cell:
        case CellError():
            return cell.value
        case bool():
            return str(cell).upper()
        case float():  # a fourth decimal shows that 1.250 has no thousands separator
            return re.sub(r"^([1-9]\d{0,2}\.\d{3})$", r"\g<1>0", f"{cell:.15g}")
        case datetime():
            return cell.isoformat(" ")
        case date():
            return cell.isoformat()
        case time():
            return _clock(3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6)
        case timedelta():
            return _clock(cell.total_seconds())
    return " ".join(str(cell).split())


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".removesuffix(".000")
