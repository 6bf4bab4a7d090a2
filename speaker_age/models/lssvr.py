"""Least-squares support vector regression with a bias (Suykens), exact or of fixed size.

It minimises sum (y - f(x))^2 + ridge |f|^2 over f(x) = sum_i w_i k(x, s_i) + b. The exact solution has every
training vector as a support vector s_i; the fixed-size (Nystroem) one has a random part of them, and its time
grows only in proportion to the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.lapack import solve_definite
from speaker_age.models.rows import Rows
from speaker_age.threads import parallel

ROWS_PER_BLOCK = 2048
# With a ridge of this share of the kernel's largest value, float32 can compare settings, and takes half the time.
SINGLE_PRECISION_RIDGE = 5e-4


@dataclass(frozen=True)
class Kernel:
    """The three of Osman's Table 2 that apply to vectors. They expect vectors of about unit length."""

    name: str
    width: float = 1.0  # sigma, for rbf
    degree: int = 2  # for polynomial

    def __call__(self, one: Array, other: Array, other_squares: Array | None = None) -> Array:
        """(n, dims), (m, dims) -> (n, m) in float64."""
        products = (one @ other.T).astype(np.float64)
        if self.name == "linear":
            return products
        if self.name == "polynomial":
            return (1 + products) ** self.degree
        products -= 0.5 * np.vecdot(one, one)[:, None]
        products -= 0.5 * (np.vecdot(other, other) if other_squares is None else other_squares)
        products /= self.width**2
        return np.exp(products, out=products)

    def __str__(self) -> str:
        return {"polynomial": f"polynomial of degree {self.degree}", "rbf": f"rbf of width {self.width:g}"}.get(
            self.name, self.name
        )


@dataclass(frozen=True)
class Machine:
    kernel: Kernel
    support: Array  # (support vectors, dims)
    squares: Array  # (support vectors,): their squared lengths
    weights: Array  # (support vectors, outputs)
    bias: Array  # (outputs,)

    def predict(self, vectors: Array) -> Array:
        """(n, dims) -> (n, outputs)."""
        blocks = [vectors[start : start + ROWS_PER_BLOCK] for start in range(0, len(vectors), ROWS_PER_BLOCK)]
        sums = parallel(lambda block: self.kernel(block, self.support, self.squares) @ self.weights, blocks)
        return np.vstack(sums) + self.bias


def solver(
    vectors: Array | Rows, targets: Array, kernel: Kernel, max_exact: int, folds: Array | None = None, seed: int = 0
) -> Exact | FixedSize:
    """Vectors (n, dims); targets (n, outputs); `folds` (n,) numbers each vector's fold for `held_out`."""
    folds = np.zeros(len(vectors), int) if folds is None else folds
    if len(vectors) <= max_exact:
        return Exact(vectors[:], targets, kernel, folds)
    return FixedSize(vectors, targets, kernel, folds, max_exact, seed)


class Exact:
    def __init__(self, vectors: Array, targets: Array, kernel: Kernel, folds: Array) -> None:
        self.vectors, self.targets, self.kernel, self.folds = vectors, targets, kernel, folds
        self.gram = kernel(vectors, vectors)

    def fit(self, ridges: Sequence[float]) -> Machine:
        """One machine whose outputs are those for each ridge in turn."""
        return _machine(self.kernel, self.vectors, *self._solve(self.gram, self.targets, ridges))

    def held_out(self, ridges: Sequence[float]) -> Array:
        """Each vector's prediction by the machines trained without its fold. -> (n, ridges * outputs)."""
        predictions = np.empty((len(self.folds), len(ridges) * self.targets.shape[1]))
        is_stable = min(ridges) >= SINGLE_PRECISION_RIDGE * self.gram.diagonal().max()
        gram = self.gram.astype(np.float32) if is_stable else self.gram
        for fold in np.unique(self.folds):
            out, kept = self.folds == fold, self.folds != fold
            columns = gram.compress(kept, axis=1)
            weights, bias = self._solve(columns[kept], self.targets[kept], ridges)
            predictions[out] = columns[out] @ weights + bias
        return predictions

    @staticmethod
    def _solve(gram: Array, targets: Array, ridges: Sequence[float]) -> tuple[Array, Array]:
        """[0 1'; 1 K + ridge I] [b; w] = [0; y], by eliminating b, which leaves a positive definite system."""

        def solve(ridge: float) -> Array:
            system = gram.copy()
            system.flat[:: len(system) + 1] += ridge
            for_ones, for_targets = np.hsplit(solve_definite(system, np.insert(targets, 0, 1, axis=1)), [1])
            bias = for_targets.sum(axis=0) / for_ones.sum()
            return np.vstack([for_targets - for_ones * bias, bias])

        solutions = np.hstack(parallel(solve, ridges))
        return solutions[:-1], solutions[-1]


