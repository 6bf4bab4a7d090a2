"""The report's plots, as PNG bytes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from speaker_age.hints import Array

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
CONSTANT_COLOUR = "#8a93a3"
MAX_POINTS = 5000


class Canvas:
    """A grid of panels; `image` holds the picture once the `with` block of `canvas` has ended."""

    axes: list[Any]
    image: bytes


@contextmanager
def canvas(
    panels: int, columns: int = 3, size: tuple[float, float] = (3.7, 3.4), form: str = "png"
) -> Iterator[Canvas]:
    import matplotlib
    from matplotlib.figure import Figure

    style: Any = {
        "text.parse_math": False,  # a $ in a user's class name is not TeX
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # type: ignore[attr-defined]
        "axes.titlesize": 11,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style):
        columns = min(panels, columns)
        rows = -(-panels // columns)
        figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
        result, stream = Canvas(), io.BytesIO()
        result.axes = [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
        yield result
        figure.savefig(stream, format=form, dpi=100)
        result.image = stream.getvalue()


def predicted_against_true(systems: dict[str, tuple[Array, Array]], constant: float) -> bytes:
    """For each system, its true and its predicted ages."""
    with canvas(len(systems)) as picture:
        for axes, (name, (ages, predicted)) in zip(picture.axes, systems.items(), strict=True):
            step = len(ages) // MAX_POINTS + 1
            limits = min(ages.min(), predicted.min()) - 2, max(ages.max(), predicted.max()) + 2
            axes.plot(ages[::step], predicted[::step], ".", alpha=float(np.clip(300 / len(ages), 0.12, 0.7)))
            axes.plot(limits, limits, color="black", linewidth=0.8, label="exact")
            axes.axhline(constant, color=CONSTANT_COLOUR, linestyle="--", label="constant")
            axes.set(title=name, xlabel="true age", ylabel="predicted age", xlim=limits, ylim=limits)
        picture.axes[0].legend(loc="upper left")
    return picture.image


def error_by_age(systems: dict[str, tuple[Array, Array]]) -> bytes:
    """Mean absolute and mean signed error in about a dozen bins of true age."""
    with canvas(2, size=(5.5, 3.4)) as picture:
        for name, (ages, predicted) in systems.items():
            _, bins, counts = np.unique(ages // max(np.ptp(ages) // 12, 1), return_inverse=True, return_counts=True)
            style = {"color": CONSTANT_COLOUR, "linestyle": "--"} if name == "constant" else {"marker": "."}
            for axes, errors in zip(picture.axes, (np.abs(predicted - ages), predicted - ages), strict=True):
                axes.plot(np.bincount(bins, ages) / counts, np.bincount(bins, errors) / counts, label=name, **style)
        picture.axes[0].set(xlabel="true age", ylabel="mean absolute error (years)", ylim=(0, None))
        picture.axes[1].set(xlabel="true age", ylabel="predicted minus true (years)")
        picture.axes[1].axhline(0, color="black", linewidth=0.8)
        picture.axes[1].legend()
    return picture.image


def confusions(matrices: dict[str, Array], classes: list[str]) -> bytes:
    """Counts (classes, classes), shown in per cent of each true class."""
    with canvas(len(matrices), columns=2, size=(5.2, 4.6)) as picture:
        for axes, (name, counts) in zip(picture.axes, matrices.items(), strict=True):
            shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
            for (row, column), share in np.ndenumerate(shares):
                colour = "white" if share > 55 else "black"
                axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, fontsize=9)
            axes.set_xticks(range(len(classes)), classes)
            axes.set_yticks(range(len(classes)), classes)
            axes.set(title=name, xlabel="predicted class", ylabel="true class")
    return picture.image
