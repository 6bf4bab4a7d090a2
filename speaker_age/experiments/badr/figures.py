"""From trials to figures with their spread, and to the bar charts that show them."""

from dataclasses import dataclass

import numpy as np

from speaker_age.experiments.badr.protocols import SHARED, UNSEEN, Trial
from speaker_age.hints import Array
from speaker_age.reports import plots
from speaker_age.reports.metrics import class_figures

TITLES = {UNSEEN: "Unseen speakers", SHARED: "Shared speakers (the paper's protocol)"}


@dataclass(frozen=True)
class Spread:
    """A figure in per cent over the splits. One split has no deviation."""

    mean: float
    deviation: float | None
    values: list[float]

    def __str__(self) -> str:
        return f"{self.mean:.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


def spread_of(values: Array) -> Spread:
    return Spread(float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else None, values.tolist())


@dataclass(frozen=True)
class Summary:
    """One contender under one protocol. Counts, and the figures for each class, are over all splits together."""

    accuracy: Spread
    uar: Spread
    guess: Spread
    scored: int
    total: int
    confusion: list[list[int]]
    by_class: dict[str, list[float]]
    chosen: list[str]


def summarise(trials: list[Trial]) -> Summary:
    confusions = np.array([trial.confusion for trial in trials])
    hits, present = np.diagonal(confusions, axis1=1, axis2=2), confusions.sum(axis=2)
    scored, pooled = present.sum(axis=1), confusions.sum(axis=0)
    return Summary(
        accuracy=spread_of(100 * hits.sum(axis=1) / scored),
        uar=spread_of(100 * (hits / np.maximum(present, 1)).sum(axis=1) / (present > 0).sum(axis=1)),
        guess=spread_of(100 * np.array([trial.guess_hits for trial in trials]) / scored),
        scored=int(scored.sum()),
        total=sum(trial.total for trial in trials),
        confusion=pooled.tolist(),
        by_class={name: (100 * values).tolist() for name, values in class_figures(pooled).items()},
        chosen=[trial.chosen for trial in trials],
    )


def accuracy_bars(rows: dict[str, dict[str, Summary]]) -> bytes:
    """A panel for each protocol, with a bar for each row's mean and a dot for each split."""
    with plots.canvas(len(TITLES), size=(5.5, 1.2 + 0.28 * len(rows))) as picture:
        for axes, colour, (protocol, title) in zip(picture.axes, plots.COLOURS, TITLES.items(), strict=False):
            own = [row[protocol] for row in rows.values()]
            axes.barh(list(rows), [summary.accuracy.mean for summary in own], color=colour, alpha=0.75)
            for place, summary in enumerate(own):
                values = summary.accuracy.values
                axes.plot(values, [place] * len(values), ".", color="black", markersize=4)
            axes.axvline(own[0].guess.mean, color="black", linestyle="--", linewidth=0.9)
            axes.set(title=title, xlabel="accuracy (%)", xlim=(0, 100), ylim=(len(rows) - 0.4, -0.6))
    return picture.image
