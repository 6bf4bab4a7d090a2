"""The grid's cells: the vectors of one feature type under one crop, each made by a sub-experiment.

grid/<feature>/front_end/     the sub-experiment on whole utterances, with the features, the UBM and the T-matrix
grid/<feature>/work/<crop>/   a sub-experiment of that one; removed when done, for its statistics are large
grid/<feature>/cells/<crop>/  the vectors, which are all that is kept
"""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from speaker_age.backends.base import Examples
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import Utterance
from speaker_age.files import conf
from speaker_age.files.records import new_record, read_record
from speaker_age.pipeline.archives import Index, read_table, write_shard
from speaker_age.pipeline.data import RATE_FILE, STAMPS_FILE
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.sub_experiments import SubExperiment, run_all
from speaker_age.settings import CropSettings, Settings
from speaker_age.workflow.shards import local_threads

GRID = "grid"
WHOLE = CropSettings()
LSSVR, RBFNET, POOLED = "ivector_lssvr", "ivector_rbfnet", "pooled_lssvr"
KINDS = ("ivector", "pooled")
SHAPED_BY = ("audio", "features", "normalisation", "crop", "ubm", "alignment", "extractor", "random")
VECTORS_STAGE = 5
MAX_AT_ONCE = 4  # cells whose statistics lie on the disk together


@dataclass(frozen=True)
class Output:
    """The arguments of `produce`, so that the grid can ask whether work is needed before it starts any."""

    folder: Path
    settings: Settings
    groups: Sequence[str]
    inputs: Sequence[Path]
    extra: Any = None

    @property
    def is_current(self) -> bool:
        present = read_record(self.folder)
        if not present or not all(path.is_file() or read_record(path) for path in self.inputs):
            return False
        return present.fingerprint == new_record(self.folder, *self._recipe).fingerprint

    def make(self, build: Callable[[Path], str]) -> None:
        if not self.is_current:  # hundreds of lines of "up to date" would hide the news
            produce(self.folder, build, *self._recipe)

    @property
    def _recipe(self) -> tuple[Settings, Sequence[str], Sequence[Path], Any]:
        return self.settings, self.groups, self.inputs, self.extra


@dataclass(frozen=True)
class Cell:
    feature: str
    crop: CropSettings = WHOLE

    @property
    def name(self) -> str:
        return f"{self.crop.max_frames}_{self.crop.frame_position}" if self.crop.max_frames else "whole"

    @property
    def values(self) -> conf.Values:
        return {"feature_type": self.feature, "systems": [LSSVR, POOLED], **asdict(self.crop)}


class Cells:
    """Makes and reads an experiment's cells. In a cell, `train` and `test` are its training and first test set."""

    def __init__(self, exp: Experiment) -> None:
        self.exp = exp
        self.sets = {"train": "train", "test": exp.test_sets[0]}
        self._front_ends: set[str] = set()  # the feature types whose front end this process has brought up to date

    def output(self, cell: Cell) -> Output:
        """It depends on the audio and the settings alone, so neither a corrected age nor a deleted front end counts."""
        data = [self.exp.folder / "data" / name for name in self.sets.values()]
        inputs = [folder / file for folder in data for file in (STAMPS_FILE, RATE_FILE)]
        settings = conf.with_values(self.exp.settings, cell.values)
        return Output(self.home(cell) / "cells" / cell.name, settings, SHAPED_BY, inputs)

    def home(self, cell: Cell) -> Path:
        return self.exp.folder / GRID / cell.feature

    def make(self, cells: Iterable[Cell]) -> None:
        missing = [cell for cell in dict.fromkeys(cells) if not self.output(cell).is_current]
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

    def examples(self, cell: Cell, kind: str, part: str, utterances: list[Utterance]) -> Examples:
        archive = Archive.of_output(self.output(cell).folder / f"{kind}_{part}.scp")
        return Examples(utterances, {kind: archive.stack([utterance.id for utterance in utterances])})

    def speech_frames(self, feature: str, part: str) -> dict[str, int]:
        """Before any crop, for each utterance that could be used."""
        table = read_table(self.output(Cell(feature)).folder / f"utt2num_frames_{part}")
        return {key: int(count) for key, count in table.items()}

    def _make_front_ends(self, features: list[str]) -> None:
        cells = [Cell(feature) for feature in dict.fromkeys(features) if feature not in self._front_ends]
        subs = [SubExperiment(self.home(c) / "front_end", self.exp.folder, VECTORS_STAGE, c.values) for c in cells]
        if subs:
            run_all(subs, self.exp, "front ends")
        self._front_ends.update(features)

    def _work_on(self, cell: Cell) -> SubExperiment:
        home = self.home(cell)
        return SubExperiment(home / "work" / cell.name, home / "front_end", VECTORS_STAGE, cell.values)

    def _keep_vectors(self, cell: Cell, source: Path) -> None:
        output = self.output(cell)

        def build(partial: Path) -> str:
            for part, name in self.sets.items():
                shutil.copyfile(source / "feats" / name / "utt2num_frames", partial / f"utt2num_frames_{part}")
                for kind in KINDS:
                    archive = Archive.of_output(source / "vectors" / kind / name / "vectors.scp")
                    entries = zip(archive.keys, archive.read(archive.keys), strict=True)
                    index = write_shard(entries, f"{kind}_{part}", partial, 0, Index())
                    index.write(f"{kind}_{part}", partial, output.folder)
            return "i-vectors and pooled features"

        output.make(build)


def effective(cell: Cell, longest: int) -> Cell:
    """A crop that no utterance exceeds is the whole utterance, wherever it is taken."""
    return replace(cell, crop=WHOLE) if cell.crop.max_frames >= longest else cell
