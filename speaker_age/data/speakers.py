"""Signs that one id stands for two people, or that two ids stand for one."""

import re
import unicodedata
from collections.abc import Iterable

# Enough for a study that runs over a few birthdays, and too little for swapped digits (34, 43) or a lost one.
MAX_AGE_SPREAD = 3.0

# The accents of Latin, Greek and Cyrillic. In other scripts a combining mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not take apart, as people type them without the key.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def lookalikes(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of `names` that is another spelling of an id in `known`, the first such id.

    Letter case, accents, punctuation, spaces and leading zeros are spelling: S01 and s-1 look alike, but S1 and S10
    do not, and neither do 1-11 and 11-1. To compare the ids of one list with each other, pass it twice.
    """
    first: dict[str, str] = {}
    for name in known:
        for spelling in _spellings(name):
            first.setdefault(spelling, name)
    return {name: first[key] for name in names for key in _spellings(name) if first.get(key, name) != name}


def too_far_apart(youngest: float, oldest: float, spread: float = MAX_AGE_SPREAD) -> bool:
    return round(oldest - youngest, 6) > spread


def _spellings(name: str) -> list[str]:
    """Müller may be typed as Muller or as Mueller."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return [_bare(form) or name for form in dict.fromkeys([folded, folded.translate(_SPELLED_OUT)])]


def _bare(name: str) -> str:
    name = _ACCENTS.sub("", unicodedata.normalize("NFD", name)).translate(_PLAIN_LETTERS)
    name = re.sub(r"^(\d+)[.,]0$", r"\1", name)  # a column of numbers that was saved as decimals
    name = re.sub(r"\d+", lambda number: f"<{_plain_number(number[0])}>", name)
    return "".join(char for char in name if unicodedata.category(char)[0] not in "PZC")


def _plain_number(digits: str) -> str:
    return "".join(str(int(digit)) for digit in digits).lstrip("0")
