"""Estimate a speaker's age from speech. `load_model` is the public interface; run.sh trains the models."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from speaker_age.errors import UserError

if TYPE_CHECKING:
    from speaker_age.model.model import Model
    from speaker_age.model.prediction import Prediction

__version__ = "0.2.0"
__all__ = ["UserError", "load_model", "plot_timeline"]


def load_model(folder: str | os.PathLike[str] | None = None, device: str = "cpu") -> Model:
    """Load the general model, or a model folder that stage 8 exported. Raises UserError if it is not one."""
    from speaker_age.model.model import Model  # every step imports this package, and most need none of it
    from speaker_age.vectors.general import SHIPPED

    return Model(SHIPPED if folder is None else Path(folder), device)


def plot_timeline(predictions: Iterable[Prediction], file: str | os.PathLike[str]) -> None:
    """Draw what `predict(..., timeline=True)` gives, as PNG, SVG or PDF by the file's suffix."""
    from speaker_age.model import timeline_plot

    timeline_plot.plot_timeline(predictions, file)