class FixedSize:
    """The same methods on `size` support vectors. Each fold's normal equations are gathered once, and they add."""

    def __init__(
        self, vectors: Array | Rows, targets: Array, kernel: Kernel, folds: Array, size: int, seed: int
    ) -> None:
        self.vectors, self.kernel, self.folds = vectors, kernel, folds
        chosen = np.sort(np.random.default_rng(seed).choice(len(vectors), size, replace=False))
        self.support = vectors[chosen]
        gram = kernel(self.support, self.support)
        # The last unknown is the bias, which is not penalised. The small diagonal outweighs float32's rounding.
        self.penalty = np.pad(gram, (0, 1))
        self.penalty[range(size), range(size)] += 1e-4
        self.left = {fold: np.zeros((size + 1, size + 1)) for fold in np.unique(folds)}
        self.right = {fold: np.zeros((size + 1, targets.shape[1])) for fold in self.left}
        squares = np.vecdot(self.support, self.support)

        def equations(rows: Array) -> tuple[Array, Array]:
            design, known = np.ones((len(rows), size + 1)), np.isin(rows, chosen)
            design[known, :-1] = gram[np.searchsorted(chosen, rows[known])]
            design[~known, :-1] = kernel(vectors[rows[~known]], self.support, squares)
            return design.T @ design, design.T @ targets[rows]

        for fold in self.left:
            rows = np.flatnonzero(folds == fold)
            # Two blocks at a time: each needs a matrix of its own until it has been added.
            for pair in np.array_split(rows, -(-len(rows) // (4 * ROWS_PER_BLOCK))):
                for left, right in parallel(equations, np.array_split(pair, 2)):
                    self.left[fold] += left
                    self.right[fold] += right

    def fit(self, ridges: Sequence[float], without: int | None = None) -> Machine:
        folds = [fold for fold in self.left if fold != without]
        left, right = (reduce(np.add, [parts[fold] for fold in folds]) for parts in (self.left, self.right))

        def solve(ridge: float) -> Array:
            system = ridge * self.penalty
            system += left
            system.flat[:: len(system) + 1] += 1e-13 * np.trace(left)  # support vectors may repeat
            return solve_definite(system, right)

        solutions = np.hstack(parallel(solve, ridges))
        return _machine(self.kernel, self.support, solutions[:-1], solutions[-1])

    def held_out(self, ridges: Sequence[float]) -> Array:
        parts = [
            self.fit(ridges, without=fold).predict(self.vectors[np.flatnonzero(self.folds == fold)])
            for fold in self.left
        ]
        return np.vstack(parts)[np.argsort(np.argsort(self.folds, kind="stable"))]


def _machine(kernel: Kernel, support: Array, weights: Array, bias: Array) -> Machine:
    if kernel.name == "linear":  # the support vectors fold into one direction for each output
        support, weights = (weights.T @ support).astype(support.dtype), np.eye(weights.shape[1])
    return Machine(kernel, support, np.vecdot(support, support), weights, bias)
