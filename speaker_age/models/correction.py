"""Learning what a model gets wrong on a few new speakers: an offset, a stretch, and a linear function of the vector.

It is Bayesian linear regression on the errors, so with few speakers it changes little, and with many it learns freely.
"""

from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array

# How far each term is expected to be from 0, before any speaker is seen.
OFFSET_YEARS, STRETCH = 2.0, 0.15
EXPLAINED = (0.03, 0.25, 0.5, 0.75)  # shares of the errors' variance that the vectors may explain
LEAST_VARIANCE = 0.1  # of the vectors, so that a few speakers who sound alike do not make every difference large
USUAL_ERROR, USUAL_ERROR_SPEAKERS = 7.0, 3  # years; it counts as much as this many speakers
HUBER, ROUNDS = 0.7, 2  # errors beyond this many deviations count less and less, as suits an absolute error
REACH = 1.5  # a correction fades out by this factor of age beyond the speakers that it was learnt from


@dataclass(frozen=True)
class Correction:
    offset: float
    stretch: float
    weights: Array  # (dims,)
    lowest: float  # of the estimates for the speakers that it was learnt from
    highest: float

    def __call__(self, estimates: Array, vectors: Array) -> Array:
        """(n,), (n, dims) -> the corrected estimates (n,). What was learnt from the old must not age a child."""
        beyond = np.abs(np.log(estimates / estimates.clip(self.lowest, self.highest)))
        trust = np.maximum(1 - beyond / np.log(REACH), 0)
        return estimates + trust * (self.offset + self.stretch * estimates + vectors @ self.weights)


def fit_correction(estimates: Array, vectors: Array, ages: Array) -> Correction:
    """A row for each speaker: (n,), (n, dims) with a length of about 1, (n,)."""
    errors, centre, usual = ages - estimates, vectors.mean(axis=0), estimates.mean()
    spread = 1.25 * np.abs(errors - np.median(errors)).mean()  # a Gaussian's deviation, from its mean absolute one
    variance = np.average([spread**2, USUAL_ERROR**2], weights=[len(ages), USUAL_ERROR_SPEAKERS])
    trend = OFFSET_YEARS**2 + STRETCH**2 * np.outer(estimates - usual, estimates - usual)
    products = (vectors - centre) @ (vectors - centre).T
    # The variance of the errors is shared out between the vectors and noise in several ways, and the data weighs them.
    shares = np.array(EXPLAINED)
    strengths = shares * variance / max(products.diagonal().mean(), LEAST_VARIANCE)
    fits = [
        _robust_fit(trend + a * products, errors, (1 - b) * variance) for a, b in zip(strengths, shares, strict=True)
    ]
    duals, evidence = map(np.array, zip(*fits, strict=True))
    chances = np.exp(evidence - np.logaddexp.reduce(evidence))
    weights = (vectors - centre).T @ (chances * strengths @ duals)
    stretch = STRETCH**2 * (estimates - usual) @ (chances @ duals)
    offset = OFFSET_YEARS**2 * (chances @ duals).sum() - stretch * usual - centre @ weights
    return Correction(
        float(offset), float(stretch), weights.astype(np.float32), float(estimates.min()), float(estimates.max())
    )


def _robust_fit(covariance: Array, errors: Array, variance: float) -> tuple[Array, float]:
    """A Gaussian process's dual weights (n,) under Huber's loss, and the log likelihood of the errors under it."""
    system = covariance + variance * np.eye(len(errors))
    dual = np.linalg.solve(system, errors)
    evidence = -0.5 * (len(errors) * np.log(errors @ dual + 1e-9) + np.linalg.slogdet(system)[1])
    for _ in range(ROUNDS):
        noise = np.maximum(np.abs(errors - covariance @ dual), HUBER * variance**0.5) * variance**0.5
        dual = np.linalg.solve(covariance + np.diag(noise), errors)
    return dual, evidence
