"""Errors and accuracies, with 95% intervals from a bootstrap over speakers.

A speaker's utterances share most of their error, so resampling utterances would give intervals several times too
narrow. Every figure here is a function of sums, and one product resamples those sums by speaker. The draws depend
only on the speakers, so two systems scored on the same utterances are resampled alike: their difference is paired.
"""

from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array


@dataclass(frozen=True)
class Estimate:
    """None where a figure is undefined, as a constant's correlation or a single speaker's interval is."""

    value: float | None
    low: float | None
    high: float | None

    def text(self, digits: int = 2, scale: float = 1) -> str:
        if self.value is None:
            return "n/a"
        value = f"{self.value * scale:.{digits}f}"
        if self.low is None or self.high is None:
            return value
        return f"{value} [{self.low * scale:.{digits}f}, {self.high * scale:.{digits}f}]"


def resampled_sums(terms: Array, speakers: Array, samples: int) -> Array:
    """Column sums of (n, terms): row 0 over the data, the others over resampled speakers. -> (1 + samples, terms)."""
    _, speakers = np.unique(speakers, return_inverse=True)
    count = speakers.max() + 1
    by_speaker = np.column_stack([np.bincount(speakers, column, count) for column in terms.T])
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), samples if count > 1 else 0)
    return np.vstack([by_speaker.sum(axis=0), draws @ by_speaker])


def estimate(figures: Array) -> Estimate:
    """A figure for each row of `resampled_sums` -> its value and percentile interval."""
    draws = figures[1:][np.isfinite(figures[1:])]
    if not np.isfinite(figures[0]):
        return Estimate(None, None, None)
    low, high = np.percentile(draws, [2.5, 97.5]).tolist() if len(draws) else (None, None)
    return Estimate(float(figures[0]), low, high)


def mean_of(values: Array, speakers: Array, samples: int) -> Estimate:
    """Of a difference between two systems' absolute errors, this is their paired comparison. All (n,)."""
    total, count = resampled_sums(np.column_stack([values, np.ones(len(values))]), speakers, samples).T
    return estimate(total / count)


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
