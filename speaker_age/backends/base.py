"""What a back end is given, and what it has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from speaker_age.data.datadir import Utterance
from speaker_age.data.splits import speaker_folds
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

Vectors = dict[str, Array]  # kind -> (windows, size); a row of NaN where a window lacks an optional kind
Outputs = dict[str, Array]  # one of the names below -> (windows, ...). An utterance's is the mean of its windows'.

AGE = "age"  # (windows,)
DOUBT = "doubt"  # (windows, 2): how many years younger and older the speaker may well be, before any calibration
FEMALE = "female"  # (windows,): from 0 for a male voice to 1 for a female one
PROBABILITIES = "probabilities"  # (windows, classes), in sorted order of class

TUNING_FOLDS = 5


@dataclass(frozen=True)
class Examples:
    """A row for each window. An utterance stands once for each of its windows and degraded copies."""

    utterances: list[Utterance]
    vectors: dict[str, Any]  # Vectors; or, for a back end that streams, models.rows.Rows for each kind
    start: Model | None = None  # the general model, for a back end that builds on it

    @property
    def ages(self) -> Array:
        return np.array([utterance.age for utterance in self.utterances], float)

    @property
    def female(self) -> Array:
        """Targets for FEMALE, (n, 1); or (n, 0) unless there are speakers of both genders."""
        targets = np.array([[utterance.female_target] for utterance in self.utterances])
        return targets if targets.min() == 0 and targets.max() == 1 else targets[:, :0]

    @property
    def labels(self) -> Array:
        return np.array([utterance.label for utterance in self.utterances])

    @property
    def most_frequent_class(self) -> str:
        names, counts = np.unique(self.labels, return_counts=True)
        return str(names[counts.argmax()])

    @property
    def speakers(self) -> Array:
        """A number for each utterance's speaker."""
        return np.unique([utterance.speaker for utterance in self.utterances], return_inverse=True)[1]

    @property
    def mixed_units(self) -> bool:
        return any(kind not in KINDS or KINDS[kind].mixed_units for kind in self.vectors)

    def each_once(self) -> Examples:
        """The utterances alone, without repeats and without vectors."""
        return Examples(list({utterance.id: utterance for utterance in self.utterances}.values()), {})

    def subset(self, rows: Array) -> Examples:
        """By row numbers or by a mask."""
        chosen = np.arange(len(self.utterances))[rows]
        return Examples([self.utterances[row] for row in chosen], {k: v[chosen] for k, v in self.vectors.items()})

    def at_most(self, count: int, seed: int) -> Examples:
        """A sample that takes from each speaker in turn, since more speakers teach more than more utterances."""
        if len(self.utterances) <= count:
            return self
        shuffled = np.random.default_rng(seed).permutation(len(self.utterances))
        by_speaker = shuffled[np.argsort(self.speakers[shuffled], kind="stable")]
        speakers = self.speakers[by_speaker]
        turn = np.empty(len(shuffled), int)
        turn[by_speaker] = np.arange(len(speakers)) - np.searchsorted(speakers, speakers)
        return self.subset(np.sort(shuffled[np.argsort(turn[shuffled], kind="stable")[:count]]))

    def tuning_folds(self, seed: int, count: int = TUNING_FOLDS) -> Array | None:
        """Each utterance's fold, with whole speakers in each; None for a single speaker."""
        count = min(count, self.speakers.max() + 1)
        if count < 2:
            return None
        fold_of = {u.speaker: n for n, fold in enumerate(speaker_folds(self.utterances, count, seed)) for u in fold}
        return np.array([fold_of[utterance.speaker] for utterance in self.utterances])


def gender_of(female: float | Array) -> str:
    return "f" if female > 0.5 else "m"


def joined(vectors: Vectors) -> Array:
    """All kinds side by side. -> (utterances, size)."""
    return next(iter(vectors.values())) if len(vectors) == 1 else np.hstack(list(vectors.values()))


class Model(Protocol):
    """A dataclass of arrays and plain values, so that files/store.py can keep it."""

    def predict(self, vectors: Vectors) -> Outputs:
        """A regressor gives at least AGE, and a classifier PROBABILITIES."""


@dataclass(frozen=True)
class Fit:
    model: Model
    notes: str  # what was chosen, for the log and the report


@dataclass(frozen=True)
class Backend:
    fit: Callable[[Examples, Settings], Fit]
    model_type: Any
    settings: tuple[str, ...] = ()  # the groups that shape it; with "gender", it can be trained for each gender
    classifier: bool = False
    fuses: bool = False  # it weighs kinds of vector, can do without some, and by default learns from degraded copies
    gives_gender: bool = False  # beside any other back end, the system has a linear machine for FEMALE
    knows_ranges: bool = False  # any other takes the middle of a decade or a range for the age
    streams: bool = False  # it reads its training vectors a block at a time, so their number costs no memory
    builds_on_general: bool = False
    learns: bool = True  # from the training vectors

    @property
    def always_calibrated(self) -> bool:
        """Any other is measured on held-out speakers only if it is exported."""
        return self.fuses or (self.builds_on_general and self.learns)
