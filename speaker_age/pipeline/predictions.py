"""Stage 7, first half: a system's predictions for each test set, in scores/<system>/."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from speaker_age.audio.reading import read_utterances
from speaker_age.backends.systems import UNKNOWN_GENDER, System
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import store
from speaker_age.files.records import read_record, why_stale
from speaker_age.hints import Array
from speaker_age.model.estimator import Estimator, too_narrow, whole_up_to
from speaker_age.model.folder import Calibration
from speaker_age.pipeline.archives import SKIPPED, Index, read_table, tally, write_shard
from speaker_age.pipeline.calibration import CALIBRATION_FILE
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.folds import FOLDS, fold_experiments
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.trained import describe_training, load_parameters
from speaker_age.pipeline.training import (
    example_blocks,
    load_system,
    seconds_of_speech,
    vector_folders,
)
from speaker_age.threads import parallel
from speaker_age.vectors import KINDS

PREDICTIONS, INTERVALS, BY_TRUE_GENDER = "utt2pred", "utt2interval", "utt2pred_true_gender"
PROBABILITIES = "probabilities"
UTTERANCES_PER_BLOCK = 2048


def scores_folder(root: Path, test_set: str) -> Path:
    """The first test set's files lie at the top; each further one has a folder."""
    return root if test_set == "test" else root / test_set


def predict_test_sets(exp: Experiment, name: str) -> None:
    out, design = exp.folder / "scores" / name, exp.designs[name]
    calibration = exp.folder / "calibration" / name
    record = read_record(calibration)
    calibrated = record is not None and not why_stale(calibration, record, exp.settings)

    def build(partial: Path) -> str:
        system, counts = load_system(exp, name), []
        measured = store.load(Calibration, calibration / CALIBRATION_FILE) if calibrated else None
        for test_set in exp.test_sets:
            index, folder = Index(), scores_folder(partial, test_set)
            answers = _predict(exp, system, test_set, measured, index)
            _write(answers, system, index, folder, scores_folder(out, test_set))
            total, source = len(exp.utterances(test_set)), exp.memory.sources[test_set]
            counts.append(f"{test_set}: {tally(index.tables[SKIPPED], total, exp.settings.skip.max_skipped, source)}")
        return "; ".join(counts)

    inputs = [exp.folder / "backends" / name, *vector_folders(exp, design, *exp.test_sets), *[calibration] * calibrated]
    inputs += [exp.folder / kind / s for kind in ["data"] + ["feats"] * exp.needs_feats for s in exp.sets]
    produce(out, build, exp.settings, ["skip"], inputs, extra=exp.test_sets)


def gather_folds(exp: Experiment, name: str) -> None:
    """With --folds, every training utterance is predicted once: by the fold that held its speaker out."""
    out, folds = exp.folder / "scores" / name, fold_experiments(exp, FOLDS)

    def build(partial: Path) -> str:
        system, index = load_system(exp, name), Index()
        answers: dict[str, Array] = {}
        for fold in folds:
            folder = fold.folder / "scores" / name
            tables = (PREDICTIONS, INTERVALS, BY_TRUE_GENDER, SKIPPED)
            index += Index(tables={table: read_table(folder / table) for table in tables if (folder / table).exists()})
            if system.classes:
                # A fold may lack a rare class, which then has probability 0.
                archive, own = Archive.of_output(folder / f"{PROBABILITIES}.scp"), load_system(fold, name).classes
                spread = np.array(own)[:, None] == np.array(system.classes)
                answers |= dict(zip(archive.keys, archive.stack(archive.keys) @ spread, strict=True))
        _write(answers, system, index, partial, out)
        return tally(index.tables[SKIPPED], len(exp.utterances("train")), exp.settings.skip.max_skipped, "the folds")

    produce(out, build, exp.settings, ["skip"], [fold.folder / "scores" / name for fold in folds])


