"""Stage 6: training a system on an experiment's vectors, and measuring it on speakers that nothing has seen."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.backends.base import Examples, is_short_clip
from speaker_age.backends.systems import Design, System, design_of, fit_system, labelled_for
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.files.archive import Archive
from speaker_age.files.datadir import Utterance
from speaker_age.files.keyed import write_keyed
from speaker_age.files.records import require_record
from speaker_age.hints import Array
from speaker_age.models.conformal import calibrate
from speaker_age.pipeline.archives import read_table
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.folds import HELD_OUT, fold_experiments
from speaker_age.pipeline.outputs import produce
from speaker_age.prediction.estimator import speech_seconds
from speaker_age.prediction.folder import Calibration

SYSTEM_FILE, CALIBRATION_FILE, HELD_OUT_FILE = "system.npz", "calibration.npz", "utt2held_out"


def vector_folders(exp: Experiment, design: Design, *sets: str) -> list[Path]:
    return [exp.folder / "vectors" / kind / name for kind in design.kinds for name in sets]


def example_blocks(
    exp: Experiment, name: str, design: Design, utterances: list[Utterance], size: int | None = None
) -> Iterator[Examples]:
    """Those of `utterances` that have all the system's vectors in the set `name`, `size` at a time or all at once."""
    archives = [Archive.of_output(folder / "vectors.scp") for folder in vector_folders(exp, design, name)]
    usable = [u for u in utterances if all(u.id in archive.places for archive in archives)]
    for start in range(0, len(usable), size or len(usable) + 1):
        block = usable[start : start + size if size else None]
        keys = [utterance.id for utterance in block]
        yield Examples(block, {kind: a.stack(keys) for kind, a in zip(design.kinds, archives, strict=True)})


def load_examples(exp: Experiment, name: str, design: Design) -> Examples:
    """The utterances of a set that have the system's label and vectors."""
    for examples in example_blocks(exp, name, design, labelled_for(design, exp.utterances(name), exp.settings)):
        return examples
    raise UserError(f"no utterance of {exp.folder / 'data' / name} has both a label and vectors for {design.name}.")


def load_system(exp: Experiment, name: str) -> System:
    require_record(exp.folder / "backends" / name)
    return store.load(System, exp.folder / "backends" / name / SYSTEM_FILE).rebuilt()


def train_backend(exp: Experiment, name: str) -> None:
    design = design_of(name, exp.settings)

    def build(partial: Path) -> str:
        examples = replace(load_examples(exp, "train", design), held_out=lambda: _held_out_pairs(exp, design))
        system, held_out = fit_system(design, examples, exp.settings)
        store.save(system, partial / SYSTEM_FILE)
        if held_out:
            write_keyed(partial / HELD_OUT_FILE, {key: f"{age:.4f}" for key, age in held_out.items()})
        left_out = len(exp.utterances("train")) - len(examples.utterances)
        return f"{len(examples.utterances)} utterances used, {left_out} left out; {system.notes}"

    inputs = [exp.folder / "data/train", *vector_folders(exp, design, "train")]
    inputs += _held_out_inputs(exp, design) if design.backend.needs_held_out else []
    groups = design.backend.groups + ("classes",) * design.backend.classifier
    produce(exp.folder / "backends" / name, build, exp.settings, groups, inputs, extra=name)


def calibrate_system(exp: Experiment, name: str) -> None:
    """The system's error on the held-out folds, beside the constant guess's, and its intervals."""
    design = design_of(name, exp.settings)

    def build(partial: Path) -> str:
        known = read_table(exp.folder / "backends" / name / HELD_OUT_FILE)
        folds = fold_experiments(exp, HELD_OUT)
        rows = [row for fold in folds for row in _held_out_rows(fold, design, known)]
        utterances, predicted, guessed, seconds = (np.array(column) for column in zip(*rows, strict=True))
        whole, examples = np.array([not is_short_clip(u.id) for u in utterances]), Examples(list(utterances), {})
        if design.backend.classifier:
            measure, errors = "error_rate", [answers != examples.labels for answers in (predicted, guessed)]
        else:
            measure, errors = "mae", [np.abs(answers - examples.ages) for answers in (predicted, guessed)]
        error, constant = (float(each[whole].mean()) for each in errors)
        intervals = None if design.backend.classifier else calibrate(predicted, examples.ages, seconds, whole)
        speakers = int(examples.speakers.max()) + 1
        store.save(Calibration(measure, error, constant, speakers, intervals), partial / CALIBRATION_FILE)
        return f"{measure} {error:.2f} on {speakers} held-out training speakers (constant guess {constant:.2f})"

    inputs = [exp.folder / "backends" / name, *_held_out_inputs(exp, design)]
    produce(exp.folder / "calibration" / name, build, exp.settings, ["held_out"], inputs)


def seconds_of_speech(exp: Experiment, name: str, utterances: list[Utterance]) -> Array:
    """1 for each where the audio was never opened, as with a user's own vectors."""
    frames = read_table(exp.folder / "feats" / name / "utt2num_frames") if exp.needs_feats else {}
    return np.array([speech_seconds(int(frames[u.id]), exp.settings) if u.id in frames else 1.0 for u in utterances])


def _held_out_rows(fold: Experiment, design: Design, known: dict[str, str]) -> Iterator[tuple]:
    """(utterance, prediction, constant guess, seconds of speech) for the held-out side of one fold."""
    training = Examples(labelled_for(design, fold.utterances("train"), fold.settings), {})
    if known:
        utterances = [utterance for utterance in fold.utterances("test") if utterance.id in known]
        predicted = np.array([float(known[utterance.id]) for utterance in utterances])
    else:
        system, _ = fit_system(design, load_examples(fold, "train", design), fold.settings)
        held_out = load_examples(fold, "test", design)
        utterances, predicted = held_out.utterances, system.decide(system.predict(held_out.vectors))
    guess = training.most_frequent_class if design.backend.classifier else np.median(training.ages)
    seconds = seconds_of_speech(fold, "test", utterances)
    return zip(utterances, predicted, [guess] * len(utterances), seconds, strict=True)


def _held_out_pairs(exp: Experiment, design: Design) -> Iterator[tuple[Examples, Examples]]:
    for fold in fold_experiments(exp, HELD_OUT):
        yield load_examples(fold, "train", design), load_examples(fold, "test", design)


def _held_out_inputs(exp: Experiment, design: Design) -> list[Path]:
    folds = fold_experiments(exp, HELD_OUT)
    return [exp.folder / HELD_OUT / "splits"] + [p for f in folds for p in vector_folders(f, design, "train", "test")]
