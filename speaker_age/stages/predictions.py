"""Reading systems' predictions for a test set, with what is known of how they were made."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.backends.systems import labelled_for
from speaker_age.backends.trained_system import age_if
from speaker_age.data.datadir import SYNTHETIC, Utterance, label_files, read_labels, real
from speaker_age.data.fields import parse_number
from speaker_age.data.keyed import read_keyed, read_table
from speaker_age.data.origin import options_in
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.files.text import Problems
from speaker_age.model.card import Calibration
from speaker_age.reports.labels import files_of, label_names, read_group_labels
from speaker_age.reports.results import Scored
from speaker_age.reports.sections import GENERAL_NOTE, caveats_for
from speaker_age.reports.setup import systems_table
from speaker_age.reports.tables import Table
from speaker_age.settings import Settings
from speaker_age.stages.apply_backend import CONSTANT, FEMALES, INTERVALS, PREDICTIONS, SAME_AUDIO, at_least_table
from speaker_age.stages.cross_validate import CORPUS, FOLDS
from speaker_age.stages.train_backend import ABOUT_FILE, CALIBRATION_FILE, SPEAKERS_FILE, About, read_about
from speaker_age.workflow.fingerprints import is_output, read_record

CORPUS_FOLDS = f"{CORPUS}_{FOLDS}"
CORPUS_FOLDS_NOTE = (
    "Each corpus was scored by systems that were trained on the others alone, and its constant guess is theirs too. "
    "Any intervals for single utterances come from those others, so they may not hold for it."
)


@dataclass(frozen=True)
class ScoredSet:
    name: str  # its key in results.json
    data: Path
    predictions: dict[str, Path]  # by system

    def inputs(self, settings: Settings) -> list[Path]:
        """What a report on it depends on."""
        labels = [*label_files(self.data), *files_of(self.data, label_names(settings.study.by_label))]
        return labels + [path if is_output(path) else _table_of(path) for path in self.predictions.values()]

    @property
    def abouts(self) -> dict[str, About]:
        return {system: read_about(folder) for system, folder in self.predictions.items() if _is_ours(folder)}


def scored_sets(data: Path, predictions: list[Path], further: list[str]) -> list[ScoredSet]:
    """A system is named after its folder or file. Each of the `further` sets lies beside `data`, and in each folder."""
    predictions = [path.parent if path.name == PREDICTIONS else path for path in predictions]
    paths = [path.resolve().with_suffix("") if path.is_file() else path.resolve() for path in predictions]
    depth = next((n for n in range(1, 9) if len({path.parts[-n:] for path in paths}) == len(paths)), None)
    if not depth:
        raise UserError("the same predictions are named twice. Name each once.")
    systems = {"_".join(path.parts[-depth:]): given for path, given in zip(paths, predictions, strict=True)}
    for path in predictions:
        if not _table_of(path).is_file():
            raise UserError(f"{path} has no {PREDICTIONS}. Name the output of steps/apply_backend.py, or such a file.")
    folds = predictions[0] / FOLDS
    first = ScoredSet(f"{folds.read_text().strip()}_folds" if folds.is_file() else "test", data, systems)
    return [first, *(ScoredSet(n, data.parent / n, {s: f / n for s, f in systems.items()}) for n in further)]


def _table_of(predictions: Path) -> Path:
    return predictions if predictions.is_file() else predictions / PREDICTIONS


def _is_ours(predictions: Path) -> bool:
    """Any other program's are a file of <utterance> <age>, and say nothing about their training data."""
    return (predictions / ABOUT_FILE).is_file()


def read_scores(scored_set: ScoredSet, settings: Settings) -> dict[str, Scored]:
    utterances, scored = real(read_labels(scored_set.data)), {}
    labels = read_group_labels(scored_set.data, label_names(settings.study.by_label), utterances)
    for name, folder in scored_set.predictions.items():
        classifier = _is_ours(folder) and bool(read_about(folder).classes)
        labelled = labelled_for(classifier, utterances, settings)
        predictions, guesses = _read_predictions(folder, labelled)
        usable = [utterance for utterance in labelled if utterance.id in predictions]
        if labelled and not usable:
            raise UserError(f"{folder} has no prediction for any utterance of {scored_set.data}. Check both paths.")
        if not usable:
            continue
        _check_unseen(usable, scored_set.data, folder)
        left_out = Counter({"in no class" if classifier else "without an age": len(utterances) - len(labelled)})
        left_out["that could not be used"] = len(labelled) - len(usable)
        keys, kind = [utterance.id for utterance in usable], str if classifier else float
        predicted, constant = (np.array([t[k] for k in keys], kind) for t in (predictions, guesses))
        intervals = read_table(folder / INTERVALS)
        bounds = np.array([intervals[key].split() for key in keys], float) if intervals.keys() >= set(keys) else None
        female = read_table(folder / FEMALES)
        chances = {age: read_table(folder / at_least_table(age)) for age in settings.scoring.at_least}
        at_least = {age: np.array([t[k] for k in keys], float) for age, t in chances.items() if t.keys() >= set(keys)}
        total, skipped = len(utterances), dict(+left_out)
        scored[name] = Scored(usable, predicted, constant, total, skipped, bounds, female, at_least, labels)
        by_gender = {gender: read_table(folder / f"utt2{age_if(gender)}") for gender in ("f", "m", None)}
        if any(by_gender.values()):
            routed = np.array([by_gender[u.gender].get(u.id, predictions[u.id]) for u in usable], float)
            scored[f"{name} (routed by true gender)"] = replace(
                scored[name], predicted=routed, intervals=None, female={}, at_least={}
            )
    return scored


