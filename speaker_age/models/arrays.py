"""The thin layer under the i-vector mathematics: NumPy on the CPU here, torch on any device in torch_arrays.py.

Code above it uses only what the two libraries spell alike (`@`, slices, `.sum(axis)`, functions of `lib`)
and the methods of `Arrays`. A *packed* symmetric matrix is one triangle in LAPACK's rectangular full packed
order: half the memory and half the work in a product, and LAPACK solves with it without unpacking.
"""

import ctypes
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.lapack import addresses, corner, integer, require_success, routine

Tensor = Any  # an array of whichever library is in use, in float32

PANEL = 64


@cache
def packed_order(size: int) -> tuple[Array, Array]:
    """The row and the column of each packed entry. -> two of (size (size + 1) / 2,)."""
    from scipy.linalg import lapack

    square = np.arange(size * size, dtype=float).reshape(size, size, order="F")
    positions, _ = lapack.dtrttf(square, transr="N", uplo="L")
    return np.divmod(positions.astype(np.intp), size)


@cache
def packed_positions(size: int) -> Array:
    """Where each entry of a symmetric matrix lies in its packed form. -> (size, size)."""
    rows, columns = packed_order(size)
    positions = np.empty((size, size), np.intp)
    positions[rows, columns] = positions[columns, rows] = np.arange(len(rows))
    return positions


class Arrays:
    """NumPy, with block sizes that suit a CPU's caches."""

    lib: Any = np
    frames_per_block = 1024
    matrices_per_block = 256

    def put(self, array: Array) -> Tensor:
        return np.asarray(array, np.float32)

    def get(self, tensor: Tensor) -> Array:
        return tensor

    def keep(self, key: Hashable, load: Callable[[], Array]) -> Tensor:
        """Data that every pass needs. A device holds on to what it has room for; the CPU streams."""
        return self.put(load())

    def empty(self, *shape: int) -> Tensor:
        return np.empty(shape, np.float32)

    def exponentiate(self, scores: Tensor, floor: float) -> tuple[Tensor, Tensor]:
        """As softmax.py says. (rows, columns) -> (columns,) twice."""
        # It brings in numba, which the general model need not wait for.
        from speaker_age.models.softmax import exponentiate

        return exponentiate(scores, floor)

    def pack(self, matrices: Tensor) -> Tensor:
        """(count, size, size) -> (count, packed)."""
        size = matrices.shape[-1]
        rows, columns = packed_order(size)
        return matrices.reshape(len(matrices), -1).take(rows * size + columns, axis=1)

    def solve(self, packed: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Solve positive definite systems, each for several rows; `packed` is used up.

        (count, packed), (count, rows, size) -> solutions (count, rows, size), log determinants (count,).
        """
        solutions = np.array(right, np.float32, order="C")
        _, rows, size = solutions.shape
        n, info = integer(size), integer(0)
        for matrix, solution in zip(addresses(packed, np.float32), addresses(solutions, np.float32), strict=True):
            routine("spftrf")(b"N", b"L", n, matrix, info)
            require_success(info)
            routine("spftrs")(b"N", b"L", n, integer(rows), matrix, solution, n, info)
        return solutions, 2 * np.log(packed[:, packed_positions(size).diagonal()]).sum(axis=1)

    def gaussian_moments(self, precisions: Tensor, linear: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gaussians from their natural parameters; `precisions` is used up.

        (count, packed), (count, size) -> means (count, size), E[w w'] (count, packed), log |precision| (count,).
        """
        linear, size = np.ascontiguousarray(linear), linear.shape[1]
        means, diagonals, identity = np.zeros_like(linear), np.empty_like(linear), np.eye(size, dtype=np.float32)
        scratch = self.empty(2, size, size)
        factor, inverse = addresses(scratch, np.float32)
        n, unit, info, one = integer(size), integer(1), integer(0), ctypes.pointer(ctypes.c_float(1))
        # Solving against the identity, a few columns at a time and only below the diagonal, inverts a triangle
        # three times as fast as LAPACK's own routine does at these sizes.
        panels = [
            (
                integer(size - k),
                integer(min(PANEL, size - k)),
                one,
                corner(factor, k, size),
                n,
                corner(inverse, k, size),
                n,
            )
            for k in range(0, size, PANEL)
        ]
        rows = zip(*(addresses(batch, np.float32) for batch in (precisions, linear, means)), diagonals, strict=True)
        for packed, right, mean, diagonal in rows:
            routine("stfttr")(b"N", b"L", n, packed, factor, n, info)
            routine("spotrf")(b"L", n, factor, n, info)
            require_success(info)
            diagonal[:], scratch[1] = scratch[0].diagonal(), identity
            for panel in panels:
                routine("strsm")(b"L", b"L", b"N", b"N", *panel)
            routine("slauum")(b"L", n, inverse, n, info)  # now the covariance
            routine("ssymv")(b"L", n, one, inverse, n, right, unit, one, mean, unit)
            routine("ssyr")(b"L", n, one, mean, unit, inverse, n)  # adds mean mean'
            routine("strttf")(b"N", b"L", n, inverse, n, packed, info)
        return means, precisions, 2 * np.log(diagonals).sum(axis=1)


CPU = Arrays()