def _predict(
    exp: Experiment, system: System, test_set: str, measured: Calibration | None, index: Index
) -> dict[str, Array]:
    """Each usable utterance's age or probabilities. The tables of scores/ go into `index`."""
    utterances = exp.utterances(test_set)
    skipped = index.tables[SKIPPED] = _unusable(exp, system, test_set)
    answers: dict[str, Array] = {}
    usable = [utterance for utterance in utterances if utterance.id not in skipped]
    for block in example_blocks(exp, test_set, system.design, usable, UTTERANCES_PER_BLOCK):
        keys, values = [u.id for u in block.utterances], system.predict(block.vectors)
        answers |= zip(keys, values if values.ndim else [values] * len(keys), strict=True)
        if system.router:
            for key, age in zip(keys, system.predict(block.vectors, [u.gender for u in block.utterances]), strict=True):
                index.note(BY_TRUE_GENDER, key, f"{age:.4f}")
    seconds = dict(zip([u.id for u in usable], seconds_of_speech(exp, test_set, usable), strict=True))
    for utterance, answer, routed, speech in _long_utterances(exp, system, test_set, usable):
        answers[utterance.id], seconds[utterance.id] = answer, speech
        if system.router:
            index.note(BY_TRUE_GENDER, utterance.id, f"{routed:.4f}")

    for key, answer in answers.items():
        index.note(PREDICTIONS, key, system.classes[answer.argmax()] if system.classes else f"{answer:.4f}")
        if measured and measured.intervals:
            index.note(INTERVALS, key, "{:.4f} {:.4f}".format(*measured.intervals(answer, seconds[key])))
    return answers


def _unusable(exp: Experiment, system: System, test_set: str) -> dict[str, str]:
    skipped: dict[str, str] = {}
    for folder in vector_folders(exp, system.design, test_set):
        if folder.parent.name not in system.design.stand_ins:
            skipped |= read_table(folder / SKIPPED)
    if not KINDS.keys() & set(system.design.kinds):
        return skipped
    feats, training = exp.folder / "feats", describe_training(exp)
    trained = {checksum: key for key, checksum in read_table(feats / "train/utt2checksum").items()}
    for key, checksum in read_table(feats / test_set / "utt2checksum").items():
        if checksum in trained and not exp.memory.parent:  # stage 0 cannot see a copy in another format
            raise UserError(
                f"{key} of {test_set} is the same audio as the training utterance {trained[checksum]}. Remove one."
            )
    for key, hertz in read_table(feats / test_set / "utt2bandwidth").items():
        if not exp.settings.skip.allow_narrowband and (reason := too_narrow(float(hertz), training)):
            skipped[key] = reason
    return skipped | read_table(feats / test_set / SKIPPED)


def _long_utterances(
    exp: Experiment, system: System, test_set: str, utterances: list[Utterance]
) -> list[tuple[Utterance, Array, Array, float]]:
    """Those far longer than the training utterances, read in windows exactly as an exported model reads them.

    Each comes with its answer, its answer when routed by true gender, and its seconds of speech.
    """
    if not system.design.kinds or not set(system.design.kinds) <= KINDS.keys():
        return []
    durations, training = read_table(exp.folder / "feats" / test_set / "utt2dur"), describe_training(exp)
    recordings: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        if float(durations[utterance.id]) > whole_up_to(training):
            recordings.setdefault(utterance.audio, []).append(utterance)
    if not recordings:
        return []
    estimator, settings = Estimator(exp.settings, exp.rate, load_parameters(exp, system), training), exp.settings

    def answer(segments: list[Utterance]) -> Iterator[tuple[Utterance, Array, Array, float]]:
        for one, samples in read_utterances(segments, exp.rate, settings.audio.channel, settings.run.allow_pipes):
            with suppress(UnusableAudio):  # if no single window will do, the answer for the whole utterance stands
                windows = estimator.analyse([] if isinstance(samples, UnusableAudio) else [samples])
                [plain] = estimator.answers([windows])
                [routed] = estimator.answers([windows], one.gender or UNKNOWN_GENDER) if system.router else [plain]
                yield one, plain, routed, sum(window.seconds for window in windows)

    return [row for rows in parallel(lambda own: list(answer(own)), list(recordings.values())) for row in rows]


def _write(answers: dict[str, Array], system: System, index: Index, folder: Path, final: Path) -> None:
    folder.mkdir(exist_ok=True)
    if system.classes:
        write_shard(answers.items(), PROBABILITIES, folder, 0, index).write(PROBABILITIES, folder, final)
        (folder / "classes").write_text("".join(f"{name}\n" for name in system.classes), encoding="utf-8")
    else:
        index.write_tables(folder)
