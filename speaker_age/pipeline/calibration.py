"""A system's error on the held-out folds, beside the constant guess's, and its intervals."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.backends.base import Examples
from speaker_age.backends.systems import Design, design_of, fit_system
from speaker_age.data.datadir import Utterance
from speaker_age.files import store
from speaker_age.model.folder import Calibration
from speaker_age.models.conformal import calibrate
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.folds import HELD_OUT, SHORT_CLIP_SUFFIX, fold_experiments
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.training import load_examples, seconds_of_speech, vector_folders
from speaker_age.workflow.shards import progress_bar

CALIBRATION_FILE = "calibration.npz"


def calibrate_system(exp: Experiment, name: str) -> None:
    out, design = exp.folder / "calibration" / name, design_of(name, exp.settings)
    folds = fold_experiments(exp, HELD_OUT)

    def build(partial: Path) -> str:
        rows: list[tuple[Utterance, Any, Any, float]] = []
        with progress_bar(str(out), len(folds), "folds") as bar:
            for fold in folds:
                rows += _held_out_rows(fold, design)
                bar.update()
        utterances, predicted, guessed, seconds = (np.array(column) for column in zip(*rows, strict=True))
        truth = Examples(list(utterances), {})
        whole = np.array([not utterance.id.endswith(SHORT_CLIP_SUFFIX) for utterance in utterances])
        if design.backend.classifier:
            measure, errors = "error_rate", [answers != truth.labels for answers in (predicted, guessed)]
        else:
            measure, errors = "mae", [np.abs(answers - truth.ages) for answers in (predicted, guessed)]
        error, constant = (float(each[whole].mean()) for each in errors)
        intervals = (
            None if design.backend.classifier else calibrate(predicted, truth.ages, seconds, truth.speakers, whole)
        )
        speakers = int(truth.speakers.max()) + 1
        store.save(Calibration(measure, error, constant, speakers, intervals), partial / CALIBRATION_FILE)
        return f"{measure} {error:.2f} on {speakers} held-out training speakers; the constant guess has {constant:.2f}"

    inputs = [exp.folder / "backends" / name, exp.folder / HELD_OUT / "splits"]
    inputs += [folder for fold in folds for folder in vector_folders(fold, design, "train", "test")]
    produce(out, build, exp.settings, ["held_out"], inputs)


def _held_out_rows(fold: Experiment, design: Design) -> Iterator[tuple[Utterance, Any, Any, float]]:
    """(utterance, prediction, constant guess, seconds of speech) for the held-out side of one fold."""
    training = load_examples(fold, "train", design)
    system = fit_system(design, training, fold.settings)
    guess = training.most_frequent_class if design.backend.classifier else np.median(training.ages)
    held_out = load_examples(fold, "test", design)
    predicted, seconds = (
        system.decide(system.predict(held_out.vectors)),
        seconds_of_speech(fold, "test", held_out.utterances),
    )
    return zip(held_out.utterances, predicted, [guess] * len(predicted), seconds, strict=True)
