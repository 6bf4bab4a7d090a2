"""Tables as people and spreadsheets save them, read by column name."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from speaker_age.data.aligned import with_tabs
from speaker_age.data.quoting import RowShape, UnclearQuote, read_quoted, read_records, split_line, split_plainly
from speaker_age.data.sheets import Sheet
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
HINT = "hint "  # begins the name of a column that only helps to find the header, and so may occur twice
DATE_FORMAT = re.compile(r"\b[dmy]{1,4}[./-][dmy]{1,4}[./-][dmy]{1,4}\b")


class NoHeader(UserError):
    """A sheet lacks the columns that were asked for. Another of the same workbook may have them."""


class Spreadsheet:
    """A table whose header is the first line that names the required columns.

    `names` gives the titles that each column may have, the preferred one first. Letter case, spaces and punctuation
    in a title do not matter, and a title in `last_resort` counts only where no other is there. `advice` ends a message
    about the header. `is_key` recognises a value of the first required column, and so tells a row from a further line
    of a quoted cell. A required column written as `age|birth` may be either of the two.
    """

    def __init__(
        self,
        sheet: Sheet,
        names: Mapping[str, Sequence[str]],
        required: Collection[str],
        advice: str,
        quoted: bool = True,
        is_key: Callable[[str], bool] = bool,
        last_resort: Collection[str] = (),
    ) -> None:
        self.sheet, self._advice, self._is_key = sheet, advice, is_key
        self._quoted = quoted and not sheet.separator
        start, self._body_start, self._split_at, self.header = self._find_header(names, required)
        self.path, self.separator = sheet.path, self.sheet.separator or self._split_at
        self.header_place, self.above_header = f"{sheet}:{start + 1}", sheet.lines[:start]
        self.kept: dict[str, int] = {}  # columns that `rows` passes on, but that no label or audio depends on
        self.columns: dict[str, int] = {}
        for name, titles in names.items():
            tiers = titles[:1], [title for title in titles if title not in last_resort], titles
            self.use(name, next(filter(None, (matches(self.header, tier) for tier in tiers)), []))
        self._ignored: set[int] = set()
        keys = next(iter(required)).split("|")
        self._key = next(self.columns[name] for name in keys if name in self.columns)
        if keys[0] not in self.columns:
            self._is_key = bool
        self.stray_quotes: list[str] = []  # the places where `rows` took a quote as plain text

    def use(self, name: str, candidates: Sequence[int]) -> None:
        """Read the one column among `candidates`, if there is any, as `name`."""
        if len(candidates) > 1 and not name.startswith(HINT):
            rivals = " and ".join(f"'{shown(self.header[index])}'" for index in candidates[:5])
            raise UserError(f"{self.header_place}: {rivals} could each be the {name} column. {self._advice}")
        if candidates:
            self.columns[name] = candidates[0]

    def ignore(self, title: str) -> None:
        """Read no column of this title, and do not list it as unused."""
        if not (found := matches(self.header, [title])):
            raise UserError(f"{self.header_place}: there is no column '{shown(title)}' to ignore. Correct the title.")
        self._ignored.update(found)
        self.columns = {name: index for name, index in self.columns.items() if index not in found}

    def title(self, name: str) -> str:
        return self.header[self.columns[name]]

    def refusal(self, title: str, fault: str) -> UserError:
        return UserError(f"{self.header_place}: column '{shown(title)}' {fault}.")

    def unused(self) -> dict[int, str]:
        """The titles of the columns that are neither read nor ignored, by position."""
        settled = {*self.columns.values(), *self._ignored}
        return {index: title for index, title in enumerate(self.header) if index not in settled}

    def first_matches(self, tests: Mapping[int, Callable[[str], object]]) -> dict[int, str]:
        """Of each of these columns, the first cell that passes its test, if one does."""
        if not tests:
            return {}
        found: dict[int, str] = {}
        for _, cells, _ in self._records():
            for index, cell in enumerate(cells):
                if index in tests and index not in found and tests[index](cell):
                    found[index] = cell
        return found

    def cells(self, columns: Collection[int]) -> dict[str, dict[int, str]]:
        """The cells of these columns, by the place of their row."""
        return {
            f"{self.sheet}:{number}": {index: cells[index] if index < len(cells) else "" for index in columns}
            for number, cells, _ in self._records()
        }

    def rows(self, problems: Problems) -> Iterator[tuple[str, dict[str, str]]]:
        """The place (file:line) and the named cells of each row that holds anything."""
        width, usual_width = len(self.header), min((len(cells) for _, cells, _ in self._records()), default=0)
        self.stray_quotes = []
        for number, cells, has_stray_quote in self._records():
            place = f"{self.sheet}:{number}"
            named = {name: cells[index] if index < len(cells) else "" for name, index in self.columns.items()}
            if has_stray_quote:
                self.stray_quotes.append(place)
            # Unless every row has it, even an empty extra cell shows that a value such as 8,5 has been cut in two.
            if any(cells[width:]) or len(cells) > max(width, usual_width):
                remedy = f"Put quotes around any value that holds {self.separator!r}."
                if has_stray_quote:
                    remedy += ' Write a " inside it as "".'
                problems.add("width", f"{place}: {len(cells)} cells under a header of {width}. {remedy}")
            elif has_stray_quote and any('"' in (cell[:1], cell[-1:]) for cell in named.values()):
                problems.add("quote", f'{place}: cannot read this row: a value has a stray quote ("). Remove it.')
            else:
                yield place, named | {name: cells[index] for name, index in self.kept.items() if index < len(cells)}

    def whole_rows(self, problems: Problems) -> Iterator[tuple[int, list[str]]]:
        """The line number and all the cells of each sound row."""
        sound, width = {place for place, _ in self.rows(problems)}, len(self.header)
        for number, cells, _ in self._records():
            if f"{self.sheet}:{number}" in sound:
                yield number, (cells + [""] * width)[:width]

    def _records(self) -> Iterator[tuple[int, list[str], bool]]:
        """Each record with content below the header, as `read_records` gives it."""
        if self._quoted:
            shape = RowShape(self._split_at, len(self.header), self.columns.values(), self._key, self._is_key)
            records = read_records(self.sheet.lines, self._body_start, shape)
        else:
            body = enumerate(self.sheet.lines[self._body_start :], start=self._body_start + 1)
            records = ((number, split_plainly(line, self._split_at), False) for number, line in body)
        try:
            # Tables that were pasted end to end repeat their header, and typed ones may have a line of dashes.
            yield from (record for record in records if "".join(record[1]).strip("-=") and record[1] != self.header)
        except UnclearQuote as error:
            raise self._unclear_quote(*error.args) from None

    def _unclear_quote(self, first: int, last: int) -> UserError:
        reach = "several cells" if first == last else f"all up to line {last}"
        return UserError(
            f'{self.path}:{first}: cannot read this row: a quote (") may be stray, or may make one cell of {reach}. '
            "Remove the quote, or take the separators and line breaks out of that cell."
        )

    def _find_header(
        self, names: Mapping[str, Sequence[str]], required: Collection[str]
    ) -> tuple[int, int, str, list[str]]:
        """The index of its first line and of the line after it, the separator, and the titles."""

        def examine(cells: list[str]) -> tuple[int, list[str]]:
            found = {name for name, titles in names.items() if matches(cells, titles)}
            return len(found), [name.partition("|")[0] for name in required if not found & set(name.split("|"))]

        def score(cells: list[str]) -> int:
            count, missing = examine(cells)
            return 0 if missing else count

        candidates = []
        for start in range(min(len(self.sheet.lines), LINES_ABOVE_HEADER + 1)):
            for separator in "\t" if self.sheet.separator else SEPARATORS:
                cells, count = self._titles_at(start, separator)
                found, missing = examine(cells)
                if not missing:
                    return start, start + count, separator, cells
                if found:
                    candidates.append((-found, start, missing))
        # A line that has some of the titles between commas is a faulty header, not one with spaces.
        is_delimited = self.sheet.separator or any(-count > 1 for count, _, _ in candidates)
        if not is_delimited and (aligned := with_tabs(self.sheet, LINES_ABOVE_HEADER + 1, score)):
            self.sheet, self._quoted = aligned, False
            return self._find_header(names, required)
        if not candidates:
            wanted = ", ".join(titles[0] for titles in list(names.values())[:4])
            raise NoHeader(
                f"{self.sheet} has no header that is recognised: a line such as '{wanted}', with commas, "
                f"semicolons, tabs or spaces. {self._advice}"
            )
        _, start, missing = min(candidates)
        wanted, line = " or ".join(f"'{names[name][0]}'" for name in missing), self.sheet.lines[start]
        raise NoHeader(f"{self.sheet}:{start + 1}: no column {wanted} in '{shown(line.expandtabs(1))}'. {self._advice}")

    def _titles_at(self, start: int, separator: str) -> tuple[list[str], int]:
        """A header's cells and its number of lines. A title may have a line break, as before its unit."""
        lines = self.sheet.lines
        if self.sheet.separator:
            return split_plainly(lines[start], separator), 1
        cells, count = read_quoted(lines, start, separator)
        further = (cell for line in lines[start + 1 : start + count] for cell in split_line(line, separator))
        if cells is None or any(map(self._is_key, further)):
            return split_line(lines[start], separator), 1
        return cells, count


def matches(header: Sequence[str], titles: Sequence[str]) -> list[int]:
    """The positions of the columns that have one of these titles."""
    wanted = set(map(plain, titles))
    return [index for index, cell in enumerate(header) if plain(cell) in wanted]


@cache
def plain(title: str) -> str:
    return re.sub(r"[\W_]", "", DATE_FORMAT.sub("", title.casefold()))
