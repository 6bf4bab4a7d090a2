"""--ubm and --extractor: a UBM, and perhaps a T-matrix, from an exported model or from a step that was run by hand."""

from dataclasses import dataclass
from pathlib import Path

from speaker_age.audio.excerpts import CONDITIONING_SETTINGS
from speaker_age.backends.systems import spec_of
from speaker_age.data.origin import MAY_DIFFER, WINDOW_OPTIONS, options_in, read_origin
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.model import folder as model_folder
from speaker_age.models.gmm import Gmm
from speaker_age.vectors import KINDS

UBM_FILE, MATRIX_FILE = "ubm.npz", "matrix.npz"
UBM_SETTINGS = (*CONDITIONING_SETTINGS, "features", "normalisation", "num_gaussians")
MATRIX_SETTINGS = ("alignment", "ivector_dim")


@dataclass(frozen=True)
class GivenModels:
    """A model that needs no UBM or no T-matrix has none, and the experiment then trains its own."""

    ubm: Gmm | None
    matrix: Array | None
    files: list[Path]  # that they were read from


def read_given(folder: Path) -> GivenModels:
    if model_folder.is_model(folder):
        parameters = model_folder.read_parameters(model_folder.read_card(folder), folder)
        return GivenModels(parameters.ubm, parameters.matrix, [folder / model_folder.PARAMETERS_FILE])
    files = [folder / name for name in (UBM_FILE, MATRIX_FILE) if (folder / name).is_file()]
    matrix = store.load(Array, folder / MATRIX_FILE) if folder / MATRIX_FILE in files else None
    return GivenModels(store.load(Gmm, folder / UBM_FILE), matrix, files)


def settings_from(folder: Path, chosen: conf.Values, with_matrix: bool) -> conf.Values:
    """The settings that it fixes, which `chosen` must not contradict. A model also gives its system as the default."""
    names = UBM_SETTINGS + MATRIX_SETTINGS if with_matrix else UBM_SETTINGS
    defaults: conf.Values = {}
    if model_folder.is_model(folder) or model_folder.is_model(folder / "model"):
        card = model_folder.read_card(folder)
        settings = model_folder.read_settings(card, folder)
        fixed = conf.values_of(settings, names)
        if with_matrix:
            own = [name for kind in KINDS.values() if not kind.pretrained for name in kind.settings if name != "crop"]
            used = (KINDS[kind].pretrained for kind in spec_of(card.system, settings).kinds)
            own += [group for pretrained in used if pretrained for group in pretrained.groups]
            defaults = conf.values_of(settings, ["fusion", *own]) | {"systems": [card.system]}
    else:
        fixed = _fixed_by_step(folder, with_matrix)
    defaults |= {name: fixed.pop(name) for name in MAY_DIFFER if name in fixed}
    if clash := next((name for name in fixed if chosen.get(name, fixed[name]) != fixed[name]), None):
        raise UserError(f"{folder} was made with {conf.spelled(clash, fixed[clash])}. Leave that as it is.")
    return defaults | fixed


def _fixed_by_step(folder: Path, with_matrix: bool) -> conf.Values:
    step, file = ("train_extractor.py", MATRIX_FILE) if with_matrix else ("train_ubm.py", UBM_FILE)
    if not (folder / file).is_file():
        raise UserError(
            f"{folder} is neither a model nor the output of steps/{step}: it has no {file}. Check the path."
        )
    fixed = options_in(read_origin(folder))
    if "feature_type" not in fixed:
        raise UserError(
            f"{folder} does not say how its features were made, so run.sh cannot compute the same. Go on with the "
            "steps themselves (docs/steps.md), or train it again on the output of steps/compute_features.py."
        )
    return {
        name: value for name, value in fixed.items() if name not in (*WINDOW_OPTIONS, "max_frames", "frame_position")
    }
