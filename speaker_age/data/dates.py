"""Dates as people type them, and the age between two of them."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from speaker_age.data.ages import Age
from speaker_age.data.fields import MAX_AGE
from speaker_age.files.text import shown

ORDERS = ("dmy", "mdy", "ymd")
DAYS_PER_YEAR = 365.25
SPREADSHEET_EPOCH = date(1899, 12, 30)  # a date that has lost its format is the number of days since then

_MONTH_NAMES = ["jan|jän", "feb", "mar|mär", "apr", "may|mai", "jun", "jul", "aug", "sep", "o[ck]t", "nov", "de[cz]"]
_TIME_OF_DAY = re.compile(r"(?:t|,? +)\d\d?:\d\d.*")


class Period(NamedTuple):
    """One day, or all of a month or a year where no more is known."""

    first: date
    last: date


def possible_orders(texts: Iterable[str]) -> set[str]:
    """The orders of day, month and year that fit all of these dates: 25/03/1990 settles it for 03/04/1990."""
    orders = set(ORDERS)
    for text in set(texts):
        readings = _readings(text, date.today())
        if readings and "" not in readings:
            orders &= readings.keys()
    return orders


def parse_date(text: str, orders: set[str], latest: date) -> Period:
    """A year of two digits is the last such year up to that of `latest`."""
    readings = _readings(text, latest)
    fitting = {period for order, period in readings.items() if order in orders} or set(readings.values())
    if not fitting:
        raise ValueError(f"'{shown(text)}' is not a date. Write it as 1990-03-25, or give the year alone")
    if len(fitting) > 1:
        days = " or ".join(f"{period.first.day} {period.first:%B %Y}" for period in sorted(fitting))
        raise ValueError(f"'{text}' may be {days}. Add --date-order dmy if the day comes first, or mdy")
    return fitting.pop()


def age_between(birth: Period, recorded: Period) -> Age:
    """A year without its month leaves the age open by a year or two, so it gives a range."""
    low, high = (days.days / DAYS_PER_YEAR for days in (recorded.first - birth.last, recorded.last - birth.first))
    years = round((max(low, 0) + high) / 2, 2)
    if not 0 < years <= MAX_AGE or high <= 0:
        raise ValueError(f"the dates give an age of {(low + high) / 2:.1f}. Correct one of them")
    return Age(years, (round(max(low, 0), 2), min(round(high, 2), MAX_AGE)) if high - low > 0.5 else None)


@cache
def _readings(text: str, latest: date) -> dict[str, Period]:
    """By order, or under "" where the spelling has only one."""
    text = _TIME_OF_DAY.sub("", text.lower()).strip().removesuffix(".0")
    if re.fullmatch(r"[1-6]\d{4}", text):
        day = SPREADSHEET_EPOCH + timedelta(int(text))
        return {"": Period(day, day)}
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text)
    numbers, words = re.findall(r"\d{1,4}", text), re.findall(r"[^\W\d_]{3,}", text)
    months = [str(n) for n, name in enumerate(_MONTH_NAMES, start=1) if any(re.match(name, word) for word in words)]
    readings = {}
    for order, fields in _fields(numbers, months, dashed="-" in text).items() if months or not words else ():
        with suppress(ValueError):
            readings[order] = _period(fields, latest)
    return readings


def _fields(numbers: list[str], months: list[str], dashed: bool) -> dict[str, list[str]]:
    """For each order that the spelling allows: the year, then the month and the day where there are any."""
    has_year = any(len(number) == 4 for number in numbers)
    if len(months) == 1 and len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return {"": [year, *months, day]}
    if len(numbers) + len(months) < 3:
        return {"": [*sorted(numbers, key=len, reverse=True), *months]} if has_year else {}
    if months or len(numbers) > 3:
        return {}
    if len(numbers[0]) == 4:
        return {"": numbers}
    orders = ORDERS if dashed and not has_year else ORDERS[:2]
    return {order: [numbers[order.index(field)] for field in "ymd"] for order in orders}


def _period(fields: list[str], latest: date) -> Period:
    year, *rest = map(int, fields)
    if len(fields[0]) == 2:
        year = latest.year - (latest.year - year) % 100
    if not rest:
        return Period(date(year, 1, 1), date(year, 12, 31))
    first, last = rest[1:] * 2 or (1, calendar.monthrange(year, rest[0])[1])
    return Period(date(year, rest[0], first), date(year, rest[0], last))
