"""The grid's cells: the vectors of one feature type under one crop, each made by a sub-experiment.

grid/<feature>/front_end/     the sub-experiment on whole utterances, with the features, the UBM and the T-matrix
grid/<feature>/work/<crop>/   a sub-experiment of that one; removed when done, for its statistics are large
grid/<feature>/cells/<crop>/  the vectors, which are all that is kept
"""

import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

from speaker_age.audio.excerpts import WINDOW_SETTINGS
from speaker_age.audio.stamps import STAMPS_FILE
from speaker_age.data.archive import write_scp
from speaker_age.data.index import write_shard
from speaker_age.data.origin import KIND, options_in, write_origin
from speaker_age.data.windows import by_utterance, read_windows
from speaker_age.files import conf
from speaker_age.settings import CropSettings
from speaker_age.stages import extractor, from_audio, ubm, vectors
from speaker_age.stages.copy_data import SURVEY_FILE
from speaker_age.stages.input_archives import Input
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import Output
from speaker_age.workflow.plan import VECTORS_STAGE
from speaker_age.workflow.shards import local_threads
from speaker_age.workflow.sub_experiments import SubExperiment, run_all

GRID = "grid"
WHOLE = CropSettings()
LSSVR, RBFNET, POOLED = "ivector_lssvr", "ivector_rbfnet", "pooled_lssvr"
KEPT_KINDS = ("ivector", "pooled")
SHAPED_BY = (*WINDOW_SETTINGS, "features", "normalisation", "crop", "ubm", "alignment", "extractor", "random")
MAX_AT_ONCE = 4  # cells whose statistics lie on the disk together


@dataclass(frozen=True)
class Cell:
    feature: str
    crop: CropSettings = WHOLE

    @property
    def name(self) -> str:
        return f"{self.crop.max_frames}_{self.crop.frame_position}" if self.crop.max_frames else "whole"

    @property
    def values(self) -> conf.Values:
        as_in_the_paper = {"systems": [LSSVR, POOLED], "augment": ["false"], "window_seconds": 0}
        return {"feature_type": self.feature, **as_in_the_paper, **asdict(self.crop)}


class Cells:
    """Makes and reads an experiment's cells. In a cell, `train` and `test` are its training and first test set."""

    def __init__(self, exp: Experiment) -> None:
        self.exp = exp
        self.sets = {"train": "train", "test": exp.test_sets[0]}
        self._front_ends: set[str] = set()  # the feature types whose front end this process has brought up to date

    def output(self, cell: Cell, kind: str, part: str) -> Output:
        """It depends on the audio and the settings alone, so neither a corrected age nor a deleted front end counts."""
        data = [self.exp.folder / "data" / name for name in self.sets.values()]
        inputs = [folder / file for folder in data for file in (STAMPS_FILE, SURVEY_FILE)]
        values = conf.values_of(conf.with_values(self.exp.settings, cell.values), SHAPED_BY)
        modules = [*(stage.__name__ for stage in (from_audio, ubm, extractor, vectors)), KINDS[kind].make.__module__]
        return Output(self.home(cell) / "cells" / cell.name / kind / part, modules, values, inputs, [kind, part])

    def is_current(self, cell: Cell) -> bool:
        return not any(self.output(cell, kind, part).why_stale() for kind, part in product(KEPT_KINDS, self.sets))

    def home(self, cell: Cell) -> Path:
        return self.exp.folder / GRID / cell.feature

    def make(self, cells: Iterable[Cell]) -> None:
        missing = [cell for cell in dict.fromkeys(cells) if not self.is_current(cell)]
        self._make_front_ends([cell.feature for cell in missing])
        for cell in missing:
            if cell.crop == WHOLE:
                self._keep_vectors(cell, self.home(cell) / "front_end")
        cropped = [cell for cell in missing if cell.crop != WHOLE]
        at_once = min(local_threads(self.exp.settings.run), MAX_AT_ONCE)
        for start in range(0, len(cropped), at_once):
            batch = {cell: self._work_on(cell) for cell in cropped[start : start + at_once]}
            label = f"cells {start + 1}-{start + len(batch)} of {len(cropped)}"
            run_all(list(batch.values()), self.exp, label)
            for cell, sub in batch.items():
                self._keep_vectors(cell, sub.folder)
                shutil.rmtree(sub.folder)

    def speech_frames(self, feature: str, part: str) -> dict[str, int]:
        """Before any crop, for each utterance that could be used."""
        windows = by_utterance(read_windows(self.output(Cell(feature), KEPT_KINDS[0], part).folder))
        shift = self.exp.settings.features.frame_shift / 1000
        return {key: round(sum(window.seconds for window in own) / shift) for key, own in windows.items()}

    def _make_front_ends(self, features: list[str]) -> None:
        cells = [Cell(feature) for feature in dict.fromkeys(features) if feature not in self._front_ends]
        subs = [SubExperiment(self.home(c) / "front_end", self.exp.folder, VECTORS_STAGE, c.values) for c in cells]
        if subs:
            run_all(subs, self.exp, "front ends")
        self._front_ends.update(features)

    def _work_on(self, cell: Cell) -> SubExperiment:
        home = self.home(cell)
        return SubExperiment(home / "work" / cell.name, home / "front_end", VECTORS_STAGE, cell.values)

    def _keep_vectors(self, cell: Cell, sub: Path) -> None:
        for kind, (part, name) in product(KEPT_KINDS, self.sets.items()):
            _keep(Input.named(sub / "vectors" / kind / name, "vectors"), self.output(cell, kind, part))


def _keep(source: Input, output: Output) -> None:
    def build(partial: Path) -> str:
        keys = source.archive.keys
        index = write_shard(zip(keys, source.archive.read(keys), strict=True), "vectors", partial)
        write_scp(partial / "vectors.scp", index.places, output.folder)
        source.pass_on({}, partial)
        # Without the digests of the UBM and the T-matrix, which rounding may change if the front end is made again.
        write_origin(options_in(source.origin) | {KIND: source.origin[KIND]}, partial)
        return f"{len(keys)} windows"

    output.make(build)


def effective(cell: Cell, longest: int) -> Cell:
    """A crop that no utterance exceeds is the whole utterance, wherever it is taken."""
    return replace(cell, crop=WHOLE) if cell.crop.max_frames >= longest else cell
