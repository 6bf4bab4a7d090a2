"""The grid's plots."""

import numpy as np

from speaker_age.dsp.filterbanks import BANKS, filter_bank
from speaker_age.experiments.osman.results import Result
from speaker_age.reports.canvas import COLOURS, CONSTANT_STYLE, canvas
from speaker_age.reports.contents import Picture
from speaker_age.reports.metrics import Estimate
from speaker_age.reports.plots import offset, points

DRAWN_FFT_SIZE = 8192  # fine enough to show the filters' shapes rather than their samples
LABELS = {"mae": "MAE (years)", "pearson": "Pearson r", "difference": "difference (years)", "gain": "gain (%)"}


def by_condition(results: list[Result], figure: str, axis: str, parts: int = 1) -> Picture:
    """A field of `Result` with its interval: a panel for each group, a line for each feature type.

    The horizontal axis holds the first `parts` values of the condition.
    """
    groups, features = (list(dict.fromkeys(getattr(r, name) for r in results)) for name in ("group", "feature"))
    ticks = list(dict.fromkeys(result.condition[:parts] for result in results))
    with canvas([2.1] * len(groups)) as drawn:
        for axes, group in zip(drawn.axes, groups, strict=True):
            own = [result for result in results if result.group == group]
            lines = {}
            for number, feature in enumerate(features):
                places = np.arange(len(ticks)) + 0.6 * offset(number, len(features))
                estimates = [_estimate(r, figure) for r in own if r.feature == feature]
                lines[feature] = points(axes, places, estimates, number, joined=figure != "difference")
            if figure == "mae":
                lines["constant"] = axes.axhline(own[0].constant_mae, **CONSTANT_STYLE)
            else:
                axes.axhline(0, color="black", linewidth=0.7)
            axes.set_xticks(range(len(ticks)), ["\n".join(tick) for tick in ticks], fontsize=7)
            axes.set(title=group, ylabel=LABELS[figure], xlim=(-0.5, len(ticks) - 0.5))
        axes.set(xlabel=axis)
        drawn.legend(list(lines.values()), list(lines))
    return drawn.picture


def _estimate(result: Result, figure: str) -> Estimate:
    """In the units of its axis. A reference differs from itself by 0."""
    return (getattr(result, figure) or Estimate(0, 0, 0)).scaled(100 if figure == "gain" else 1)


def filter_banks(count: int, rate: int) -> Picture:
    with canvas([1.3] * len(BANKS)) as drawn:
        for axes, name in zip(drawn.axes, BANKS, strict=True):
            bank = filter_bank(name, count, DRAWN_FFT_SIZE, rate)
            frequency = np.fft.rfftfreq(DRAWN_FFT_SIZE, 1 / rate)
            for number, response in enumerate(bank):
                axes.plot(frequency, response, color=COLOURS[number % 3], linewidth=0.5)
            axes.fill_between(frequency, bank[2 * count // 3], color=COLOURS[2 * count // 3 % 3], alpha=0.3)
            axes.set(title=name, xlabel="frequency (Hz)", ylabel="response")
    return drawn.picture


def age_distribution(parts: dict[str, dict[str, list[float]]]) -> Picture:
    """For each data set and each group in it, the ages of the speakers."""
    everyone = [age for groups in parts.values() for ages in groups.values() for age in ages]
    years = np.arange(int(min(everyone)), int(max(everyone)) + 2)
    with canvas([1.9] * len(parts)) as drawn:
        for axes, (part, groups) in zip(drawn.axes, parts.items(), strict=True):
            axes.hist(list(groups.values()), years, stacked=True, label=list(groups), align="left", rwidth=0.9)
            axes.set(title=part, xlabel="age", ylabel="speakers")
            axes.locator_params(integer=True)
        drawn.axes[0].legend()
    return drawn.picture
