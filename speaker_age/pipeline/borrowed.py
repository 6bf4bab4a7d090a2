"""--extractor: an exported model's UBM and T-matrix as the outputs of stages 2 and 4."""

from pathlib import Path
from typing import Any

from speaker_age.files import store
from speaker_age.model import folder as model_folder
from speaker_age.model.folder import PARAMETERS_FILE
from speaker_age.pipeline.extractor import MATRIX_FILE
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.ubm import UBM_FILE, front_end_of
from speaker_age.settings import Settings


def import_ubm(model: Path, feats: Path, out: Path, settings: Settings) -> bool:
    """Whether the model has a UBM. If so, `out` now holds it."""
    ubm = model_folder.read_parameters(model).ubm
    return ubm is not None and _import(ubm, UBM_FILE, model, out, settings, front_end_of(feats))


def import_matrix(model: Path, out: Path, settings: Settings) -> bool:
    matrix = model_folder.read_parameters(model).matrix
    return matrix is not None and _import(matrix, MATRIX_FILE, model, out, settings, MATRIX_FILE)


def _import(value: Any, file: str, model: Path, out: Path, settings: Settings, extra: Any) -> bool:
    def build(partial: Path) -> str:
        store.save(value, partial / file)
        return f"taken from {model}"

    produce(out, build, settings, ["normalisation"], [model / PARAMETERS_FILE], extra)
    return True
