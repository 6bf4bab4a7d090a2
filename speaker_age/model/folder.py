"""The exported model folder: model.json to read, parameters.npz to compute with, and perhaps encoder/.

Users keep these folders. A change to the layout, to the dataclasses stored here, or to what a setting means needs
a new FORMAT_VERSION and a migration from the old one. A new setting needs a default that keeps old models' answers.
"""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from speaker_age.backends import BACKENDS
from speaker_age.backends.systems import System
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.models.conformal import Intervals
from speaker_age.models.gmm import Gmm
from speaker_age.models.novelty import Novelty
from speaker_age.settings import Settings

FORMAT_VERSION = 1
CARD_FILE, PARAMETERS_FILE, ENCODER_FOLDER = "model.json", "parameters.npz", "encoder"


@dataclass(frozen=True)
class Calibration:
    """Measured on training speakers that were held out from the whole pipeline."""

    measure: str  # mae in years, or error_rate for a classifier
    error: float
    constant_error: float
    speakers: int
    intervals: Intervals | None


@dataclass(frozen=True)
class TrainingData:
    utterances: int
    speakers: int
    hours: float
    youngest: float | None  # None where there are classes but no ages
    oldest: float | None
    bandwidth: float  # in Hz; nine utterances in ten have at least this
    median_seconds: float
    longest_seconds: float
    synthetic: bool
    ages_are_decades: bool


@dataclass(frozen=True)
class Card:
    format_version: int
    written_by: str
    system: str
    sample_rate: int
    training_data: TrainingData
    held_out: Calibration
    test_sets: dict[str, Any]  # the overall figures of stage 7
    settings: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Parameters:
    system: System
    ubm: Gmm | None
    matrix: Array | None
    novelty: Novelty | None = None


def write_model(card: Card, parameters: Parameters, folder: Path) -> None:
    (folder / CARD_FILE).write_text(json.dumps(asdict(card), indent=1) + "\n", encoding="utf-8")
    store.save(parameters, folder / PARAMETERS_FILE)


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    if not path.is_file():
        inner = folder / "model"
        remedy = f"Did you mean {inner}?" if (inner / CARD_FILE).is_file() else "Stage 8 of run.sh exports one."
        raise UserError(f"{folder} is not a model folder: it has no {CARD_FILE}. {remedy}")
    try:
        tree = json.loads(path.read_bytes())
        if tree["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} has format {tree['format_version']}, which is too new. Upgrade speaker-age.")
        return store.rebuild(Card, tree)
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged. Export or copy the model again.") from None


def read_parameters(folder: Path) -> Parameters:
    parameters: Parameters = store.load(Parameters, folder / PARAMETERS_FILE)
    if parameters.system.design.backend_name not in BACKENDS:
        raise UserError(f"{folder} uses the unknown back end {parameters.system.design.backend_name}. Upgrade.")
    return replace(parameters, system=parameters.system.rebuilt())


def settings_of(card: Card, folder: Path) -> Settings:
    """The model's own settings. It reads no conf file, and its encoder can only be the copy that it holds."""
    values = {name: value for group in card.settings.values() for name, value in group.items()}
    if unknown := [name for name in values if name not in conf.options() or conf.options()[name].group == "run"]:
        raise UserError(f"{folder / CARD_FILE} has the unknown setting {unknown[0]}. Upgrade speaker-age.")
    return conf.with_values(Settings(), values | {"encoder": str(folder.resolve() / ENCODER_FOLDER)})
