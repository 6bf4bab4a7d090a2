"""Bringing a model of an earlier format up to the present one, in memory. Its files are never changed.

Each function takes the contents of model.json, or of parameters.npz, as plain dicts, and changes them to those of the
next format. tests/released holds a model of each format with its answers.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from speaker_age.backends.trained_system import System
from speaker_age.model.card import Card
from speaker_age.models.conformal import Intervals, supported_by
from speaker_age.models.gmm import Gmm
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

Tree = dict[str, Any]


def _card_from_1(card: Tree) -> None:
    training, held_out = card["training_data"], card["held_out"]
    card["id"] = ""
    card["settings"] |= {
        "windows": {
            # It has learnt from unfiltered audio, so only audio with audible hum or rumble gains from the filter.
            "high_pass": 70,
            "high_pass_tolerance": 0.003,
            "background_gap": 10,
            # Format 1 reads up to 30 s whole, and longer audio in windows of the median. This lies between the two.
            "window_seconds": min(max(2.5 * training["median_seconds"], 5), 30),
            "sounds": ["speech"],
        },
        "spectrum": {"spectrum_bands": 64, "spectrum_cepstra": 64, "spectrum_frame_length": 32},
        "pitch": {"pitch_min": 60, "pitch_max": 600},
        "augmentation": {"augment": ["false"]},
    }
    card["settings"]["encoder"] |= {"encoder_precision": "float32", "encoder_pause": 0}
    held_out["beats_constant"] = held_out["error"] < held_out["constant_error"]
    if stored := held_out["intervals"]:
        # Format 1 narrows up to the longest clip that it ever saw, however rare such clips were.
        longest = min(stored["longest"], 2 * training["median_seconds"])
        intervals = supported_by(Intervals(**stored | {"longest": longest}, follows_doubt=False), held_out["speakers"])
        held_out["intervals"] = intervals and asdict(intervals)


def _parameters_from_1(parameters: Tree) -> None:
    system = parameters["system"]
    parameters["seal"], system["spec"] = None, system.pop("design")
    if system["spec"]["backend_name"] == "fusion":
        for model in system["models"].values():
            model |= {"sharpness": 6.0, "doubt_share": 0.15}


def agree_without_seal(card: Card, settings: Settings, system: System, ubm: Gmm | None) -> bool:
    """Format 1 does not tie its two files together, so all that both of them say is compared.

    Vectors of another size than the system's raise a ValueError.
    """
    training, kinds = card.training_data, system.spec.kinds
    system.predict({kind: np.ones((1, KINDS[kind].size(settings)), np.float32) for kind in kinds})
    if system.spec.name != card.system:
        return False
    if ubm and ubm.means.shape != (settings.ubm.num_gaussians, 3 * settings.features.num_ceps):
        return False
    # A system that needs voicing may have done without the youngest speaker, and a classifier keeps no ages.
    if system.classes or "voice" in kinds or kinds == ("pitch",):
        return True
    supports = sum(len(model.machine.support) for model in system.models.values())
    return system.age_range == [training.youngest, training.oldest] and supports <= training.utterances


CARD_MIGRATIONS: dict[int, Callable[[Tree], None]] = {1: _card_from_1}
PARAMETER_MIGRATIONS: dict[int, Callable[[Tree], None]] = {1: _parameters_from_1}
