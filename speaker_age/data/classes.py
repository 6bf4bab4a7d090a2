"""Age bands, and classes derived from ages and genders."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError


@dataclass(frozen=True)
class AgeClass:
    name: str
    gender: str  # f, m or any
    youngest: int
    oldest: int

    def holds(self, age: float, gender: str | None) -> bool:
        """Bounds are in completed years: 11.9 belongs to 6-11."""
        return self.youngest <= math.floor(age) <= self.oldest and self.gender in ("any", gender)


def parse_classes(entries: tuple[str, ...]) -> list[AgeClass]:
    classes = []
    for entry in entries:
        match = re.fullmatch(r"([^:]+):(f|m|any):([0-9]+)-([0-9]+)", entry, re.IGNORECASE)
        if not match or int(match[3]) > int(match[4]):
            raise UserError(f"--classes: cannot read '{entry}'. Write NAME:GENDER:AGES, such as FY:f:15-29.")
        classes.append(AgeClass(match[1], match[2].lower(), int(match[3]), int(match[4])))
    for one, other in combinations(classes, 2):
        age = max(one.youngest, other.youngest)
        if any(one.holds(age, gender) and other.holds(age, gender) for gender in "fm"):
            raise UserError(f"--classes: {one.name} and {other.name} overlap at the age of {age}. Move a bound.")
    return classes


def with_classes(utterances: list[Utterance], entries: tuple[str, ...]) -> list[Utterance]:
    """The utterances that have a class: their own if the set has utt2class, else the one that `entries` give."""
    if not any(utterance.label for utterance in utterances):
        classes = parse_classes(entries)
        utterances = [
            replace(u, label=next((c.name for c in classes if c.holds(u.age, u.gender)), None))
            for u in utterances
            if u.age is not None
        ]
    return [utterance for utterance in utterances if utterance.label]


def band_names(edges: tuple[int, ...]) -> list[str]:
    """(13, 18) -> 0-12, 13-17, 18+."""
    starts = [0, *sorted(set(edges))]
    return [f"{start}-{end - 1}" for start, end in pairwise(starts)] + [f"{starts[-1]}+"]


def band_of(age: float, edges: tuple[int, ...]) -> str:
    return band_names(edges)[bisect_right(sorted(set(edges)), age)]
