"""SciPy's LAPACK through ctypes. Unlike scipy.linalg, these calls let other threads run meanwhile."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

import numpy as np

from speaker_age.hints import Array

_LOADING = threading.Lock()  # a second thread would get a module that is only half loaded


@cache
def routine(name: str) -> Callable[..., None]:
    """A routine of LAPACK or BLAS, from SciPy's Cython interface. As in Fortran, every argument is an address."""
    with _LOADING:
        capsule = _exports("cython_blas").get(name) or _exports("cython_lapack")[name]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ctypes.CFUNCTYPE(None)(address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name_of(capsule)))


@cache
def _exports(name: str) -> dict[str, Any]:
    """The functions of scipy.linalg.`name`, without importing scipy.linalg, which takes a quarter of stage 5's time."""
    import scipy

    spec: Any = PathFinder.find_spec(f"scipy.linalg.{name}", [f"{scipy.__path__[0]}/linalg"])
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.__pyx_capi__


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
    """system^-1 right, by Cholesky in float64; `system` is used up. (n, n), (n, outputs) -> (n, outputs)."""
    solution, n, info = np.array(right.T, np.float64, order="C"), integer(len(system)), integer(0)
    [matrix], [sides] = addresses(system[None], np.float64), addresses(solution[None], np.float64)
    routine("dposv")(b"L", n, integer(len(solution)), matrix, n, sides, n, info)
    require_success(info)
    return solution.T
