"""From trials to figures with their spread, and to the bar charts that show them."""

from dataclasses import dataclass
from textwrap import fill

import numpy as np

from speaker_age.experiments.badr.protocols import SHARED, UNSEEN, Trial
from speaker_age.hints import Array
from speaker_age.reports.canvas import COLOURS, CONSTANT_STYLE, canvas
from speaker_age.reports.cells import Number, with_deviation
from speaker_age.reports.contents import Picture
from speaker_age.reports.metrics import class_figures
from speaker_age.reports.plots import offset

TITLES = {UNSEEN: "Unseen speakers", SHARED: "Shared speakers (the paper's protocol)"}


@dataclass(frozen=True)
class Spread:
    """A figure in per cent over the splits. One split has no deviation."""

    mean: float
    deviation: float | None
    values: list[float]

    @property
    def cell(self) -> Number:
        return with_deviation(self.mean, self.deviation)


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


def accuracy_bars(rows: dict[str, dict[str, Summary]]) -> Picture:
    """In each row, a bar for each protocol's mean, with a dot for each split."""
    with canvas([0.6 + 0.28 * len(rows)]) as drawn:
        [axes], bars = drawn.axes, []
        for number, protocol in enumerate(TITLES):
            own = [row[protocol].accuracy for row in rows.values()]
            places = np.arange(len(rows)) + 0.8 * offset(number, len(TITLES))
            bars.append(axes.barh(places, [each.mean for each in own], 0.4, color=COLOURS[number], alpha=0.75))
            axes.plot([each.values for each in own], places, ".", color="black", markersize=2)
        guess = axes.axvline(next(iter(rows.values()))[UNSEEN].guess.mean, **CONSTANT_STYLE)
        axes.set_yticks(range(len(rows)), [fill(name, 26) for name in rows])
        axes.set(xlabel="accuracy (%)", xlim=(0, 100), ylim=(len(rows) - 0.4, -0.6))
        drawn.legend([*bars, guess], [*TITLES.values(), "The guess"])
    return drawn.picture
