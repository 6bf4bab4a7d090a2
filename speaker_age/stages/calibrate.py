"""Stage 6, second half: a system's error on held-out training speakers, and its intervals."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.backends.base import DOUBT, Examples
from speaker_age.backends.systems import labelled_for
from speaker_age.data.datadir import Utterance
from speaker_age.data.keyed import read_table
from speaker_age.data.splits import speaker_folds
from speaker_age.data.windows import Window, read_windows, window_id
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.model.card import Calibration
from speaker_age.models.conformal import calibrate
from speaker_age.reports.metrics import mean_of
from speaker_age.stages.apply_backend import CALIBRATION_FILE, CONSTANT, PREDICTIONS, SECONDS
from speaker_age.stages.folds import run_folds
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import Output, log

HELD_OUT = "held_out"
DOUBTS = f"utt2{DOUBT}"
# A large corpus stops making folds once this many speakers and utterances have been held out.
ENOUGH_SPEAKERS, ENOUGH_UTTERANCES = 100, 5000
# Each fold also has short clips of some utterances, which show how the error grows as speech shrinks.
SHORT_CLIPS, SHORT_SECONDS, SHORT_CLIP_SUFFIX = 100, 1.2, "#short"
BOOTSTRAP_SAMPLES = 1000


def calibrate_systems(exp: Experiment, names: list[str]) -> None:
    """The folds are run only if a back end has changed, since the same data and settings go into both."""
    values = conf.values_of(exp.settings, ["held_out", "random"])
    outputs = {
        name: Output(exp.folder / "calibration" / name, [__name__], values, [exp.folder / "backends" / name])
        for name in names
    }
    if stale := [name for name in names if outputs[name].needs_making()]:
        sides = _held_out_sides(exp)
        folds = run_folds(exp, HELD_OUT, sides, {"systems": stale, "held_out_folds": 0, "allow_narrowband": True})
        utterances = [utterance for side in sides for utterance in side]
        for name in stale:
            outputs[name].make(lambda partial, name=name: _build(exp, name, utterances, folds, partial))  # type: ignore[misc]


def _held_out_sides(exp: Experiment) -> list[list[Utterance]]:
    utterances = exp.utterances("train")
    windows = {window.id: window for window in read_windows(exp.folder / "feats/train")} if exp.needs_feats else {}
    count = min(exp.settings.held_out.held_out_folds, len({u.speaker for u in utterances}))
    sides, held = [], list[Utterance]()
    for fold in speaker_folds(utterances, count, exp.settings.random.seed):
        sides.append(fold + _short_clips(fold, windows))
        held += fold
        if len(held) >= ENOUGH_UTTERANCES and len({u.speaker for u in held}) >= ENOUGH_SPEAKERS:
            break
    return sides


def _short_clips(fold: list[Utterance], windows: dict[str, Window]) -> list[Utterance]:
    """The middles of utterances spread over the fold."""
    spans = [(u, window) for u in fold if (window := windows.get(u.id) or windows.get(window_id(u.id, 1)))]
    long = [(u, window) for u, window in spans if window.end - window.start > 1.5 * SHORT_SECONDS]
    clips = []
    for utterance, window in long[:: len(long) // SHORT_CLIPS + 1]:
        start = round((window.start + window.end - SHORT_SECONDS) / 2, 2)
        clips.append(replace(utterance, id=utterance.id + SHORT_CLIP_SUFFIX, start=start, end=start + SHORT_SECONDS))
    return clips


def _build(exp: Experiment, name: str, utterances: list[Utterance], folds: list[Path], partial: Path) -> str:
    classifier = exp.specs[name].backend.classifier
    tables = {
        table: {key: row for fold in folds for key, row in read_table(fold / "scores" / name / table).items()}
        for table in (PREDICTIONS, CONSTANT, SECONDS, DOUBTS)
    }
    truth = Examples([u for u in labelled_for(classifier, utterances, exp.settings) if u.id in tables[PREDICTIONS]], {})
    whole = np.array([not utterance.id.endswith(SHORT_CLIP_SUFFIX) for utterance in truth.utterances])

    def column(table: str) -> Array:
        return np.array([tables[table][utterance.id] for utterance in truth.utterances])

    intervals = None
    if classifier:
        measure, errors = "error_rate", [1.0 * (column(table) != truth.labels) for table in (PREDICTIONS, CONSTANT)]
    else:
        predicted, guessed, seconds = (column(table).astype(float) for table in (PREDICTIONS, CONSTANT, SECONDS))
        doubt = np.array([row.split() for row in column(DOUBTS)], float) if tables[DOUBTS] else None
        measure, errors = "mae", [np.abs(ages - truth.ages) for ages in (predicted, guessed)]
        intervals = calibrate(predicted, truth.ages, seconds, truth.speakers, whole, doubt)
    error, constant = (float(each[whole].mean()) for each in errors)
    gain = mean_of((errors[1] - errors[0])[whole], truth.speakers[whole], BOOTSTRAP_SAMPLES)
    speakers = len(np.unique(truth.speakers[whole]))
    measured = Calibration(measure, error, constant, bool(gain.low and gain.low > 0), speakers, intervals)
    store.save(measured, partial / CALIBRATION_FILE)
    for warning in measured.warnings():
        log.warning("%s: %s. Add speakers.", name, warning)
    return f"{measure} {error:.2f} on {speakers} held-out training speakers; the constant guess has {constant:.2f}"
