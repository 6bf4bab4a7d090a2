"""The probability that a speaker has reached an age, from the errors on held-out speakers.

One distribution of errors gives the first guess. It cannot know that some ages are rare, as those between a corpus's
children and its adults may be, so a small logistic regression at each age corrects it.
"""

from dataclasses import dataclass, replace

import numpy as np

from speaker_age.hints import Array

QUANTILES, RAREST_ERROR = 25, 0.005
AGES = np.r_[2:22:2, 22:40:3, 40:101:5]  # of the corrections, which are interpolated between them
YEARS = np.arange(1, 112)
PRIOR_SPEAKERS = np.array([0.3, 10, 0.3])  # how firmly each term of a correction is held at 0
NEWTON_STEPS, SUREST = 12, 6  # log odds beyond this are extrapolation, which a correction must not lean on


@dataclass(frozen=True)
class Odds:
    # Errors in units of their scale, at shares whose log odds are evenly spaced from -reach to reach.
    quantiles: tuple[float, ...]
    reach: float
    label_step: float = 1.0  # the labels were in whole years, or 0 if they had decimals
    corrections: tuple[tuple[float, ...], ...] = ()  # for each of AGES, the weights of `_terms`

    def at_least(self, age: float, predicted: Array, scale: Array) -> Array:
        """From estimates (...) and the units of their errors downwards and upwards (..., 2). -> (...)."""
        if not self.corrections:
            return _probability(self.first_guess(np.array([age]), predicted, scale)[..., 0])
        between_years = np.maximum(1 - np.abs(YEARS - np.clip(age, YEARS[0], YEARS[-1])), 0)
        return _probability(self._by_year(predicted, scale) @ between_years)

    def age_at(self, log_odds: float, predicted: Array, scale: Array) -> Array:
        """The age that a speaker has passed with these log odds. (...), (..., 2) -> (...)."""
        curve = self._by_year(predicted, scale)
        passed = ((curve[..., :-1] - log_odds) / np.maximum(-np.diff(curve), 1e-9)).clip(0, 1)
        return YEARS[0] - self.label_step / 2 + passed.sum(axis=-1)

    def of_passing(self, ages: Array, predicted: Array, scale: Array) -> Array:
        """The inverse of `age_at`: the log odds that each speaker is older still. (n,), (n,), (n, 2) -> (n,)."""
        curves, places = self._by_year(predicted, scale), ages + self.label_step / 2
        return np.array([np.interp(place, YEARS, curve) for place, curve in zip(places, curves, strict=True)])

    def _by_year(self, predicted: Array, scale: Array) -> Array:
        """The log odds of having reached each of YEARS. -> (..., years)."""
        odds = self.first_guess(YEARS, predicted, scale)
        if self.corrections:
            weights = np.stack([np.interp(YEARS, AGES, column) for column in zip(*self.corrections, strict=True)], 1)
            odds = odds + (_terms(YEARS, predicted, odds) * weights).sum(axis=-1)
        # Nobody is likelier to have reached a later age than an earlier one.
        return np.minimum.accumulate(odds, axis=-1)

    def first_guess(self, ages: Array, predicted: Array, scale: Array) -> Array:
        """Log odds for each of (ages,). -> (..., ages)."""
        errors, knots = ages - self.label_step / 2 - predicted[..., None], np.array(self.quantiles)
        scores = errors / np.where(errors < 0, scale[..., :1], scale[..., 1:])
        beyond = (scores - scores.clip(knots[0], knots[-1])) * 2 * self.reach / max(np.ptp(knots), 1e-9)
        return -np.interp(scores, knots, np.linspace(-self.reach, self.reach, len(knots))) - beyond


def fit_odds(predicted: Array, ages: Array, scale: Array, weights: Array, centred: bool = False) -> Odds:
    """(n,), (n,), (n, 2), and weights (n,) that sum to the number of speakers.

    If `centred`, a correction changes how fast the odds fall with age, and leaves them about even at the estimate.
    """
    errors, reach = ages - predicted, -_log_odds(max(1 / (weights.sum() + 1), RAREST_ERROR))
    scores, shares = errors / np.where(errors < 0, *scale.T), _probability(np.linspace(-reach, reach, QUANTILES))
    quantiles = np.quantile(scores, shares, weights=weights, method="inverted_cdf")
    odds = Odds(tuple(quantiles.tolist()), reach, float(np.mean(ages % 1 == 0) > 0.5))
    guesses = odds.first_guess(AGES, predicted, scale)
    terms = _terms(AGES, predicted, guesses)
    if centred:
        terms[..., 0] = 0
    corrections = (_correction(guesses[:, n], terms[:, n], ages >= age, weights) for n, age in enumerate(AGES))
    return replace(odds, corrections=tuple(corrections))


def odds_from_ends(below: float, above: float, coverage: float) -> Odds:
    """Where only an interval is known: a logistic distribution on either side of the estimate."""
    return Odds((below, 0, above), _log_odds((1 + coverage) / 2))


def _terms(ages: Array, predicted: Array, guesses: Array) -> Array:
    """(ages,), (...), (..., ages) -> (..., ages, 3)."""
    ratios = np.log(np.maximum(predicted, 1)[..., None] / ages)
    return np.stack([np.ones_like(guesses), guesses.clip(-SUREST, SUREST), ratios], axis=-1)


def _correction(guesses: Array, terms: Array, reached: Array, weights: Array) -> tuple[float, ...]:
    """Logistic regression on top of the guesses, by damped Newton steps. (n,), (n, 3), (n,), (n,)."""
    solution = np.zeros(3)
    for _ in range(NEWTON_STEPS):
        chances = _probability(guesses + terms @ solution)
        gradient = terms.T @ (weights * (chances - reached)) + PRIOR_SPEAKERS * solution
        curvature = (terms.T * weights * chances * (1 - chances)) @ terms + np.diag(PRIOR_SPEAKERS)
        step = np.linalg.solve(curvature, gradient)
        solution -= step / max(np.abs(step).max(), 1)
    return tuple(solution.round(4).tolist())


def _probability(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _log_odds(share: float) -> float:
    return float(np.log(share / (1 - share)))
