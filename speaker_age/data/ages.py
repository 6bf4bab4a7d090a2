"""Ages as researchers write them: a number, years and months, or a range."""

import re
from functools import cache
from typing import NamedTuple

from speaker_age.data.fields import MAX_AGE, parse_number
from speaker_age.data.units import YEARS, parse_years
from speaker_age.files.text import shown

OPEN_RANGE_YEARS = 5  # "65+" has no middle, so it stands for 70, as if it were a decade

_CHILD_AGE = re.compile(r"(\d\d?) ?[;:] ?(\d\d?)?(?:[.,;](\d\d?)?)?")  # years;months.days
_PART = re.compile(r"(\d{1,3}(?:[.,]\d+)?) ?([^\W\d_]+)\.?(?:,? (?:and )?)?")
_BOUND = r"(\d[\d.,;]*(?: ?[^\W\d_]+)??)"
_BETWEEN = re.compile(rf"{_BOUND} ?(?:-|\u2013|\u2014|to|bis) ?{_BOUND}")
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above) ?{_BOUND}|{_BOUND} ?(?:\+(?: ?years)?|plus|(?:and|or|&) (?:over|older|above|up))"
)
_BELOW = re.compile(rf"(?:<|under|below) ?{_BOUND}|(?:<=|≤|up to) ?{_BOUND}|{_BOUND} (?:and|or) (?:under|younger)")
_DECADES = {
    **{f"{ten}{ending}": ten for ten in range(10, 100, 10) for ending in ("s", "'s")},
    **{"twenties": 20, "thirties": 30, "forties": 40, "fourties": 40, "fifties": 50, "sixties": 60},
    **{"seventies": 70, "eighties": 80, "nineties": 90},
}


class Age(NamedTuple):
    years: float
    range: tuple[float, float] | None = None  # from the first age up to the second, where no more is known


@cache
def parse_written_age(text: str, unit: float) -> Age:
    """`unit` is that of the column, in years."""
    plain = " ".join(text.lower().split()).removesuffix(" old")
    if bounds := _range(plain, unit):
        low, high = (round(min(bound, MAX_AGE), 4) for bound in bounds)
        if low >= high:
            raise ValueError(f"'{shown(text)}' is not a range of ages. Write the lower age first, as in 30-39")
        middle = (low + high) / 2
        return Age(round(min(middle, low + OPEN_RANGE_YEARS) if high == MAX_AGE else middle, 4), (low, high))
    compound = _compound(plain)
    return Age(parse_years(f"{compound:.4f}", 1) if compound else parse_years(text, unit))


def _compound(text: str) -> float | None:
    """The years in 4;11, 3;00.01 or 7y6m."""
    if found := _CHILD_AGE.fullmatch(text):
        years, months, days = (int(part or 0) for part in found.groups())
        if months > 11 or days > 31:
            raise ValueError(f"'{text}' is not an age. In years;months.days, the months go up to 11")
        return years + months * YEARS["months"] + days * YEARS["days"]
    parts = _PART.findall(text)
    units = [YEARS.get(word, 0) for _, word in parts]
    if len(parts) > 1 and not _PART.sub("", text) and all(units) and units == sorted(set(units), reverse=True):
        return sum(parse_number(number) * own for (number, _), own in zip(parts, units, strict=True))
    return None


def _range(text: str, unit: float) -> tuple[float, float] | None:
    if text == "teens":
        return 13, 20
    if text in _DECADES:
        return _DECADES[text], _DECADES[text] + 10
    if found := _BETWEEN.fullmatch(text):
        unit = YEARS.get(re.sub(r"[\W\d]", "", found[2]), unit)  # 18-24 months
        return _bound(found[1], unit)[0], _bound(found[2], unit)[1]
    if found := _ABOVE.fullmatch(text):
        return _bound(found[1] or found[2], unit)[0], MAX_AGE
    if found := _BELOW.fullmatch(text):
        return 0, _bound(found[1], unit)[0] if found[1] else _bound(found[2] or found[3], unit)[1]
    return None


def _bound(text: str, unit: float) -> tuple[float, float]:
    """When this age begins and ends. Ages count completed units, so 39 lasts up to 40."""
    if text == "0":
        return 0, unit
    if years := _compound(text):
        return years, years + YEARS["months"]
    years, is_whole = parse_years(text, unit), not re.search(r"[.,]\d", text)
    return years, years + is_whole * YEARS.get(re.sub(r"[\W\d]", "", text), unit)
