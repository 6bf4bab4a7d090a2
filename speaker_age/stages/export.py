"""Stage 8: one self-contained model folder. It is made to be passed on, so it names no path, speaker or test set."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age import __version__
from speaker_age.backends.base import Examples
from speaker_age.backends.systems import SystemSpec
from speaker_age.data.datadir import Utterance
from speaker_age.data.origin import following
from speaker_age.dsp.cepstra import outline
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.model import folder as model_folder
from speaker_age.model.card import Calibration, Card
from speaker_age.models.gmm import Gmm
from speaker_age.models.novelty import Novelty, fit_novelty
from speaker_age.settings import Settings
from speaker_age.stages.copy_data import read_survey
from speaker_age.stages.input_archives import Features
from speaker_age.stages.input_models import MATRIX_FILE, UBM_FILE
from speaker_age.stages.score import public_name
from speaker_age.stages.train_backend import CALIBRATION_FILE, read_about, read_system
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.fingerprints import digest
from speaker_age.workflow.outputs import Output, fingerprint_of

NOVELTY_WINDOWS = 5000
# These shape no answer, and may name the user's programs, files and vectors.
PRIVATE_GROUPS = ("run", "own", "systems", "augmentation", "speakers", "weights", "study", "grid", "classification")


def export_model(exp: Experiment, name: str) -> None:
    backend, calibration, report = (
        exp.folder / "backends" / name,
        exp.folder / "calibration" / name,
        exp.folder / "report",
    )
    spec = exp.specs[name]
    feats = [exp.folder / "feats" / each for each in exp.training_sets(spec)]

    def build(partial: Path) -> str:
        about, settings = read_about(backend), read_survey(exp.folder / "data/train").settled(exp.settings)
        for origin in about.origins.values():  # how the vectors were really made, whatever the settings are by now
            settings = following(settings, origin)
        settings = _with_weights_exported(settings, spec, partial)
        training, given = about.training, exp.remembered.extractor or exp.remembered.ubm
        if given and model_folder.is_model(Path(given)) and model_folder.read_card(Path(given)).training_data.synthetic:
            training = replace(training, synthetic=True)
        card = Card(
            format_version=model_folder.FORMAT_VERSION,
            written_by=f"speaker-age {__version__}",
            id=digest([fingerprint_of(backend), fingerprint_of(calibration)]),
            system=name,
            sample_rate=settings.audio.sample_rate or 0,
            training_data=training,
            held_out=store.load(Calibration, calibration / CALIBRATION_FILE),
            test_sets=_test_figures(report, name, settings) if exp.scored_set else {},
            settings={group: own for group, own in asdict(settings).items() if group not in PRIVATE_GROUPS},
        )
        kinds = [KINDS[kind] for kind in spec.kinds]
        parameters = model_folder.Parameters(
            read_system(backend),
            store.load(Gmm, exp.folder / "ubm" / UBM_FILE) if any(kind.needs_ubm for kind in kinds) else None,
            store.load(Array, exp.folder / "extractor" / MATRIX_FILE) if "stats" in [k.source for k in kinds] else None,
            _novelty(exp, feats),
        )
        model_folder.write_model(card, parameters, partial)
        (partial / "log").unlink()  # it names this machine's folders
        return f"{name}, {sum(path.stat().st_size for path in partial.rglob('*')) / 1e6:.1f} MB"

    inputs = [backend, calibration, *feats, report] if exp.scored_set else [backend, calibration, *feats]
    Output(exp.folder / "model", [__name__], conf.values_of(exp.settings, ["scoring", "export_encoder"]), inputs).make(
        build
    )


def _with_weights_exported(settings: Settings, spec: SystemSpec, folder: Path) -> Settings:
    """Copy the pretrained weights that the system uses. The settings of those that it does not use are forgotten."""
    for name, kind in KINDS.items():
        if kind.pretrained and name in spec.kinds:
            settings = kind.pretrained.export(settings, folder)
        elif kind.pretrained:
            settings = conf.with_values(settings, conf.values_of(Settings(), kind.pretrained.groups))
    return settings if spec.backend.fuses else replace(settings, fusion=Settings().fusion)


def _test_figures(report: Path, name: str, settings: Settings) -> dict[str, Any]:
    figures, sets = {}, json.loads((report / "results.json").read_bytes())["test_sets"]
    for number, (title, systems) in enumerate(sets.items(), start=1):
        if own := systems.get(name):
            own.pop("groups", None)  # a classifier's, named by the user's labels
            figures[public_name(title, number, settings)] = own["utterance"]["all"] if "utterance" in own else own
    return figures


def _novelty(exp: Experiment, folders: list[Path]) -> Novelty | None:
    """Fitted to all that the back end has learnt from: a degraded copy is training audio too."""
    by_id, seed = {utterance.id: utterance for utterance in exp.utterances("train")}, exp.settings.random.seed
    utterances, outlines = list[Utterance](), list[Array]()
    for feats in map(Features.at, folders):
        windows = [by_id[window.utterance] for window in feats.windows]
        sample = Examples(windows, {"row": np.arange(len(windows))}).at_most(NOVELTY_WINDOWS // len(folders), seed)
        utterances += sample.utterances
        outlines += map(outline, feats.read([feats.windows[row].id for row in sample.vectors["row"]]))
    folds = Examples(utterances, {}).tuning_folds(seed)
    return None if folds is None else fit_novelty(np.stack(outlines), folds)
