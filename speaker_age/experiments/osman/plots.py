"""The grid's plots, as PNG bytes."""

import numpy as np

from speaker_age.dsp.filterbanks import BANKS, filter_bank
from speaker_age.experiments.osman.results import Result
from speaker_age.hints import Array
from speaker_age.reports.plots import COLOURS, CONSTANT_COLOUR, canvas

DRAWN_FFT_SIZE = 8192  # fine enough to show the filters' shapes rather than their samples
LABELS = {"mae": "MAE (years)", "pearson": "Pearson r", "difference": "difference in MAE (years)", "gain": "gain (%)"}


def by_condition(results: list[Result], figure: str, axis: str, parts: int = 1) -> bytes:
    """A field of `Result` with its interval: a panel for each group, a line for each feature type.

    The horizontal axis holds the first `parts` values of the condition.
    """
    groups, features = (list(dict.fromkeys(getattr(r, name) for r in results)) for name in ("group", "feature"))
    ticks = list(dict.fromkeys(result.condition[:parts] for result in results))
    with canvas(len(groups), size=(4.6, 3.7)) as picture:
        for axes, group in zip(picture.axes, groups, strict=True):
            own = [result for result in results if result.group == group]
            for number, feature in enumerate(features):
                value, low, high = _bounds([r for r in own if r.feature == feature], figure)
                places = np.arange(len(ticks)) + 0.09 * (number - (len(features) - 1) / 2)
                style = "" if figure == "difference" else "-"
                [line] = axes.plot(places, value, marker="o", markersize=4, linestyle=style, label=feature)
                axes.vlines(places, low, high, color=line.get_color(), alpha=0.35)
            if figure == "mae":
                axes.axhline(own[0].constant_mae, color=CONSTANT_COLOUR, linestyle="--", label="constant")
            else:
                axes.axhline(0, color="black", linewidth=0.8)
            axes.set_xticks(range(len(ticks)), ["\n".join(tick) for tick in ticks], fontsize=9)
            axes.set(title=group, xlabel=axis, ylabel=LABELS[figure], xlim=(-0.5, len(ticks) - 0.5))
        axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2 * len(groups) + 1)
    return picture.image


def _bounds(results: list[Result], figure: str) -> Array:
    """Values, lower and upper ends; NaN where undefined. A reference differs from itself by 0. -> (3, results)."""
    estimates = (getattr(result, figure) for result in results)
    rows = [(each.value, each.low, each.high) if each else (0, 0, 0) for each in estimates]
    return np.array(rows, float).T * (100 if figure == "gain" else 1)


def filter_banks(count: int, rate: int) -> bytes:
    with canvas(len(BANKS), columns=2, size=(5.5, 2.2)) as picture:
        for axes, name in zip(picture.axes, BANKS, strict=True):
            bank = filter_bank(name, count, DRAWN_FFT_SIZE, rate)
            frequency = np.fft.rfftfreq(DRAWN_FFT_SIZE, 1 / rate)
            for number, response in enumerate(bank):
                axes.plot(frequency, response, color=COLOURS[number % 3], linewidth=0.8)
            axes.fill_between(frequency, bank[2 * count // 3], color=COLOURS[2 * count // 3 % 3], alpha=0.3)
            axes.set(title=name, xlabel="frequency (Hz)", ylabel="response")
    return picture.image


def age_distribution(parts: dict[str, dict[str, list[float]]]) -> bytes:
    """For each data set and each group in it, the ages of the speakers."""
    everyone = [age for groups in parts.values() for ages in groups.values() for age in ages]
    years = np.arange(int(min(everyone)), int(max(everyone)) + 2)
    with canvas(len(parts), size=(5.5, 3.2)) as picture:
        for axes, (part, groups) in zip(picture.axes, parts.items(), strict=True):
            axes.hist(list(groups.values()), years, stacked=True, label=list(groups), align="left", rwidth=0.9)
            axes.set(title=part, xlabel="age", ylabel="speakers")
            axes.locator_params(integer=True)
        picture.axes[0].legend()
    return picture.image
