"""The plots of a test set's report, and of a comparison."""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

import numpy as np

from speaker_age.hints import Array
from speaker_age.reports import metrics
from speaker_age.reports.canvas import CONSTANT_STYLE, canvas, series_style
from speaker_age.reports.contents import Picture
from speaker_age.reports.metrics import Estimate
from speaker_age.reports.results import Scored

MAX_POINTS = 1500  # in a panel
AGE_BINS = 10
NAME_CHARACTERS, NAME_LINES = 20, 4  # a longer name is broken into lines
MAE_LABEL = "MAE (years)"


def predicted_against_true(systems: dict[str, Scored]) -> Picture:
    """A panel for each system, all on one scale."""
    everything = np.concatenate([ages for own in systems.values() for ages in (own.truth.ages, own.predicted)])
    limits, columns = (everything.min() - 2, everything.max() + 2), 1 if len(systems) == 1 else 2
    with canvas([3.1 if columns == 1 else 1.9] * len(systems), columns) as drawn:
        for number, (axes, (name, own)) in enumerate(zip(drawn.axes, systems.items(), strict=True)):
            ages, step = own.truth.ages, len(own.predicted) // MAX_POINTS + 1
            style = {"color": series_style(number)["color"], "alpha": float(np.clip(200 / len(ages), 0.2, 0.7))}
            axes.plot(ages[::step], own.predicted[::step], ".", markersize=4, markeredgewidth=0, **style)
            axes.plot(limits, limits, color="black", linewidth=0.7)
            axes.axhline(np.median(own.constant), **CONSTANT_STYLE)
            axes.set(title=_broken(name), xlabel="true age", xlim=limits, ylim=limits)
            axes.set_ylabel("" if number % columns else "predicted age")
            axes.locator_params(nbins=5)
    return drawn.picture


def error_by_age(systems: dict[str, Scored], samples: int) -> Picture:
    """Mean absolute and mean signed error in bins of true age, over the number of speakers in each bin."""
    fullest = max(systems.values(), key=lambda own: len(own.utterances))
    years = np.ceil((np.ptp(np.floor(fullest.truth.ages)) + 1) / AGE_BINS)
    with canvas([1.8, 1.5, 0.7]) as drawn:
        absolute, signed, counts = drawn.axes
        lines = []
        for number, own in enumerate(systems.values()):
            speakers, errors, bins = own.truth.speakers, own.predicted - own.truth.ages, _bins(own, years)
            places = np.array(list(bins)) + 0.5 * years * offset(number, len(systems))
            for axes, values in (absolute, np.abs(errors)), (signed, errors):
                means = [metrics.mean_of(values[rows], speakers[rows], samples) for rows in bins.values()]
                line = points(axes, places, means, number, joined=True)
            lines.append(line)
        bins, speakers = _bins(fullest, years), fullest.truth.speakers
        missed = fullest.constant - fullest.truth.ages
        for axes, values in (absolute, np.abs(missed)), (signed, missed):
            [constant] = axes.plot(list(bins), [values[rows].mean() for rows in bins.values()], **CONSTANT_STYLE)
        sizes = [len(set(speakers[rows])) for rows in bins.values()]
        counts.bar_label(counts.bar(list(bins), sizes, 0.85 * years, color="#c3c9d4"))
        signed.axhline(0, color="black", linewidth=0.7)
        absolute.set(ylabel=MAE_LABEL, ylim=(0, None), xlim=counts.get_xlim(), xticklabels=[])
        signed.set(ylabel="predicted minus true", xlim=counts.get_xlim(), xticklabels=[])
        counts.set(xlabel="true age", ylabel="speakers", yticks=[], ylim=(0, 1.4 * max(sizes)))
        drawn.legend([*lines, constant], [*systems, "constant"])
    return drawn.picture


def _bins(scored: Scored, years: float) -> dict[float, Array]:
    """The rows in each bin of true age, by the middle of its completed years."""
    numbers = scored.truth.ages // years
    return {(number + 0.5) * years - 0.5: numbers == number for number in np.unique(numbers)}


def errors_by_row(
    rows: list[str], systems: Mapping[str, Sequence[Estimate | None]], constants: Sequence[float | None]
) -> Picture:
    """In each row, each system's MAE with its interval, and a stroke for the constant guess."""
    names = [_broken(row) for row in rows]
    tallest = max((1 + name.count("\n") for name in names), default=1)
    with canvas([0.6 + len(rows) * max(0.3, 0.11 * len(systems), 0.15 * tallest)]) as drawn:
        [axes], places = drawn.axes, np.arange(len(rows))
        lines = [
            points(axes, places + 0.7 * offset(number, len(systems)), errors, number, across=True)
            for number, errors in enumerate(systems.values())
        ]
        constant = axes.vlines(np.array(constants, float), places - 0.4, places + 0.4, **CONSTANT_STYLE)
        axes.set_yticks(places, names)
        axes.set(xlabel=MAE_LABEL, xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
        drawn.legend([*lines, constant], [*systems, "constant"])
    return drawn.picture


def confusions(matrices: dict[str, Array], classes: list[str]) -> Picture:
    """Counts (classes, classes), shown in per cent of each true class."""
    with canvas([3.1] * len(matrices)) as drawn:
        for axes, (name, counts) in zip(drawn.axes, matrices.items(), strict=True):
            shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            axes.pcolormesh(range(len(classes)), range(len(classes)), shares, cmap="Blues", vmin=0, vmax=100)
            for (row, column), share in np.ndenumerate(shares):
                colour = "white" if share > 55 else "black"
                axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
            crowded = len(classes) * max(map(len, classes)) > 35
            axes.set_xticks(range(len(classes)), map(_broken, classes), rotation=90 if crowded else 0)
            axes.set_yticks(range(len(classes)), map(_broken, classes))
            axes.set(title=name, xlabel="predicted class", ylabel="true class", ylim=(len(classes) - 0.5, -0.5))
    return drawn.picture


def points(
    axes: Any,
    places: Array,
    estimates: Sequence[Estimate | None],
    number: int,
    joined: bool = False,
    across: bool = False,
) -> Any:
    """Draw series `number`, and return its line. An estimate without an interval gets a hollow marker."""
    value, low, high = np.array([(e.value, e.low, e.high) if e else [None] * 3 for e in estimates], float).T
    style, sure = series_style(number), np.isfinite(low)
    x, y = (value, places) if across else (places, value)
    (axes.hlines if across else axes.vlines)(places, low, high, color=style["color"], linewidth=0.9, alpha=0.7)
    [line] = axes.plot(x, y, linestyle="-" if joined else "", **style)
    axes.plot(x[~sure], y[~sure], linestyle="", markerfacecolor="white", **style)
    return line


def offset(number: int, count: int) -> float:
    """Spreads `count` series over one unit around 0, so that their intervals do not hide each other."""
    return (number + 0.5) / count - 0.5


def _broken(name: str) -> str:
    """A name that is too long loses its middle. Its end tells experiments apart, or counts a group's speakers."""
    lines = wrap(name, NAME_CHARACTERS)
    return "\n".join(lines if len(lines) <= NAME_LINES else [lines[0], "...", *lines[2 - NAME_LINES :]])
