"""Errors and accuracies, with 95% intervals from a bootstrap over speakers.

A speaker's utterances share most of their error, so resampling utterances would give intervals several times too
narrow. Every figure here is a function of sums, and one product resamples those sums by speaker.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from speaker_age.hints import Array

LEVEL = 0.05  # the share of intervals that may miss
FEWEST_SPEAKERS = 5  # resampling fewer gives a "95%" interval that misses a fifth of the time or more
# A draw's least standard error, as a share of the data's. Among five speakers, a draw often holds only some who nearly
# agree, and would stretch the interval over centuries.
LEAST_ERROR = 0.25


@dataclass(frozen=True)
class Estimate:
    """None where a figure is undefined, as a constant's correlation or a single speaker's interval is."""

    value: float | None
    low: float | None
    high: float | None

    def scaled(self, factor: float) -> Estimate:
        return Estimate(*(None if each is None else each * factor for each in (self.value, self.low, self.high)))

    def text(self, digits: int = 2, scale: float = 1) -> str:
        if self.value is None:
            return "n/a"
        value = f"{self.value * scale:.{digits}f}"
        if self.low is None or self.high is None:
            return value
        return f"{value} [{self.low * scale:.{digits}f}, {self.high * scale:.{digits}f}]"


@dataclass(frozen=True)
class Difference(Estimate):
    p: float | None  # two-sided, against a difference of 0


def resampled_sums(terms: Array, speakers: Array, samples: int) -> Array:
    """Column sums of (n, terms): row 0 over the data, the others over resampled speakers. -> (1 + samples, terms)."""
    return _resampled(_by_speaker(terms, speakers), samples)


def _resampled(by_speaker: Array, samples: int) -> Array:
    """(speakers, terms) -> (1 + samples, terms). It avoids BLAS, whose threads stall when a core is busy."""
    return np.einsum("ds,ts->dt", _draws(len(by_speaker), samples), by_speaker.T.copy())


def _by_speaker(terms: Array, speakers: Array) -> Array:
    """(n, terms), (n,) -> each speaker's sums (speakers, terms)."""
    _, numbers = np.unique(speakers, return_inverse=True)
    return np.column_stack([np.bincount(numbers, column) for column in terms.T])


@lru_cache(maxsize=8)  # drawing costs far more than the sums, and a group's figures all use the same draws
def _draws(count: int, samples: int) -> Array:
    """How often each speaker counts: once in row 0, and as drawn in the others. -> (1 + samples, count)."""
    size = samples if count >= FEWEST_SPEAKERS else 0
    return np.vstack([np.ones(count), np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), size)])


def estimate(figures: Array) -> Estimate:
    """A figure for each row of `resampled_sums` -> its value and percentile interval."""
    draws = figures[1:][np.isfinite(figures[1:])]
    if not np.isfinite(figures[0]):
        return Estimate(None, None, None)
    low, high = np.percentile(draws, [2.5, 97.5]).tolist() if len(draws) else (None, None)
    return Estimate(float(figures[0]), low, high)


def mean_of(values: Array, speakers: Array, samples: int) -> Estimate:
    """All (n,)."""
    total, count = resampled_sums(np.column_stack([values, np.ones(len(values))]), speakers, samples).T
    return estimate(total / count)


def paired(differences: Array, speakers: Array, samples: int) -> Difference:
    """The mean difference between two systems' errors on the same utterances, and its test. All (n,).

    This is the symmetric bootstrap-t: each draw is divided by its own standard error. With ten speakers, plain
    percentiles would call one chance difference in ten significant. The interval excludes 0 when p is at most LEVEL.
    """
    mean = float(differences.mean())
    sums, counts = _by_speaker(np.column_stack([differences - mean, np.ones(len(differences))]), speakers).T
    if len(sums) < FEWEST_SPEAKERS:
        return Difference(mean, None, None, None)
    terms = np.column_stack([sums, counts, sums**2, sums * counts, counts**2])
    total, count, ss, sc, cc = _resampled(terms, samples).T
    shift = total / count
    error = np.sqrt(np.maximum(ss - 2 * shift * sc + shift**2 * cc, 0)) / count
    # A draw of speakers who all agree has no standard error, and borrows that of the data.
    share = np.divide(error[1:], error[0], np.ones(samples), where=error[1:] > 1e-6 * error[0])
    distances = np.abs(shift[1:]) / np.maximum(share, LEAST_ERROR)
    reach = float(np.sort(distances)[-int(LEVEL * (samples + 1))])
    return Difference(mean, mean - reach, mean + reach, float(1 + np.sum(distances >= abs(mean))) / (samples + 1))


def holm(p_values: Array) -> Array:
    """Holm's correction: judged by these, the chance of any false finding stays at the level. (n,) -> (n,)."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def regression_figures(ages: Array, predicted: Array, speakers: Array, samples: int) -> dict[str, Estimate]:
    """MAE, RMSE and Pearson's correlation. All (n,)."""
    x, y, errors = ages - ages.mean(), predicted - predicted.mean(), predicted - ages
    terms = np.column_stack([np.ones(len(x)), np.abs(errors), errors**2, x, y, x * x, y * y, x * y])
    sums = resampled_sums(terms, speakers, samples)
    absolute, squared, mean_x, mean_y, xx, yy, xy = (sums[:, 1:] / sums[:, :1]).T
    variance_x, variance_y = xx - mean_x**2, yy - mean_y**2
    spread = np.sqrt(np.where(np.minimum(variance_x, variance_y) > 1e-9, variance_x * variance_y, np.nan))
    pearson = (xy - mean_x * mean_y) / spread
    return {"mae": estimate(absolute), "rmse": estimate(np.sqrt(squared)), "pearson": estimate(pearson)}


def calibration_error(chances: Array, happened: Array, bins: int = 10) -> float:
    """The expected calibration error: how far probabilities are from how often things happen, in equal bins. (n,)."""
    sums = np.bincount(np.minimum((chances * bins).astype(int), bins - 1), chances - happened)
    return float(np.abs(sums).sum() / len(chances))


def confusion_matrix(labels: Array, predicted: Array, classes: list[str]) -> Array:
    """Counts, with the true class in rows. (n,), (n,) -> (classes, classes)."""
    names = np.array(classes)
    return (labels[:, None] == names).T.astype(int) @ (predicted[:, None] == names)


def class_figures(confusion: Array) -> dict[str, Array]:
    """Each class's precision, recall and F-score; 0 where nothing was predicted or present. -> (classes,) each."""
    hits, predicted, present = np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)
    return {
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(present, 1),
        "f_score": 2 * hits / np.maximum(predicted + present, 1),
    }


def classification_figures(labels: Array, predicted: Array, speakers: Array, samples: int) -> dict[str, Estimate]:
    """Accuracy, and the unweighted average recall over the classes that are present. All (n,)."""
    members = labels[:, None] == np.unique(labels)
    terms = np.hstack([members & (labels == predicted)[:, None], members]).astype(float)
    hits, counts = np.hsplit(resampled_sums(terms, speakers, samples), 2)
    recall = (hits / np.maximum(counts, 1)).sum(axis=1) / (counts > 0).sum(axis=1)
    return {"accuracy": estimate(hits.sum(axis=1) / counts.sum(axis=1)), "uar": estimate(recall)}
