"""Stage 8: one self-contained model folder."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age import __version__
from speaker_age.backends.base import Examples
from speaker_age.data.archive import Archive
from speaker_age.dsp.cepstra import outline
from speaker_age.files import store
from speaker_age.model import folder as model_folder
from speaker_age.model.folder import ENCODER_FOLDER, FORMAT_VERSION, Calibration, Card
from speaker_age.models.novelty import Novelty, fit_novelty
from speaker_age.pipeline.calibration import CALIBRATION_FILE
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.outputs import log, produce
from speaker_age.pipeline.trained import describe_training, load_parameters
from speaker_age.pipeline.training import load_system

NOVELTY_UTTERANCES = 5000
PRIVATE_GROUPS = ("run", "own")  # they name this machine's programs and files, and shape no answer


def export_model(exp: Experiment, name: str) -> None:
    calibration, report = exp.folder / "calibration" / name, exp.folder / "report"
    scored = bool(exp.test_sets or exp.settings.systems.folds)

    def build(partial: Path) -> str:
        system, training = load_system(exp, name), describe_training(exp)
        if exp.memory.extractor and model_folder.read_card(Path(exp.memory.extractor)).training_data.synthetic:
            training = replace(training, synthetic=True)
        settings = {group: own for group, own in asdict(exp.settings).items() if group not in PRIVATE_GROUPS}
        if (encoder := Path(exp.settings.encoder.encoder)).is_absolute():
            settings["encoder"]["encoder"] = encoder.name
        card = Card(
            format_version=FORMAT_VERSION,
            written_by=f"speaker-age {__version__}",
            system=name,
            sample_rate=exp.rate,
            training_data=training,
            held_out=store.load(Calibration, calibration / CALIBRATION_FILE),
            test_sets=_test_figures(report, name) if scored else {},
            settings=settings,
        )
        if card.held_out.error >= card.held_out.constant_error:
            log.warning("On held-out speakers, %s is no better than a constant guess. It needs more speakers.", name)
        model_folder.write_model(card, replace(load_parameters(exp, system), novelty=_novelty(exp)), partial)
        if "encoder" in system.design.kinds:
            from speaker_age.models.encoder import save_encoder

            save_encoder(exp.settings.encoder.encoder, exp.settings.encoder.encoder_layers, partial / ENCODER_FOLDER)
        (partial / "log").unlink()  # it names this machine's folders, and a model is made to be passed on
        return f"{name}, {sum(path.stat().st_size for path in partial.rglob('*')) / 1e6:.1f} MB"

    produce(exp.folder / "model", build, exp.settings, ["scoring"], [calibration, *[report] * scored], extra=name)


def _test_figures(report: Path, name: str) -> dict[str, Any]:
    """The overall figures alone: no utterance of a test set is named in a model."""
    figures = {}
    for title, systems in json.loads((report / "results.json").read_bytes())["test_sets"].items():
        if own := systems.get(name):
            overall = own["utterance"]["all"] if "utterance" in own else own
            figures[title] = {key: value for key, value in overall.items() if key != "skipped"}
    return figures


def _novelty(exp: Experiment) -> Novelty | None:
    archive, seed = Archive.of_output(exp.folder / "feats/train/feats.scp"), exp.settings.random.seed
    usable = [utterance for utterance in exp.utterances("train") if utterance.id in archive.places]
    sample = Examples(usable, {}).at_most(NOVELTY_UTTERANCES, seed)
    outlines = np.stack([outline(features) for features in archive.read(u.id for u in sample.utterances)])
    folds = sample.tuning_folds(seed)
    return None if folds is None else fit_novelty(outlines, folds)
