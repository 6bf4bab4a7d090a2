"""The values in data directories and tables. Each parser raises a ValueError that says what to write instead."""

import re
from typing import NamedTuple

from speaker_age.files.text import shown

MAX_AGE = 120
GENDERS = {
    **dict.fromkeys(["f", "female", "famale", "woman", "girl", "w", "female_feminine"], "f"),
    **dict.fromkeys(["m", "male", "man", "boy", "male_masculine"], "m"),
}
# The ways of saying "no value", and of giving a gender that the recipe has no model for.
BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}
OTHER_GENDERS = {"x", "u", "o", "d", "other", "diverse", "non-binary", "nonbinary", "prefer not to say"}

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e-\d{1,3}|e\+?\d{1,2})?", re.IGNORECASE)
_NOT_ONE_WORD = re.compile(r"[\s\x00-\x1f\x7f\ufeff]")  # the last is a byte-order mark left by joining files


class Span(NamedTuple):
    """A line of `segments`, after its key."""

    recording: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def is_number(text: str) -> bool:
    return len(text) <= 40 and _NUMBER.fullmatch(text) is not None


def parse_number(text: str) -> float:
    """A finite number with a decimal point or comma. `float` alone would take nan, inf and 2_5."""
    if not is_number(text):
        raise ValueError(f"'{shown(text)}' is not a number")
    return float(text.replace(",", "."))


def parse_age(text: str) -> float:
    try:
        age = parse_number(text)
    except ValueError:
        age = 0
    # Zero is what many exports write for "unknown", and 1,234 is more likely a thousand than a toddler.
    if not 0 < age <= MAX_AGE or re.fullmatch(r"\d,\d{3}", text):
        raise ValueError(f"'{shown(text)}' is not an age. Write a number of years, above 0 and up to {MAX_AGE}")
    return age


def parse_gender(text: str) -> str | None:
    """Gives "f", "m", or None for any other gender and for an unknown one."""
    word = text.lower()
    if word not in GENDERS and word not in BLANKS and word not in OTHER_GENDERS:
        raise ValueError(f"'{shown(text)}' is not a gender that the recipe knows. Write f, m, or x for neither")
    return GENDERS.get(word)


def parse_word(text: str) -> str:
    """An id or a class name."""
    if not text or _NOT_ONE_WORD.search(text):
        raise ValueError(
            f"'{shown(text)}' is not one word. Ids and class names cannot hold spaces or control characters"
        )
    return text


def parse_age_kind(text: str) -> str:
    if text not in ("decade", "range", "simulated", "exact"):
        raise ValueError(f"'{shown(text)}' is not a kind of age. Write decade, range, simulated or exact")
    return text


def parse_age_range(text: str) -> tuple[float, float]:
    ends = [parse_number(word) for word in re.split(r"\s*-\s*|\s+", text)]
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= MAX_AGE:
        raise ValueError(f"'{shown(text)}' is not a range of ages. Write its two ends, such as 30 40 for the thirties")
    return ends[0], ends[1]


def parse_span(text: str) -> Span:
    fields = text.split()
    if len(fields) not in (3, 4):
        raise ValueError("this is no segment. Write <utterance> <recording> <start> <end>, and optionally <channel>")
    start, end = parse_number(fields[1]), parse_number(fields[2])
    if start < 0 or (end <= start and end != -1):
        raise ValueError(f"{start:g} to {end:g} s is no stretch of audio. Use 0 <= start < end, or -1 for the end")
    if fields[3:] and not re.fullmatch(r"\d{1,3}", fields[3]):
        raise ValueError(f"'{shown(fields[3])}' is not a channel. Channels count from 0")
    return Span(fields[0], start, None if end == -1 else end, int(fields[3]) if fields[3:] else None)


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")
