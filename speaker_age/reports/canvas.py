"""The look that all plots share, and their files. By default a plot is as wide as one column of a paper."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from textwrap import fill
from typing import Any

from speaker_age.reports.contents import Picture

# Okabe and Ito's colours, which stay apart for colour-blind readers. The markers do the same in black and white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = "os^Dv<>pP"
CONSTANT_STYLE: dict[str, Any] = {"color": "#737d8e", "linestyle": "--", "linewidth": 1}
COLUMN_INCHES, FONT_POINTS = 3.3, 8
LINE_CHARACTERS, LINE_INCHES = 54, 0.17  # of that type, across one column
HANDLE_CHARACTERS = 7
# Without a date, a rerun writes the same bytes.
METADATA: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
FORMATS = tuple(METADATA)
STYLE = {
    "text.parse_math": False,  # a $ in a user's class name is not TeX
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titleweight": "normal",
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "speaker-age",
}


@dataclass
class Canvas:
    """A grid of panels; `picture` holds its files once the `with` block of `canvas` has ended."""

    figure: Any
    axes: list[Any]
    picture: Picture = field(default_factory=dict)

    def legend(self, handles: Sequence[Any], names: Sequence[str]) -> None:
        """Above the panels, in as many columns as fit. The figure grows by its height."""
        names = [fill(name, LINE_CHARACTERS - HANDLE_CHARACTERS) for name in names]
        columns = max(1, LINE_CHARACTERS // (HANDLE_CHARACTERS + max(map(len, names))))
        lines = -(-sum(1 + name.count("\n") for name in names) // columns)
        self.figure.set_figheight(self.figure.get_figheight() + lines * LINE_INCHES)
        self.figure.legend(handles, names, loc="outside upper center", ncols=columns)


@contextmanager
def canvas(
    heights: Sequence[float],
    columns: int = 1,
    width: float = COLUMN_INCHES,
    font: float = FONT_POINTS,
    formats: Sequence[str] = FORMATS,
) -> Iterator[Canvas]:
    """A panel for each of `heights`, in inches. They fill `columns` row by row."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    style: Any = STYLE | {"font.size": font, "axes.prop_cycle": matplotlib.cycler(color=COLOURS)}  # type: ignore[attr-defined]
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page and the SVG file use the reader's fonts
        rows = heights[::columns]
        figure = Figure((width, sum(rows)))
        grid = figure.add_gridspec(len(rows), columns, height_ratios=rows)
        result = Canvas(figure, [figure.add_subplot(grid[number]) for number in range(len(heights))])
        yield result
        ConstrainedLayoutEngine().execute(figure)  # once: left to the figure, it would run again for each format
        for form in formats:
            figure.savefig(stream := io.BytesIO(), format=form, dpi=200, metadata=METADATA[form])
            result.picture[form] = stream.getvalue()


def series_style(number: int) -> dict[str, str]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
