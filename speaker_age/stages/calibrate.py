"""Stage 6, second half: a system's error on held-out training speakers, and its intervals."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.backends.base import AGE, DOUBT, FEMALE, Examples
from speaker_age.backends.systems import labelled_for
from speaker_age.data.datadir import Utterance, real
from speaker_age.data.keyed import read_table, write_keyed
from speaker_age.data.splits import corpus_folds, speaker_folds
from speaker_age.data.windows import Window, by_utterance, read_windows, window_id
from speaker_age.files import conf, store
from speaker_age.files.atomic import link_or_copy
from speaker_age.hints import Array
from speaker_age.model.card import Calibration
from speaker_age.model.verdict import comparable
from speaker_age.models.conformal import HeldOut, calibrate
from speaker_age.models.two_groups import usual_gap
from speaker_age.reports.metrics import mean_of
from speaker_age.reports.results import gender_hits
from speaker_age.stages.apply_backend import CONSTANT, FEMALES, INTERVALS, PREDICTIONS, SECONDS, at_least_table
from speaker_age.stages.folds import run_folds
from speaker_age.stages.train_backend import ABOUT_FILE, CALIBRATION_FILE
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
    values = conf.values_of(exp.settings, ["held_out", "random", "at_least"])
    outputs = {
        name: Output(exp.folder / "calibration" / name, [__name__], values, [exp.folder / "backends" / name])
        for name in names
    }
    if stale := [name for name in names if outputs[name].needs_making()]:
        sides = _held_out_sides(exp)
        changes = {"systems": stale, "held_out_folds": 0, "allow_narrowband": True, "tuning_steps": _fold_steps(exp)}
        folds = run_folds(exp, HELD_OUT, sides, changes)
        utterances = [utterance for side in sides for utterance in side]
        for name in stale:
            outputs[name].make(lambda partial, name=name: _build(exp, name, utterances, folds, partial))  # type: ignore[misc]


def _fold_steps(exp: Experiment) -> int:
    """A fold has less data, so fewer steps of tuning pass over it as often."""
    return math.ceil(exp.settings.tuning.tuning_steps * (1 - 1 / exp.settings.held_out.held_out_folds))


def _held_out_sides(exp: Experiment) -> list[list[Utterance]]:
    utterances, wanted = real(exp.utterances("train")), exp.settings.held_out
    windows = {window.id: window for window in read_windows(exp.folder / "feats/train")} if exp.needs_feats else {}
    if wanted.held_out_by == "corpus":
        return [fold + _short_clips(fold, windows) for fold in corpus_folds(utterances, wanted.held_out_folds)]
    count = min(wanted.held_out_folds, len({u.speaker for u in utterances}))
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
    """Beside the figures, it keeps the held-out predictions, which steps/score.py can report on."""
    classifier, scores = exp.specs[name].backend.classifier, [fold / "scores" / name for fold in folds]
    tables = {
        table: {key: row for folder in scores for key, row in read_table(folder / table).items()}
        for table in (PREDICTIONS, CONSTANT, SECONDS, DOUBTS, FEMALES)
    }
    truth = Examples([u for u in labelled_for(classifier, utterances, exp.settings) if u.id in tables[PREDICTIONS]], {})
    keys = [utterance.id for utterance in truth.utterances]
    whole = np.array([not key.endswith(SHORT_CLIP_SUFFIX) for key in keys])

    def column(table: str) -> Array:
        return np.array([tables[table][key] for key in keys])

    intervals = None
    if classifier:
        measure, errors = "error_rate", [1.0 * (column(table) != truth.labels) for table in (PREDICTIONS, CONSTANT)]
    else:
        predicted, guessed, seconds = (column(table).astype(float) for table in (PREDICTIONS, CONSTANT, SECONDS))
        doubt = np.array([row.split() for row in column(DOUBTS)], float) if tables[DOUBTS] else None
        measure, errors = "mae", [np.abs(ages - truth.ages) for ages in (predicted, guessed)]
        by_corpus = exp.settings.held_out.held_out_by == "corpus"
        corpora = np.array([utterance.whole_corpus for utterance in truth.utterances]) if by_corpus else None
        held_out = HeldOut(predicted, truth.ages, seconds, truth.speakers, whole, doubt, corpora)
        intervals = calibrate(held_out)
        tables |= _claims_by_other_folds(held_out, keys, scores, exp.settings.scoring.at_least)
    error, constant = (float(each[whole].mean()) for each in errors)
    gain = mean_of((errors[1] - errors[0])[whole], truth.speakers[whole], BOOTSTRAP_SAMPLES)
    speakers = len(np.unique(truth.speakers[whole]))
    hits = gender_hits(truth.subset(whole).utterances, tables[FEMALES])
    genders = {group: float(np.mean(list(own.values()))) for group, own in hits.items()}
    gaps = _usual_gaps(
        exp, truth.subset(whole), {AGE: {} if classifier else tables[PREDICTIONS], FEMALE: tables[FEMALES]}
    )
    measured = Calibration(
        measure, error, constant, bool(gain.low and gain.low > 0), speakers, intervals, genders, gaps
    )
    store.save(measured, partial / CALIBRATION_FILE)
    link_or_copy(exp.folder / "backends" / name / ABOUT_FILE, partial / ABOUT_FILE)
    for table, rows in tables.items():
        if rows:
            write_keyed(partial / table, {key: row for key, row in rows.items() if not key.endswith(SHORT_CLIP_SUFFIX)})
    for warning in measured.warnings():
        log.warning("%s: %s. Add speakers.", name, warning)
    return f"{measure} {error:.2f} on {speakers} held-out training speakers; the constant guess has {constant:.2f}"


def _usual_gaps(exp: Experiment, truth: Examples, outputs: dict[str, dict[str, str]]) -> dict[str, float]:
    """A speaker who was recorded at several ages counts as several."""
    windows = by_utterance(read_windows(exp.folder / "feats/train")) if exp.needs_feats else {}
    counts = np.array([len(windows.get(u.id, ())) or 1 for u in truth.utterances])
    speakers = np.array([f"{u.speaker} {u.age}" for u in truth.utterances])
    gaps = {
        name: usual_gap(comparable(name, np.array([table[u.id] for u in truth.utterances], float)), speakers, counts)
        for name, table in outputs.items()
        if table.keys() >= {u.id for u in truth.utterances}
    }
    return {name: gap for name, gap in gaps.items() if gap is not None}


def _claims_by_other_folds(
    held_out: HeldOut, keys: list[str], scores: list[Path], thresholds: tuple[int, ...]
) -> dict[str, dict[str, str]]:
    """Tables of intervals and probabilities that have not been fitted to the errors that they are judged by."""
    tables: dict[str, dict[str, str]] = {}
    for folder in scores:
        inside = np.isin(keys, list(read_table(folder / PREDICTIONS)))
        if not inside.all() and (intervals := calibrate(held_out.subset(~inside))):
            own = held_out.subset(inside)
            known = own.predicted, own.seconds, own.doubt
            columns = {at_least_table(age): intervals.at_least(age, *known)[:, None] for age in thresholds}
            for table, rows in (columns | {INTERVALS: np.column_stack(intervals(*known))}).items():
                texts = (" ".join(f"{value:.4f}" for value in row) for row in rows)
                tables.setdefault(table, {}).update(zip(np.array(keys)[inside].tolist(), texts, strict=True))
    return tables
