"""Several kinds of vector in one RBF machine that predicts the median age. docs/accuracy.md has the evidence.

The kernel is exp(-sum_k w_k d_k^2 / (0.7^2 mean d_k^2)), where d_k is the distance between two vectors of kind k.
"""

from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import Backend, Examples, Fit, Outputs, Vectors
from speaker_age.backends.ladder import DOUBT_SHARE, ladder_outputs
from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.models import median
from speaker_age.models.lssvr import Kernel, Machine, solver
from speaker_age.models.projection import Projection, fit_projection
from speaker_age.models.rows import Rows, blocks_of
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

KERNEL = Kernel("rbf", 0.7)
RIDGE = 0.1  # the error is flat from a third of this to three times it, so a search would only fit noise
OWN_WEIGHTS = (0.01, 0.2, 1.0, 5.0, 100.0)  # tried for a user's vectors, beside built-in weights that sum to 1
MAX_SEARCHED = 2000


@dataclass(frozen=True)
class Mixture:
    projections: dict[str, Projection]
    weights: dict[str, float]

    def __call__(self, vectors: Vectors) -> Array:
        """All kinds side by side, each with its weight's share of the squared length. -> (utterances, size)."""
        sizes = [len(projection.mean) for projection in self.projections.values()]
        mixed = np.empty((len(next(iter(vectors.values()))), sum(sizes)), np.float32)
        for (kind, projection), part in zip(self.projections.items(), np.hsplit(mixed, np.cumsum(sizes)), strict=False):
            scale = (self.weights[kind] / sum(self.weights.values())) ** 0.5
            for rows in blocks_of(len(part)):
                np.multiply(projection(vectors[kind][rows]), scale, out=part[rows])
            part[np.isnan(part[:, 0])] = 0  # a missing vector counts as the average one
        return mixed


@dataclass(frozen=True)
class Fusion:
    mixture: Mixture
    machine: Machine
    rungs: Array
    sharpness: float
    doubt_share: float

    def predict(self, vectors: Vectors) -> Outputs:
        return ladder_outputs(self.machine.predict(self.mixture(vectors)), self.rungs, self.sharpness, self.doubt_share)


def stated_weights(settings: Settings) -> dict[str, float | None]:
    """The kinds that --fusion-vectors names, each with the weight that follows its colon, if any."""
    weights: dict[str, float | None] = {}
    for entry in settings.fusion.fusion_vectors:
        kind, colon, text = entry.partition(":")
        weight = float(text) if text.replace(".", "", 1).isdecimal() else None
        if colon and not weight:
            raise UserError(
                f"--fusion-vectors: cannot read '{entry}'. Write KIND, or KIND:WEIGHT with a weight over 0."
            )
        weights[kind] = weight
    return weights


def fit(examples: Examples, settings: Settings) -> Fit:
    projections = {
        kind: fit_projection(vectors, kind not in KINDS or KINDS[kind].mixed_units)
        for kind, vectors in examples.vectors.items()
    }
    mixture, rungs = Mixture(projections, _weights(examples, projections, settings)), median.ladder(examples.ages)
    targets = np.hstack([median.encode(examples.ages, rungs), examples.female])
    shape = len(targets), sum(len(projection.mean) for projection in projections.values())
    mixed = Rows(shape, lambda rows: mixture({kind: vectors[rows] for kind, vectors in examples.vectors.items()}))
    problem = solver(mixed, targets, KERNEL, settings.lssvr.max_exact, seed=settings.random.seed)
    notes = "weights " + ", ".join(f"{kind} {weight:g}" for kind, weight in mixture.weights.items())
    return Fit(Fusion(mixture, problem.fit([RIDGE]), rungs, median.SHARPNESS, DOUBT_SHARE), notes)


def _weights(examples: Examples, projections: dict[str, Projection], settings: Settings) -> dict[str, float]:
    """As stated, else the built-in kind's own, else the best in cross-validation over training speakers.

    Built-in kinds are never searched: i-vectors would win unfairly, since the T-matrix has seen the folds.
    """
    stated = stated_weights(settings)
    weights = {kind: stated.get(kind) or (KINDS[kind].fusion_weight if kind in KINDS else 1.0) for kind in projections}
    for kind in (kind for kind in weights if kind not in KINDS and not stated.get(kind)):
        errors = [
            _error(Mixture(projections, weights | {kind: w}), examples, settings.random.seed) for w in OWN_WEIGHTS
        ]
        weights[kind] = OWN_WEIGHTS[np.argmin(errors)]
    return weights


def _error(mixture: Mixture, examples: Examples, seed: int) -> float:
    sample = examples.at_most(MAX_SEARCHED, seed)
    rungs, folds = median.ladder(sample.ages), sample.tuning_folds(seed)
    if folds is None:
        return 0
    problem = solver(mixture(sample.vectors), median.encode(sample.ages, rungs), KERNEL, MAX_SEARCHED, folds)
    return float(np.abs(median.decode(problem.held_out([RIDGE]), rungs) - sample.ages).mean())


FUSION = Backend(fit, Fusion, settings=("fusion", "max_exact", "random"), fuses=True, gives_gender=True, streams=True)
