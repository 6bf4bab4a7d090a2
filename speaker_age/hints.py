"""Type names used throughout. Docstrings state the shapes."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