def _read_predictions(path: Path, labelled: list[Utterance]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The prediction and the constant guess for each utterance."""
    if _is_ours(path):
        return read_table(path / PREDICTIONS), read_table(path / CONSTANT)
    ages = read_keyed(_table_of(path), parse_number, problems := Problems()).values
    problems.raise_any(_table_of(path), "Write a line of <utterance> <age> for each.")
    return ages, dict.fromkeys(ages, np.median([utterance.age or 0 for utterance in labelled] or [0]))


def _check_unseen(utterances: list[Utterance], data: Path, predictions: Path) -> None:
    """An error on speakers or audio that the back end has learnt from would be too low."""
    speakers, copies = read_table(predictions / SPEAKERS_FILE), read_table(predictions / SAME_AUDIO)
    for utterance in utterances:
        if utterance.speaker in speakers:
            raise UserError(
                f"speaker {utterance.speaker} of {data} is also in the training data of {predictions}. "
                "Keep each speaker on one side; utils/split_data_dir.py does that."
            )
        if utterance.id in copies:  # stage 0 cannot see a copy in another format
            raise UserError(
                f"{utterance.id} of {data} is the same audio as the training utterance {copies[utterance.id]}. "
                "Remove one."
            )


def caveats_of(sets: list[ScoredSet]) -> list[str]:
    abouts = sets[0].abouts.values()
    synthetic = any(a.training.synthetic for a in abouts) or any((each.data / SYNTHETIC).exists() for each in sets)
    decades = any(a.training.ages_are_decades for a in abouts) or any((s.data / "utt2age_kind").exists() for s in sets)
    caveats = caveats_for(synthetic, decades)
    for name, folder in sets[0].predictions.items():
        if (folder / CALIBRATION_FILE).is_file():
            caveats += (f"{name}: {each}." for each in store.load(Calibration, folder / CALIBRATION_FILE).warnings())
    if sets[0].name == CORPUS_FOLDS:
        caveats.append(CORPUS_FOLDS_NOTE)
    if any(about.from_general for about in abouts):
        caveats.append(GENERAL_NOTE)
    if foreign := [name for name, path in sets[0].predictions.items() if not _is_ours(path)]:
        caveats.append(
            f"Nothing is known of the training data of {', '.join(foreign)}. So it may hold these speakers, and the "
            "constant guess beside it is their own median."
        )
    return caveats


def training_size(scored_set: ScoredSet) -> str:
    training = max((about.training for about in scored_set.abouts.values()), key=lambda t: t.utterances, default=None)
    return f"{training.utterances} utterances of {training.speakers} speakers" if training else "unknown data"


def vector_settings(about: About) -> conf.Values:
    """Those that have shaped a system's vectors. They travel with the vectors, so they are true of any run."""
    return {name: value for origin in about.origins.values() for name, value in options_in(origin).items()}


def describe_systems(scored_set: ScoredSet) -> list[Table]:
    abouts = {system: about for system, about in scored_set.abouts.items() if about.origins}
    vectors = {system: list(about.origins) for system, about in abouts.items()}
    return [systems_table(vectors, {system: vector_settings(a) for system, a in abouts.items()})] if abouts else []


def made_with(folder: Path) -> conf.Values:
    """The settings of the step that wrote `folder` and of all steps before it, as far as their outputs still exist."""
    values: conf.Values = {}
    pending, seen = [folder.resolve()], set[Path]()
    for each in pending:
        if each not in seen and (record := read_record(each)):
            values = record.settings | values
            pending += (Path(os.path.normpath(each / relative)) for relative in record.inputs)
        seen.add(each)
    return options_in(values) | (vector_settings(read_about(folder)) if _is_ours(folder) else {})
