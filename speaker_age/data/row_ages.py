"""The age that a row of a table gives, in its age column or by its dates."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date

from speaker_age.data.ages import Age, parse_written_age
from speaker_age.data.dates import age_between, parse_date, possible_orders
from speaker_age.data.fields import BLANKS, is_number, parse_number
from speaker_age.data.spreadsheet import DATE_FORMAT, Spreadsheet
from speaker_age.data.units import YEARS, YEARS_AND_MONTHS, parse_years, years_per_unit
from speaker_age.files.text import shown

Cells = Mapping[str, str]

MAX_DISAGREEMENT = 2  # years: a stated age is rounded down, and a year of birth is no more exact


def filled(cells: Cells, name: str) -> str | None:
    return None if cells.get(name, "").lower() in BLANKS else cells[name]


class AgeReader:
    """A stated age counts before the dates. What one date leaves open, the others settle."""

    def __init__(self, table: Spreadsheet, rows: Sequence[Cells], date_order: str | None, recorded: str | None) -> None:
        self._title, self._recorded = table.title("age") if "age" in table.columns else "", recorded
        self._unit = years_per_unit(self._title) or 1.0
        self._orders = {name: _orders(table, rows, name, date_order) for name in ("birth", "date")}
        if shared := set.intersection(*self._orders.values()):
            self._orders = dict.fromkeys(self._orders, shared)

    def read(self, cells: Cells) -> Age | None:
        """None where the row gives none. Raises a ValueError."""
        # Zero is what many exports write for "unknown".
        if filled(cells, "age") and (cells["age"] not in ("0", "0.0") or filled(cells, "months")):
            return self._stated(cells)
        return self._by_dates(cells)

    def dates_disagree(self, cells: Cells, years: float) -> bool:
        """Beside a stated age, dates that cannot be read are no fault."""
        with suppress(ValueError):
            return bool((age := self._by_dates(cells)) and abs(age.years - years) > MAX_DISAGREEMENT)
        return False

    def _by_dates(self, cells: Cells) -> Age | None:
        birth, day = filled(cells, "birth"), filled(cells, "date") or self._recorded
        if not (birth and day):
            return None
        recorded = parse_date(day, self._orders["date"], date.today())
        return age_between(parse_date(birth, self._orders["birth"], recorded.last), recorded)

    def _stated(self, cells: Cells) -> Age:
        text, unit, months = cells["age"], self._unit, filled(cells, "months")
        if "age unit" in cells:
            if cells["age unit"].lower() not in YEARS:
                raise ValueError(
                    f"'{shown(cells['age unit'])}' is not a unit of age. Write years, months, weeks or days"
                )
            unit = YEARS[cells["age unit"].lower()]
        if YEARS_AND_MONTHS.search(self._title) and is_number(text) and not text.isdecimal():
            raise ValueError(f"'{text}' is not an age as the column's title gives it. Write 4;11 for 4 years 11 months")
        # Beside whole years, fewer than 12 months can only be those left over. More are the whole age again.
        if months and text.isdecimal() and is_number(months) and 0 <= parse_number(months) < 12:
            return Age(parse_years(f"{12 * parse_number(text) + parse_number(months):.4f}", YEARS["months"]))
        age = parse_written_age(text, unit)
        if months and abs(parse_years(months, YEARS["months"]) - age.years) > 1:
            remedy = "Correct one of them, or name the months with --ignore-column"
            raise ValueError(f"{age.years:g} years and {months} months are not the same age. {remedy}")
        return age


def _orders(table: Spreadsheet, rows: Sequence[Cells], name: str, given: str | None) -> set[str]:
    """As the user says, or the title, as in `born (dd/mm/yyyy)`, or else the column's dates."""
    if given:
        return {given}
    if name in table.columns and (found := DATE_FORMAT.search(table.title(name).lower())):
        return {"".join(part[0] for part in re.findall("[dmy]+", found[0]))}
    return possible_orders(row[name] for row in rows if name in row)
