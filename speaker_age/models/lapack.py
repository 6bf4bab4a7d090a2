"""SciPy's LAPACK through ctypes, which lets other threads run meanwhile.

The wrappers in scipy.linalg.lapack and scipy.linalg.blas hold the interpreter's lock in Cholesky's factorisation and
in triangular solves, which would leave all but one core idle.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from speaker_age.hints import Array

BLAS_ROUTINES = {"ssymv", "ssyr", "strsm"}


@cache
def routine(name: str) -> Callable[..., None]:
    """A routine of LAPACK or BLAS, from SciPy's Cython interface. As in Fortran, every argument is an address."""
    from scipy import LowLevelCallable
    from scipy.linalg import cython_blas, cython_lapack  # slow to import, and many programs solve nothing

    exported = LowLevelCallable.from_cython(cython_blas if name in BLAS_ROUTINES else cython_lapack, name)
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address_in = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return ctypes.CFUNCTYPE(None)(address_in(exported.function, exported.signature.encode()))


def integer(value: int) -> Any:
    return ctypes.pointer(ctypes.c_int(value))


def addresses(batch: Array, dtype: type) -> list[ctypes.c_void_p]:
    """Of batch[0], batch[1] and so on. The caller must keep `batch` alive."""
    if batch.dtype != dtype or not batch.flags.c_contiguous:
        raise TypeError(f"LAPACK needs contiguous {dtype.__name__} here")
    first = batch.ctypes.data
    return [ctypes.c_void_p(first + index * batch[0].nbytes) for index in range(len(batch))]


def corner(matrix: ctypes.c_void_p, index: int, size: int) -> ctypes.c_void_p:
    """The address of the entry (index, index) in a square float32 matrix."""
    return ctypes.c_void_p((matrix.value or 0) + 4 * index * (size + 1))


def require_success(info: Any) -> None:
    if info[0]:
        raise np.linalg.LinAlgError("matrix is not positive definite")


def solve_definite(system: Array, right: Array) -> Array:
    """system^-1 right, by Cholesky in the precision of `system`, which is used up. (n, n), (n, k) -> (n, k)."""
    dtype, name = (np.float32, "sposv") if system.dtype == np.float32 else (np.float64, "dposv")
    solution, n, info = np.array(right.T, dtype, order="C"), integer(len(system)), integer(0)
    [matrix], [sides] = addresses(system[None], dtype), addresses(solution[None], dtype)
    routine(name)(b"L", n, integer(len(solution)), matrix, n, sides, n, info)
    require_success(info)
    return solution.T
