"""Loops that numba compiles."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The loop releases the interpreter's lock. Its machine code is kept on disk where numba finds a place for it."""

    def decorate(loop: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(loop)
        except RuntimeError:  # a read-only install with no home, as in a container
            return njit(nogil=True, **options)(loop)

    return decorate
