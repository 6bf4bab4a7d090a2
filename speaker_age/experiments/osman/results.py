"""The figures of one comparison for one group, and the paper's own for aGender."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speaker_age.backends.base import Examples
from speaker_age.errors import UserError
from speaker_age.experiments.osman.grid import Grid
from speaker_age.experiments.osman.groups import Group
from speaker_age.experiments.osman.studies import Comparison, Study
from speaker_age.hints import Array
from speaker_age.reports import metrics
from speaker_age.reports.metrics import Difference, Estimate

PAPER_FILE = "osman2023.csv"  # in a recipe's conf/
PAPER_FIGURES = {
    "MAE": "{}",
    "r": "r {}",
    "gain (%)": "gain {}%",
}  # the last columns of that file, and how each is quoted
Paper = dict[tuple[str, ...], dict[str, float]]  # `paper_key` -> those that the paper gives


@dataclass(frozen=True)
class Result:
    group: str
    feature: str
    condition: tuple[str, ...]
    scored: int
    total: int
    mae: Estimate
    pearson: Estimate
    constant_mae: float
    gain_over_constant: Estimate  # in years, paired
    difference: Difference | None  # its MAE minus the reference's, paired; None for the reference itself
    gain: Estimate | None  # the share of the reference's error that it saves
    paper: str | None
    paper_figures: dict[str, float]  # the same as numbers


def measure(grid: Grid, study: Study, comparison: Comparison, group: Group, paper: Paper) -> Result:
    truth, samples = Examples(group.test, {}), grid.settings.scoring.bootstrap_samples
    ages, speakers, predicted = truth.ages, truth.speakers, grid.predicted(comparison.trial, group)
    errors, reference = np.abs(predicted - ages), np.abs(grid.predicted(comparison.reference, group) - ages)
    constant = np.abs(np.median(Examples(group.train, {}).ages) - ages)
    figures = metrics.regression_figures(ages, predicted, speakers, samples)
    compared = comparison.trial != comparison.reference
    quoted = paper.get(paper_key(study, comparison, group.name), {})
    return Result(
        group.name,
        comparison.trial.train.feature,
        comparison.condition,
        scored=len(ages),
        total=group.total,
        mae=figures["mae"],
        pearson=figures["pearson"],
        constant_mae=float(constant.mean()),
        gain_over_constant=metrics.paired(constant - errors, speakers, samples),
        difference=metrics.paired(errors - reference, speakers, samples) if compared else None,
        gain=relative_gain(errors, reference, speakers, samples) if compared else None,
        paper=", ".join(PAPER_FIGURES[name].format(value) for name, value in quoted.items()) or None,
        paper_figures=quoted,
    )


def relative_gain(errors: Array, reference: Array, speakers: Array, samples: int) -> Estimate:
    """Table 5's "improvement": 1 - MAE / the reference's MAE, paired. All (n,)."""
    own, other = metrics.resampled_sums(np.column_stack([errors, reference]), speakers, samples).T
    return metrics.estimate(1 - own / np.where(other > 0, other, np.nan))


def paper_key(study: Study, comparison: Comparison, group: str) -> tuple[str, ...]:
    """It names the crops, so that another grid never stands beside figures for different lengths."""
    trial = comparison.trial
    return study.name, group, trial.train.feature, trial.system, trial.train.name, trial.test.name


def read_paper(path: Path) -> Paper:
    paper: Paper = {}
    rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    for number, row in enumerate(rows, start=1):
        if not row or row[0].startswith("#"):
            continue
        try:
            paper[tuple(row[:6])] = {
                name: float(text) for name, text in zip(PAPER_FIGURES, row[6:], strict=True) if text
            }
        except ValueError:
            fault = "expected nine fields, of which the last three are numbers or empty"
            raise UserError(f"{path}:{number}: {fault}. Correct the line.") from None
    return paper
