"""model.json: what a model is, what it has learnt from, and how well it did."""

from dataclasses import dataclass, field
from typing import Any

from speaker_age.backends.training_data import TrainingData
from speaker_age.models.conformal import Intervals


@dataclass(frozen=True)
class Calibration:
    """Measured on training speakers that were held out from the whole pipeline."""

    measure: str  # mae in years, or error_rate for a classifier
    error: float
    constant_error: float
    beats_constant: bool  # by more than the choice of speakers could explain
    speakers: int
    intervals: Intervals | None  # None for a classifier, and for too few speakers
    gender_accuracy: dict[str, float] = field(default_factory=dict)  # for adults and for children, where there are any
    usual_gaps: dict[str, float] = field(default_factory=dict)  # by output, between two windows of one speaker

    def warnings(self) -> list[str]:
        warnings = []
        if not self.beats_constant:
            warnings.append(
                "on speakers that it had not heard, the model was no better than a constant guess, beyond what chance "
                f"explains ({self.measure} {self.error:.2f} against {self.constant_error:.2f})"
            )
        if self.measure == "mae" and not self.intervals:
            warnings.append(f"the model has no intervals: {self.speakers} speakers are too few to calibrate them")
        return warnings


@dataclass(frozen=True)
class Card:
    format_version: int
    written_by: str
    id: str  # parameters.npz has the same one
    system: str
    sample_rate: int
    training_data: TrainingData
    held_out: Calibration
    test_sets: dict[str, Any]  # the overall figures of stage 7
    settings: dict[str, dict[str, Any]]

    def warnings(self) -> list[str]:
        """What goes with every answer."""
        warnings = []
        if self.training_data.synthetic:
            warnings.append("the model was trained on synthetic voices and says nothing about real ones")
        if self.training_data.ages_are_decades:
            warnings.append("the model was trained on decades, not exact ages")
        return warnings + self.held_out.warnings()
