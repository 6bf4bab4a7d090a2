"""Ages and times in the unit that a column's title or a cell gives, as years and as seconds."""

import re
from collections.abc import Collection, Iterable, Mapping

from speaker_age.data.fields import MAX_AGE, is_number, parse_age, parse_number
from speaker_age.files.text import shown

YEARS = {
    **dict.fromkeys(["y", "yr", "yrs", "year", "years", "jahre", "jahren"], 1.0),
    **dict.fromkeys(["m", "mo", "mos", "mon", "mth", "mths", "month", "months", "monate", "monaten"], 1 / 12),
    **dict.fromkeys(["w", "wk", "wks", "week", "weeks"], 7 / 365.25),
    **dict.fromkeys(["d", "day", "days"], 1 / 365.25),
}
SECONDS = {
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisec", "millisecond", "milliseconds"], 0.001),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
}
CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
YEARS_AND_MONTHS = re.compile(r"y[a-z]* ?[;:] ?m", re.IGNORECASE)  # a title such as "age (y;m)"

_WITH_UNIT = re.compile(r"(.*\d) ?([^\W\d_]+)\.?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # a decimal number, or one with a thousands separator
_SPACED = re.compile(r"[1-9]\d{0,2}(\s)\d{3}(?:\s\d{3})*(?:[.,]\d+)?")
_TWO_MARKS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:(?:\1\d{3})+|(?!\1)[.,]\d+)")


def words(title: str) -> list[str]:
    """The words of `Start time (ms)`, `start_time_ms` or `startTimeMs`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold())


def years_per_unit(title: str) -> float | None:
    """The unit of an age column with this title, or None if the title has none."""
    if YEARS_AND_MONTHS.search(title):
        return 1.0
    # In `age at week 12` or `age_w2`, the word counts the rounds of a study.
    own = [re.sub("^age(in)?", "", word) for word in words(re.sub(r"[^\W\d_]+[ _]?\d+", " ", title))]
    if own and own[-1] in ("m", "w", "d"):
        raise ValueError(f"ends in '{own[-1]}', which may be a unit. Write the unit out, as in 'age (months)'")
    units = {YEARS[word] for word in own if word in YEARS and len(word) > 1}
    if len(units) > 1:
        raise ValueError("names two units. Write ages as one number, of years or of months")
    return units.pop() if units else None


def parse_years(text: str, unit: float) -> float:
    """An age. A unit in the cell, as in `18 months`, counts before that of the column."""
    number, unit = _split_unit(text, YEARS, unit)
    if unit == 1:
        return parse_age(number)
    years = round(parse_number(number) * unit, 4) if is_number(number) and not _GROUPED.fullmatch(number) else 0
    if not 0 < years <= MAX_AGE:
        raise ValueError(f"'{shown(text)}' is not an age. Write a plain number, above 0 and up to {MAX_AGE} years")
    return years


def is_time(text: str) -> bool:
    return bool(CLOCK.fullmatch(text)) or is_number(_time_and_unit(text, 1)[0])


def decimal_marks(times: Iterable[str], separator: str) -> set[str]:
    """The marks that stand for decimals in these times: those that a value such as 0,5 proves, else the usual."""
    numbers = (_time_and_unit(text, 1)[0] for text in times)
    proven = {mark for number in numbers if not _GROUPED.fullmatch(number) for mark in ".," if mark in number}
    return proven or {"," if separator == ";" else "."}


def parse_seconds(text: str, unit: float | None, marks: Collection[str], longest: float) -> float:
    """A time as m:ss, h:mm:ss or a number of `unit`. None is the unit of a column whose title promises colons.

    1,500 has decimals if the comma is among the decimal `marks`, or if the file, of `longest` seconds, is too short.
    """
    if clock := CLOCK.fullmatch(text):
        return round(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + parse_number(clock[3]), 6)
    if unit is None and text != "0":
        raise ValueError(f"'{shown(text)}' is not a time as the column's title gives it. Write 1:30 for 90 seconds")
    number, unit = _time_and_unit(text, unit or 1)
    if not is_number(number) or parse_number(number) < 0:
        raise ValueError(f"'{shown(text)}' is not a time. Write seconds, m:ss or h:mm:ss")
    if grouped := _GROUPED.fullmatch(number):
        whole = int(number.replace(grouped[1], ""))
        if unit < 1 or (grouped[1] not in marks and whole * unit <= longest):
            raise ValueError(f"'{number}' may have decimals or a thousands separator. Write {number}0 or {whole}")
    return round(parse_number(number) * unit, 6)


def _time_and_unit(text: str, default: float) -> tuple[str, float]:
    """The number loses any thousands separator that cannot be a decimal mark, as in 1 500 or 1,234.5."""
    number, unit = _split_unit(text, SECONDS, default)
    grouped = _SPACED.fullmatch(number) or _TWO_MARKS.fullmatch(number)
    return number.replace(grouped[1], "") if grouped else number, unit


def _split_unit(text: str, units: Mapping[str, float], default: float) -> tuple[str, float]:
    match = _WITH_UNIT.fullmatch(text) if len(text) < 60 else None
    return (match[1], units[match[2].lower()]) if match and match[2].lower() in units else (text, default)
