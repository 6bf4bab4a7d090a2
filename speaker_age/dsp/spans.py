"""Stretches of time, as arrays (n, 2) of starts and ends."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from speaker_age.hints import Array


def spans_where(marked: Array, edges: Array) -> Array:
    """The runs of marked steps, where step k lies between edges k and k + 1. (n,) of bool, (n + 1,) -> (runs, 2)."""
    return edges[np.flatnonzero(np.diff(marked, prepend=False, append=False))].reshape(-1, 2)


def intersection(one: Array, other: Array) -> Array:
    edges = np.unique(np.r_[one, other])
    return spans_where(_covered(one, edges) & _covered(other, edges), edges)


def without_overlaps(owners: Sequence[Array]) -> list[Array]:
    """For each owner, the stretches that no other has. Its own may overlap, and come in any order."""
    edges = np.unique(np.concatenate(owners))
    crowd = sum(_covered(spans, edges).astype(int) for spans in owners)
    return [spans_where(_covered(spans, edges) & (crowd == 1), edges) for spans in owners]


def _covered(spans: Array, edges: Array) -> Array:
    """Whether each step between ascending `edges` lies in a span. -> (edges - 1,) of bool."""
    begun, ended = (np.searchsorted(np.sort(times), edges[:-1], "right") for times in spans.T)
    return begun > ended


def runs(numbers: Array) -> list[tuple[int, int]]:
    """Ascending integers as ranges: [1, 2, 3, 7] -> [(1, 4), (7, 8)]."""
    if not len(numbers):
        return []
    ends = (numbers[1:] - numbers[:-1] > 1).nonzero()[0].tolist()
    return [(int(numbers[before + 1]), int(numbers[end]) + 1) for before, end in pairwise([-1, *ends, -1])]
