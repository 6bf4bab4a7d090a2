"""A picture of a timeline: each window's age and interval over time, with a panel for each recording."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from speaker_age.errors import UserError
from speaker_age.files.atomic import whole_file
from speaker_age.files.text import shown
from speaker_age.model.prediction import Prediction
from speaker_age.reports.canvas import COLOURS, FORMATS, canvas

MOST_PANELS = 12
VOICES = {"f": "sounds female", "m": "sounds male", None: "estimate"}


def check_plot_file(path: Path) -> None:
    if path.suffix[1:].lower() not in FORMATS:
        raise UserError(f"cannot tell the format of the plot {path}. End its name in .png, .svg or .pdf.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise UserError(f"cannot write the plot {path}. Name a file in a folder that exists and can be written to.")


def plot_timeline(predictions: Iterable[Prediction], file: str | os.PathLike[str]) -> None:
    check_plot_file(path := Path(file))
    panels: dict[str, list[Prediction]] = {}
    for row in [predictions] if isinstance(predictions, Prediction) else predictions:
        if row.start is not None and row.age is not None:
            panels.setdefault(row.id, []).append(row)
    if not panels:
        raise UserError(f"{path} was not drawn, since there is no window with an age. It takes the rows of a timeline.")
    if len(panels) > MOST_PANELS:
        logging.getLogger("speaker_age").warning(
            "%s shows the first %d of %d recordings", path, MOST_PANELS, len(panels)
        )
    form = path.suffix[1:].lower()
    with canvas([3] * min(len(panels), MOST_PANELS), width=9, font=10, formats=[form]) as drawn:
        for axes, (name, rows) in zip(drawn.axes, panels.items(), strict=False):
            _draw(axes, name, rows)
    with whole_file(path) as temporary:
        temporary.write_bytes(drawn.picture[form])


def _draw(axes: Any, name: str, rows: list[Prediction]) -> None:
    in_minutes = max(row.end or 0 for row in rows) > 300
    unit, series = 60 if in_minutes else 1, dict[str, list[Any]]()
    for row in rows:
        series.setdefault(_label(row), []).append(row)
    lines = []
    for number, own in enumerate(series.values()):
        colour = COLOURS[number % len(COLOURS)]
        starts, ends = [row.start / unit for row in own], [row.end / unit for row in own]
        lines.append(axes.hlines([row.age for row in own], starts, ends, colour, linewidth=2))
        if own[0].low is not None:
            middles, widths = (
                [(a + b) / 2 for a, b in zip(starts, ends, strict=True)],
                [(r.end - r.start) / unit for r in own],
            )
            heights, lows = [row.high - row.low for row in own], [row.low for row in own]
            axes.bar(middles, heights, widths, lows, color=colour, alpha=0.18, linewidth=0)
    axes.use_sticky_edges = False
    axes.set(title=shown(name, 80), xlabel="minutes" if in_minutes else "seconds", ylabel="age, with its 90% interval")
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.legend(lines, list(series), loc="upper left", bbox_to_anchor=(1, 1))


def _label(row: Prediction) -> str:
    names = [shown(row.speaker, 30)] if row.speaker else []
    return ", ".join(names + ([] if row.channel is None else [f"channel {row.channel}"])) or VOICES[row.gender]
