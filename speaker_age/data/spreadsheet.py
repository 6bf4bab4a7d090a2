"""CSV and TSV files as people and spreadsheets save them, read by column name."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.files.text import Problems, read_text, shown

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50


class Spreadsheet:
    """A table whose header is the first line that names the required columns.

    `names` gives the titles that each column may have, the preferred one first. Letter case, spaces and punctuation
    in a title do not matter. `advice` ends a message about the header.
    """

    def __init__(
        self,
        path: Path,
        names: Mapping[str, Sequence[str]],
        required: Collection[str],
        advice: str,
        quoted: bool = True,
    ) -> None:
        self.path, self._quoted = path, quoted
        if path.suffix.lower() in (".xls", ".xlsx", ".ods", ".numbers"):
            raise UserError(f'{path} is a workbook. Save its sheet as "CSV UTF-8", and name that file.')
        self._lines = read_text(path).split("\n")
        self._header_line, self._separator, self._header = self._find_header(names, required, advice)
        self.columns: dict[str, int] = {}
        for name, titles in names.items():
            matches = _matches(self._header, titles[:1]) or _matches(self._header, titles)
            if len(matches) > 1:
                rivals = " and ".join(f"'{shown(self._header[index])}'" for index in matches[:5])
                raise UserError(f"{path}:{self._header_line}: {rivals} could each be the {name} column. {advice}")
            if matches:
                self.columns[name] = matches[0]

    def title(self, name: str) -> str:
        return self._header[self.columns[name]]

    def rows(self, problems: Problems) -> Iterator[tuple[str, dict[str, str]]]:
        """The place (file:line) and the named cells of each row that holds anything."""
        width, usual_width = len(self._header), min((len(cells) for _, cells in self._records()), default=0)
        for number, cells in self._records():
            place = f"{self.path}:{number}"
            # Unless every row has it, even an empty extra cell shows that a value such as 8,5 has been cut in two.
            if any(cells[width:]) or len(cells) > max(width, usual_width):
                remedy = f"Put quotes around any value that holds {self._separator!r}."
                problems.add("width", f"{place}: {len(cells)} cells under a header of {width}. {remedy}")
            else:
                cells += [""] * (width - len(cells))
                yield place, {name: cells[index] for name, index in self.columns.items()}

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record with content below the header, with the line on which it starts."""
        # Strict parsing keeps a stray quote from swallowing rows, but would refuse a space after a closing one.
        padding = re.compile(rf'(?<=") +(?={re.escape(self._separator)}|$)')
        reader = csv.reader(
            (padding.sub("", line) + "\n" for line in self._lines[self._header_line :]),
            delimiter=self._separator,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        number = self._header_line + 1
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells) and cells != self._header:  # tables pasted end to end repeat their header
                    yield number, cells
                number = self._header_line + reader.line_num + 1
        except csv.Error as error:
            raise UserError(f'{self.path}:{number}: cannot read this row ({error}). Look for a stray ".') from None

    def _find_header(
        self, names: Mapping[str, Sequence[str]], required: Collection[str], advice: str
    ) -> tuple[int, str, list[str]]:
        candidates = []
        for number, line in enumerate(self._lines[: LINES_ABOVE_HEADER + 1], start=1):
            for separator in SEPARATORS:
                cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
                found = {name for name, titles in names.items() if _matches(cells, titles)}
                missing = [name for name in required if name not in found]
                if not missing:
                    return number, separator, [cell.strip() for cell in cells]
                if found:
                    candidates.append((-len(found), number, missing))
        if not candidates:
            wanted = ", ".join(titles[0] for titles in names.values())
            raise UserError(
                f"{self.path} has no header that is recognised: a line such as '{wanted}', with commas, "
                f"semicolons or tabs. {advice}"
            )
        _, number, missing = min(candidates)
        wanted = " or ".join(f"'{names[name][0]}'" for name in missing)
        raise UserError(f"{self.path}:{number}: no column {wanted} in '{shown(self._lines[number - 1])}'. {advice}")


def _matches(header: Sequence[str], titles: Sequence[str]) -> list[int]:
    wanted = set(map(_plain, titles))
    return [index for index, cell in enumerate(header) if _plain(cell) in wanted]


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())
