"""Weighted linear ridge regression. Unlike a kernel machine, its solution holds no training vector."""

from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.lapack import solve_definite
from speaker_age.models.projection import Projection, fit_projection


@dataclass(frozen=True)
class Linear:
    projection: Projection
    weights: Array  # (dims, outputs)
    offsets: Array  # (outputs,)

    def __call__(self, vectors: Array) -> Array:
        """(n, dims) -> (n, outputs)."""
        return self.projection(vectors) @ self.weights + self.offsets


def fit_linear(vectors: Array, targets: Array, weights: Array, ridge: float, standardise: bool) -> Linear:
    """Minimises sum_i weights_i |targets_i - x_i W - b|^2 + ridge |W|^2, where the x_i have about length 1.

    (n, dims), (n, outputs), (n,).
    """
    projection, shares = fit_projection(vectors, standardise), weights / weights.sum()
    rows, roots = projection(vectors), np.sqrt(weights)[:, None]
    centre, usual = shares.astype(np.float32) @ rows, shares @ targets
    rows -= centre
    rows *= roots
    solution = solve_ridge(rows, (targets - usual) * roots, ridge)
    return Linear(projection, solution, usual - centre @ solution)


def solve_ridge(rows: Array, targets: Array, ridge: float) -> Array:
    """The W that minimises |targets - rows W|^2 + ridge |W|^2. (n, dims), (n, outputs) -> (dims, outputs)."""
    over_examples = len(rows) <= rows.shape[1]  # of the two equivalent systems, the smaller one is solved
    system = (rows @ rows.T if over_examples else rows.T @ rows).astype(np.float64)
    system.flat[:: len(system) + 1] += ridge
    solution = solve_definite(system, targets if over_examples else rows.T @ targets.astype(rows.dtype))
    return rows.T @ solution.astype(rows.dtype) if over_examples else solution.astype(rows.dtype)
