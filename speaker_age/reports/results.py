"""One system's predictions for one test set, and the figures that results.json holds for them."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from speaker_age.backends.base import Examples, gender_of
from speaker_age.data.classes import band_names, band_of
from speaker_age.data.datadir import Utterance
from speaker_age.hints import Array
from speaker_age.reports import metrics
from speaker_age.settings import ScoringSettings

Results = dict[str, dict[str, Any]]  # system -> what `results_of` gives
Groups = dict[str, Array]  # a key in results.json -> which utterances belong to it (n,)

UNKNOWN = "unknown"
GENDER_NAMES = {"f": "female", "m": "male"}
FIRST_ADULT_VOICE = 16  # by this age nearly every boy's voice has broken


@dataclass(frozen=True)
class Scored:
    utterances: list[Utterance]  # those with a label and a prediction
    predicted: Array  # ages or class names
    constant: Array  # the constant guess for the same utterances
    total: int  # utterances in the set
    skipped: dict[str, int] = field(default_factory=dict)  # how many of the others there are, by cause
    intervals: Array | None = None  # (n, 2)
    female: dict[str, str] = field(default_factory=dict)  # the table utt2female
    at_least: dict[int, Array] = field(default_factory=dict)  # by threshold, the probabilities (n,)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # those of --by-label, each by utterance

    @cached_property
    def truth(self) -> Examples:
        return Examples(self.utterances, {})

    @property
    def is_classifier(self) -> bool:
        return self.predicted.dtype.kind == "U"

    def measured(self, guesses: Array) -> Array:
        """What is averaged: the absolute error of each age, or whether each class is right. (n,) -> (n,)."""
        return 1.0 * (guesses == self.truth.labels) if self.is_classifier else np.abs(guesses - self.truth.ages)


def results_of(scored: Scored, settings: ScoringSettings) -> dict[str, Any]:
    counts: dict[str, Any] = {"scored": len(scored.utterances), "total": scored.total, "skipped": scored.skipped}
    if hits := gender_hits(scored.utterances, scored.female):
        counts["gender_accuracy"] = {group: _share(own, settings.bootstrap_samples) for group, own in hits.items()}
    if scored.is_classifier:
        return counts | _class_results(scored, settings.bootstrap_samples)
    counts["thresholds"] = {str(age): at_threshold(scored, age) for age in settings.at_least}
    by_level = {"utterance": scored, "speaker": _pool_speakers(scored)}
    return counts | {level: _by_group(own, settings) for level, own in by_level.items()}


def usual_groups(scored: Scored, age_bands: tuple[int, ...]) -> Groups:
    """Everyone, each gender and each band of ages, as far as anyone belongs to them."""
    genders = np.array([GENDER_NAMES.get(u.gender or "", "gender unknown") for u in scored.utterances])
    distinct, inverse = np.unique(scored.truth.ages, return_inverse=True)
    bands = np.array([band_of(age, age_bands) for age in distinct])[inverse]
    groups = {"all": np.ones(len(bands), bool)}
    if any(utterance.gender for utterance in scored.utterances):
        groups |= {name: genders == name for name in ("female", "male", "gender unknown")}
    groups |= {f"age {name}": bands == name for name in band_names(age_bands)}
    return {name: rows for name, rows in groups.items() if rows.any()}


def groups_by_label(scored: Scored) -> dict[str, Groups]:
    """For the user's labels, and for the corpus where there are several. A group's key is `LABEL VALUE`."""
    corpora = {utterance.id: utterance.whole_corpus for utterance in scored.utterances}
    labels = ({"corpus": corpora} if len(set(corpora.values())) > 1 else {}) | scored.labels
    groups = {}
    for label, table in labels.items():
        values = np.array([table.get(utterance.id) or UNKNOWN for utterance in scored.utterances])
        groups[label] = {f"{label} {value}": values == value for value in sorted(set(values), key=_natural_order)}
    return groups


def _natural_order(value: str) -> tuple[bool, str]:
    """Site 2 comes before site 10, and the unknown come last."""
    return value == UNKNOWN, re.sub(r"\d+", lambda digits: digits[0].zfill(12), value.casefold()) + value


def _labelled_groups(scored: Scored) -> Groups:
    return {key: rows for groups in groups_by_label(scored).values() for key, rows in groups.items()}


def at_threshold(scored: Scored, age: int) -> dict[str, Any]:
    """How many utterances are on each side, and how many of those the estimate puts on the other."""
    reached, put = scored.truth.ages >= age, scored.predicted >= age
    sides = {"under": ~reached, "under_put_over": ~reached & put, "over": reached, "over_put_under": reached & ~put}
    error = metrics.calibration_error(scored.at_least[age], reached) if age in scored.at_least else None
    return {name: int(rows.sum()) for name, rows in sides.items()} | {"calibration_error": error}


def gender_hits(utterances: list[Utterance], female: dict[str, str]) -> dict[str, dict[Utterance, bool]]:
    """Whether each predicted gender is right, for adults and for children. Anyone without an age counts as an adult."""
    hits: dict[str, dict[Utterance, bool]] = {}
    for utterance in utterances:
        if utterance.gender and utterance.id in female:
            group = "children" if utterance.age and utterance.age < FIRST_ADULT_VOICE else "adults"
            hits.setdefault(group, {})[utterance] = gender_of(float(female[utterance.id])) == utterance.gender
    return dict(sorted(hits.items()))


def _share(hits: dict[Utterance, bool], samples: int) -> metrics.Estimate:
    return metrics.mean_of(np.array(list(hits.values())), Examples(list(hits), {}).speakers, samples)


def _pool_speakers(scored: Scored) -> Scored:
    """The mean prediction of each speaker. One who was recorded at several ages counts once for each."""
    keys = np.column_stack([scored.truth.speakers, scored.truth.ages])
    _, first, group, counts = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
    predicted, constant = (np.bincount(group.ravel(), each) / counts for each in (scored.predicted, scored.constant))
    return Scored([scored.utterances[row] for row in first], predicted, constant, len(first))


def _by_group(scored: Scored, settings: ScoringSettings) -> dict[str, dict[str, Any]]:
    ages, speakers, samples = scored.truth.ages, scored.truth.speakers, settings.bootstrap_samples

    def figures(rows: Array) -> dict[str, Any]:
        errors, constant = (np.abs(each[rows] - ages[rows]) for each in (scored.predicted, scored.constant))
        found: dict[str, Any] = {"count": int(rows.sum()), "speakers": len(set(speakers[rows]))}
        found |= metrics.regression_figures(ages[rows], scored.predicted[rows], speakers[rows], samples)
        found["constant_mae"] = metrics.mean_of(constant, speakers[rows], samples)
        found["constant_rmse"] = float(np.sqrt(np.mean(constant**2)))
        found["gain_over_constant"] = metrics.paired(constant - errors, speakers[rows], samples)
        if scored.intervals is not None:
            low, high = scored.intervals[rows].T
            found["coverage"] = metrics.mean_of((low <= ages[rows]) & (ages[rows] <= high), speakers[rows], samples)
            found["interval_width"] = float(np.mean(high - low))
        return found

    groups = usual_groups(scored, settings.age_bands) | _labelled_groups(scored)
    return {name: figures(rows) for name, rows in groups.items()}


def _class_results(scored: Scored, samples: int) -> dict[str, Any]:
    labels, speakers = scored.truth.labels, scored.truth.speakers
    classes = sorted({*labels.tolist(), *scored.predicted.tolist()})
    confusion = metrics.confusion_matrix(labels, scored.predicted, classes)
    constant = metrics.classification_figures(labels, scored.constant, speakers, samples)

    def figures(rows: Array) -> dict[str, Any]:
        found: dict[str, Any] = {"count": int(rows.sum()), "speakers": len(set(speakers[rows]))}
        for name, guesses in ("accuracy", scored.predicted), ("constant_accuracy", scored.constant):
            found[name] = metrics.mean_of(guesses[rows] == labels[rows], speakers[rows], samples)
        return found

    return {
        "speakers": len(set(speakers)),
        **metrics.classification_figures(labels, scored.predicted, speakers, samples),
        **{f"constant_{name}": figure for name, figure in constant.items()},
        "classes": classes,
        **{name: values.tolist() for name, values in metrics.class_figures(confusion).items()},
        "confusion": confusion.tolist(),
        "groups": {name: figures(rows) for name, rows in _labelled_groups(scored).items()},
    }
