"""Trials: a regressor for each group, trained on one cell and tested on the same or another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speaker_age.backends.systems import spec_of
from speaker_age.data.datadir import Utterance, data_dir_files, write_data_dir
from speaker_age.data.index import SKIPPED
from speaker_age.data.keyed import read_table, write_keyed
from speaker_age.experiments.osman.cells import GRID, LSSVR, Cell, Cells, effective
from speaker_age.experiments.osman.groups import Group, split_groups
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.stages.apply_backend import PREDICTIONS, apply_backend, predictions_output
from speaker_age.stages.copy_data import read_survey
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.stages.train_backend import backend_output, train_backend
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.fingerprints import digest, read_record
from speaker_age.workflow.outputs import Output, stale
from speaker_age.workflow.plan import check_settings


@dataclass(frozen=True)
class Trial:
    train: Cell
    test: Cell
    system: str = LSSVR

    @property
    def name(self) -> str:
        return f"{self.train.name}_on_{self.test.name}"


class Grid:
    """Opening one computes the cells of whole utterances, whose lengths decide which other cells are needed."""

    def __init__(self, exp: Experiment) -> None:
        check_settings(exp, with_grid=True)
        self.exp, self.cells = exp, Cells(exp)
        # The groups take the place of --by-gender, and leave out what stage 7 has refused.
        self.settings = conf.with_values(exp.settings, {"by_gender": False, "allow_narrowband": True})
        self.rate = exp.settings.audio.sample_rate or read_survey(exp.folder / "data/train").sample_rate
        self.features = list(dict.fromkeys(self.settings.grid.grid_features))
        self.utterances = {part: exp.utterances(name) for part, name in self.cells.sets.items()}
        train, test, oldest_child = *self.utterances.values(), self.settings.grid.grid_oldest_child
        unusable = _refused_in_scoring(exp)
        split_groups(train, test, oldest_child, unusable)  # refuses before the long work

        self.cells.make(map(Cell, self.features))
        # Speech detection does not look at the features, so one type speaks for all.
        self.frames = {part: self.cells.speech_frames(self.features[0], part) for part in self.utterances}
        self.longest = max(max(counts.values()) for counts in self.frames.values())
        unusable |= {u.id for part, own in self.utterances.items() for u in own if u.id not in self.frames[part]}
        self.groups, self.too_small = split_groups(train, test, oldest_child, unusable)
        for group in self.groups:
            self._write_data(group, "train", group.train)
            self._write_data(group, "test", group.test)

    def run(self, trials: list[Trial]) -> None:
        """Only what is stale is touched, since hundreds of lines of "up to date" would hide the news."""
        trials = list(dict.fromkeys(map(self._effective, trials)))
        self.cells.make(cell for trial in trials for cell in (trial.train, trial.test))
        for trial in trials:
            for group in self.groups:
                if backend_output(*(training := self._training(trial, group))).why_stale():
                    train_backend(*training)
                if predictions_output(*(testing := self._testing(trial, group))).why_stale():
                    apply_backend(*testing)
            if self.scores(trial).why_stale():
                self._join_groups(trial)

    def is_done(self, trial: Trial) -> bool:
        trial = self._effective(trial)
        if not all(map(self.cells.is_current, {trial.train, trial.test})) or self.scores(trial).why_stale():
            return False
        return not any(
            backend_output(*self._training(trial, group)).why_stale()
            or predictions_output(*self._testing(trial, group)).why_stale()
            for group in self.groups
        )

    def predicted(self, trial: Trial, group: Group) -> Array:
        """The ages of `group.test`."""
        ages = read_table(self._predictions(self._effective(trial), group) / PREDICTIONS)
        return np.array([ages[utterance.id] for utterance in group.test], float)

    def scores(self, trial: Trial) -> Output:
        """The predictions of all groups together."""
        trial = self._effective(trial)
        folder = self.cells.home(trial.train) / "scores" / trial.system / trial.name
        return Output(folder, [__name__], {}, [self._predictions(trial, group) for group in self.groups])

    def _join_groups(self, trial: Trial) -> None:
        output = self.scores(trial)

        def build(partial: Path) -> str:
            ages = {key: age for folder in output.inputs for key, age in read_table(folder / PREDICTIONS).items()}
            write_keyed(partial / PREDICTIONS, ages)
            return f"{len(ages)} of {len(self.utterances['test'])} utterances scored"

        output.make(build)

    def _predictions(self, trial: Trial, group: Group) -> Path:
        return self.cells.home(trial.train) / "by_group" / trial.system / trial.name / group.name

    def _training(self, trial: Trial, group: Group) -> tuple[str, Path, VectorInputs, Path, Settings]:
        """The arguments of `train_backend`."""
        backend, vectors = spec_of(trial.system, self.settings).backend_name, self._vectors(trial, trial.train, "train")
        return backend, self._data(group, "train"), vectors, self._backend(trial, group), self.settings

    def _testing(self, trial: Trial, group: Group) -> tuple[Path, VectorInputs, Path, Settings, Path]:
        """The arguments of `apply_backend`."""
        vectors, out = self._vectors(trial, trial.test, "test"), self._predictions(trial, group)
        return self._backend(trial, group), vectors, out, self.settings, self._data(group, "test")

    def _vectors(self, trial: Trial, cell: Cell, part: str) -> VectorInputs:
        return VectorInputs([self.cells.output(cell, spec_of(trial.system, self.settings).kinds[0], part).folder])

    def _backend(self, trial: Trial, group: Group) -> Path:
        return self.cells.home(trial.train) / "backends" / trial.system / trial.train.name / group.name

    def _data(self, group: Group, part: str) -> Path:
        return self.exp.folder / GRID / "groups" / group.name / part

    def _write_data(self, group: Group, part: str, utterances: list[Utterance]) -> None:
        def build(partial: Path) -> str:
            write_data_dir(utterances, partial)
            return f"{len(utterances)} utterances"

        output = Output(
            self._data(group, part), [write_data_dir.__module__], {}, [], digest(data_dir_files(utterances))
        )
        if output.why_stale():
            output.make(build)

    def _effective(self, trial: Trial) -> Trial:
        return Trial(effective(trial.train, self.longest), effective(trial.test, self.longest), trial.system)


def _refused_in_scoring(exp: Experiment) -> set[str]:
    """Stage 7 judges the test audio (its bandwidth, copies of training audio), and the grid follows its verdict."""
    scores = [exp.folder / "scores" / name for name in exp.specs]
    for folder in (*scores, exp.folder / "report"):
        if not read_record(folder):
            raise stale(folder, "is missing or incomplete", 7)
    return {key for folder in scores for key in read_table(folder / SKIPPED)}
