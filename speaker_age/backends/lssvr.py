"""Least-squares SVR, with every setting left on `auto` chosen by cross-validation over whole training speakers."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from speaker_age.backends.base import AGE, Backend, Examples, Fit, Outputs, Vectors, joined
from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.models.lssvr import Kernel, Machine, solver
from speaker_age.models.projection import Projection, fit_projection
from speaker_age.settings import LssvrSettings, Settings
from speaker_age.threads import parallel
from speaker_age.vectors import KINDS

RIDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
COARSE_RIDGES = (0.01, 0.1, 1.0, 10.0)
WIDTHS = (1.0, 0.6, 2.0)
MAX_SEARCHED = 2000  # vectors on which kernels and projections are compared; the ridge is then chosen on all
MAX_WCCN_DIMS = 2048


@dataclass(frozen=True)
class Lssvr:
    projection: Projection
    machine: Machine

    def predict(self, vectors: Vectors) -> Outputs:
        return {AGE: self.machine.predict(self.projection(joined(vectors)))[:, 0]}


@dataclass(frozen=True)
class Choice:
    kernel: Kernel
    wccn: bool
    length_norm: bool

    def projection(self, examples: Examples) -> Projection:
        speakers = examples.speakers if self.wccn else None
        return fit_projection(joined(examples.vectors), examples.mixed_units, speakers, self.length_norm)

    def __str__(self) -> str:
        used = {f"kernel {self.kernel}": True, "WCCN": self.wccn, "length normalisation": self.length_norm}
        return ", ".join(name for name in used if used[name])


def fit(examples: Examples, settings: Settings) -> Fit:
    own, seed = settings.lssvr, settings.random.seed
    choice = _search(_search_sample(examples, seed), own, seed)
    projection, folds = choice.projection(examples), examples.tuning_folds(seed)
    problem = solver(
        projection(joined(examples.vectors)), examples.ages[:, None], choice.kernel, own.max_exact, folds, seed
    )
    ridge = own.ridge or 1.0
    if own.ridge is None and folds is not None:
        ridge = RIDGES[_errors(problem.held_out(RIDGES), examples).argmin()]
    form = f", {own.max_exact} support vectors" if len(examples.utterances) > own.max_exact else ""
    return Fit(Lssvr(projection, problem.fit([ridge])), f"{choice}, ridge {ridge:g}{form}")


def _search_sample(examples: Examples, seed: int) -> Examples:
    """Few enough speakers that each keeps several utterances, without which WCCN could not be judged."""
    speakers = examples.speakers
    count = max(MAX_SEARCHED // 4, MAX_SEARCHED * (speakers.max() + 1) // len(speakers) + 1)
    chosen = np.random.default_rng(seed).permutation(speakers.max() + 1)[speakers] < count
    return (examples if chosen.all() else examples.subset(chosen)).at_most(MAX_SEARCHED, seed)


def _search(examples: Examples, settings: LssvrSettings, seed: int) -> Choice:
    """The best projection under the first kernel, then the best kernel under that projection."""
    vectors, folds = joined(examples.vectors), examples.tuning_folds(seed)

    errors: dict[Choice, float] = {}

    def error(choice: Choice) -> float:
        projected = choice.projection(examples)(vectors)
        problem = solver(projected, examples.ages[:, None], choice.kernel, len(vectors), folds)
        return _errors(problem.held_out([settings.ridge] if settings.ridge else COARSE_RIDGES), examples).min()

    def best(choices: list[Choice]) -> Choice:
        if len(choices) == 1 or folds is None:
            return choices[0]
        untried = [choice for choice in choices if choice not in errors]
        errors.update(zip(untried, parallel(error, untried), strict=True))
        return min(choices, key=errors.__getitem__)

    if settings.wccn and vectors.shape[1] > MAX_WCCN_DIMS:
        raise UserError(f"WCCN takes up to {MAX_WCCN_DIMS} dimensions, not {vectors.shape[1]}. Use --wccn=auto.")
    wccns = [False, True] if vectors.shape[1] <= MAX_WCCN_DIMS else [False]
    wccns = wccns if settings.wccn is None else [settings.wccn]
    # No fold here can show that new speakers' vectors are shorter, since all of these were in the training data.
    shorter = any(kind in KINDS and KINDS[kind].shorter_when_new for kind in examples.vectors)
    norms = [True] if shorter else [True, False]
    norms = norms if settings.length_norm is None else [settings.length_norm]
    kernels = _kernels(settings)
    first = best([Choice(kernels[0], wccn, norm) for wccn, norm in product(wccns, norms)])
    return best([replace(first, kernel=kernel) for kernel in kernels])


def _kernels(settings: LssvrSettings) -> list[Kernel]:
    kernels = [Kernel("rbf", width) for width in ([settings.kernel_width] if settings.kernel_width else WIDTHS)]
    kernels += [Kernel("linear"), Kernel("polynomial", degree=settings.polynomial_degree)]
    return [kernel for kernel in kernels if settings.kernel in ("auto", kernel.name)]


def _errors(predictions: Array, examples: Examples) -> Array:
    """The mean absolute error of each column. (utterances, ridges) -> (ridges,)."""
    return np.abs(predictions - examples.ages[:, None]).mean(axis=0)


LSSVR = Backend(fit, Lssvr, settings=("lssvr", "gender", "random"))
