"""Combining several systems' predictions under an absolute-error loss."""

import numpy as np

from speaker_age.hints import Array


def fit_stack(predictions: Array, ages: Array) -> Array:
    """Non-negative weights, then a bias, of least absolute error. (n, members), (n,) -> (members + 1,).

    By iteratively reweighted least squares, which unlike a linear programme stays quick for many utterances.
    """
    from scipy.optimize import nnls

    emphasis = np.ones(len(ages))
    for _ in range(50):
        centre, age = emphasis @ predictions / emphasis.sum(), emphasis @ ages / emphasis.sum()
        root = np.sqrt(emphasis)
        weights, _ = nnls((predictions - centre) * root[:, None], (ages - age) * root)
        stack = np.append(weights, age - centre @ weights)
        emphasis = 1 / np.maximum(np.abs(apply_stack(stack, predictions) - ages), 0.05)
    return stack


def apply_stack(stack: Array, predictions: Array) -> Array:
    """(members + 1,), (n, members) -> (n,)."""
    return predictions @ stack[:-1] + stack[-1]
