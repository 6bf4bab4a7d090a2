"""Trials: a regressor for each group, trained on one cell and tested on the same or another."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speaker_age.backends.systems import System, design_of, fit_system
from speaker_age.data.keyed import write_keyed
from speaker_age.experiments.osman.cells import LSSVR, Cell, Cells, Output, effective
from speaker_age.experiments.osman.groups import Group, split_groups
from speaker_age.files import store
from speaker_age.files.records import digest, require_current
from speaker_age.hints import Array
from speaker_age.pipeline.archives import SKIPPED, read_table
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.opening import check_settings
from speaker_age.pipeline.outputs import log
from speaker_age.pipeline.predictions import PREDICTIONS, scores_folder
from speaker_age.settings import GenderSettings


@dataclass(frozen=True)
class Trial:
    train: Cell
    test: Cell
    system: str = LSSVR


class Grid:
    """Opening one computes the cells of whole utterances, whose lengths decide which other cells are needed."""

    def __init__(self, exp: Experiment) -> None:
        check_settings(exp, with_grid=True)
        self.exp, self.cells = exp, Cells(exp)
        self.settings = replace(exp.settings, gender=GenderSettings())  # the groups take the place of --by-gender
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
        self._scored = digest([utterance.id for group in self.groups for utterance in group.test])
        self._predictions: dict[Trial, dict[str, str]] = {}

    def run(self, trials: list[Trial]) -> None:
        trials = list(dict.fromkeys(map(self._effective, trials)))
        self.cells.make(cell for trial in trials for cell in (trial.train, trial.test))
        for trial in trials:
            self._train(trial)
            self._predict(trial)

    def is_done(self, trial: Trial) -> bool:
        trial = self._effective(trial)
        chain = (self.cells.output(trial.train), self.cells.output(trial.test), self._models(trial), self.scores(trial))
        return all(output.is_current for output in chain)

    def predicted(self, trial: Trial, group: Group) -> Array:
        """The ages of `group.test`."""
        if trial not in self._predictions:
            self._predictions[trial] = read_table(self.scores(trial).folder / PREDICTIONS)
        return np.array([self._predictions[trial][utterance.id] for utterance in group.test], float)

    def scores(self, trial: Trial) -> Output:
        trial = self._effective(trial)
        folder = self.cells.home(trial.train) / "scores" / trial.system / f"{trial.train.name}_on_{trial.test.name}"
        inputs = [self._models(trial).folder, self.cells.output(trial.test).folder, self._data("test")]
        return Output(folder, self.settings, [], inputs, self._scored)

    def _models(self, trial: Trial) -> Output:
        folder = self.cells.home(trial.train) / "backends" / trial.system / trial.train.name
        inputs = [self.cells.output(trial.train).folder, self._data("train")]
        extra = [trial.system, self.settings.grid.grid_oldest_child, [group.name for group in self.groups]]
        return Output(folder, self.settings, design_of(trial.system, self.settings).backend.groups, inputs, extra)

    def _train(self, trial: Trial) -> None:
        design = design_of(trial.system, self.settings)

        def build(partial: Path) -> str:
            for group in self.groups:
                examples = self.cells.examples(trial.train, design.kinds[0], "train", group.train)
                system = fit_system(design, examples, self.settings)
                store.save(system, partial / f"{group.name}.npz")
                log.info("%s: %s", group.name, system.notes)
            return ", ".join(f"{len(group.train)} {group.name}" for group in self.groups) + " utterances"

        self._models(trial).make(build)

    def _predict(self, trial: Trial) -> None:
        def build(partial: Path) -> str:
            ages: dict[str, str] = {}
            for group in self.groups:
                system = store.load(System, self._models(trial).folder / f"{group.name}.npz").rebuilt()
                vectors = self.cells.examples(trial.test, system.design.kinds[0], "test", group.test).vectors
                ages |= {u.id: f"{age:.4f}" for u, age in zip(group.test, system.predict(vectors), strict=True)}
            write_keyed(partial / PREDICTIONS, ages)
            return f"{len(ages)} of {len(self.utterances['test'])} utterances scored"

        self.scores(trial).make(build)

    def _effective(self, trial: Trial) -> Trial:
        return replace(trial, train=effective(trial.train, self.longest), test=effective(trial.test, self.longest))

    def _data(self, part: str) -> Path:
        return self.exp.folder / "data" / self.cells.sets[part]


def _refused_in_scoring(exp: Experiment) -> set[str]:
    """Stage 7 judges the test audio (its bandwidth, copies of training audio), and the grid follows its verdict."""
    refused: set[str] = set()
    for scores in (exp.folder / "scores" / name for name in exp.designs):
        require_current(scores, exp.settings, 7)
        refused |= read_table(scores_folder(scores, exp.test_sets[0]) / SKIPPED).keys()
    return refused
