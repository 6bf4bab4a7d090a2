"""What each stage compares. A study is a list of trials, each with the one that it is measured against."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from speaker_age.experiments.osman.cells import LSSVR, POOLED, RBFNET, WHOLE, Cell
from speaker_age.experiments.osman.grid import Trial
from speaker_age.settings import CropSettings, Settings

POSITIONS = ("beginning", "middle", "end")


@dataclass(frozen=True)
class Comparison:
    condition: tuple[str, ...]  # a value for each of the study's `conditions`
    trial: Trial
    reference: Trial


@dataclass(frozen=True)
class Study:
    name: str
    stage: int
    title: str
    conditions: tuple[str, ...]
    reference: str  # what differences are taken from, in words
    comparisons: Callable[[str, Settings], list[Comparison]]  # for one feature type


def _matched(feature: str, crop: CropSettings = WHOLE) -> Trial:
    return Trial(Cell(feature, crop), Cell(feature, crop))


def _frames(feature: str, settings: Settings) -> list[Comparison]:
    crops = {str(frames): CropSettings(frames) for frames in sorted(settings.grid.grid_frames)} | {"whole": WHOLE}
    return [Comparison((label,), _matched(feature, crop), _matched(feature)) for label, crop in crops.items()]


def _position(feature: str, settings: Settings) -> list[Comparison]:
    trials = {where: _matched(feature, CropSettings(settings.grid.grid_position_frames, where)) for where in POSITIONS}
    return [Comparison((where,), trial, trials["middle"]) for where, trial in trials.items()]


def _mismatch(feature: str, settings: Settings) -> list[Comparison]:
    cells = {str(frames): Cell(feature, CropSettings(frames)) for frames in sorted(settings.grid.grid_mismatch_frames)}
    return [
        Comparison((train, test), Trial(cells[train], cells[test]), Trial(cells[test], cells[test]))
        for train, test in product(cells, cells)
    ]


def _pooled(feature: str, settings: Settings) -> list[Comparison]:
    comparisons = []
    for seconds in sorted(set(settings.grid.grid_seconds)):
        cell = Cell(feature, CropSettings(round(seconds * 1000 / settings.features.frame_shift)))
        pooled, ivector = Trial(cell, cell, POOLED), Trial(cell, cell)
        comparisons += [Comparison((str(seconds), trial.system), trial, pooled) for trial in (pooled, ivector)]
    return comparisons


def _regressors(feature: str, settings: Settings) -> list[Comparison]:
    lssvr, network = _matched(feature), Trial(Cell(feature), Cell(feature), RBFNET)
    return [Comparison((trial.system,), trial, lssvr) for trial in (lssvr, network)]


def _features(feature: str, settings: Settings) -> list[Comparison]:
    return [Comparison((), _matched(feature), _matched(settings.grid.grid_features[0]))]


STUDIES = (
    Study("frames", 9, "Number of frames (Figures 6 to 9)", ("frames",), "whole utterances", _frames),
    Study("position", 10, "Position of the frames", ("position",), "the middle", _position),
    Study("mismatch", 11, "Training against test length (Tables 3 and 4)", ("training frames", "test frames"),
          "training at the test length", _mismatch),
    Study("pooled", 12, "Pooled features against i-vectors (Table 5)", ("seconds", "system"), POOLED, _pooled),
    Study("regressors", 13, "LSSVR and the RBF network, on whole utterances", ("system",), LSSVR, _regressors),
    Study("features", 13, "Feature types, on whole utterances", (), "the first feature type", _features),
)  # fmt: skip
