"""Turns during which somebody else talks so much that they are not one speaker's audio."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from speaker_age.data.rows import Row
from speaker_age.data.stretches import Extent
from speaker_age.data.summary import Notes

MAX_SHARED = 0.5  # of a turn's length; brief overlaps are normal in talk


def without_overlapped(
    rows: Sequence[Row], unlabelled: Sequence[Row], extents: Mapping[str, Extent], notes: Notes
) -> list[Row]:
    """The rows that are mostly their speaker's alone. An `unlabelled` turn, as an interviewer's, is a voice too."""

    def end(row: Row) -> float:
        return row.stretch.end or (extents[row.path].seconds if row.path in extents else math.inf)

    files: dict[str, list[Row]] = {}
    for row in (*rows, *unlabelled):
        files.setdefault(os.path.realpath(row.path), []).append(row)
    shared: dict[str, float] = {}
    counted_to: dict[str, float] = {}  # so that two others who talk at once count once
    for turns in files.values():
        for earlier, later in _overlaps(turns):
            for place in (earlier.place, later.place):
                start = max(later.stretch.start, counted_to.get(place, 0))
                counted_to[place] = max(start, min(end(earlier), end(later)))
                shared[place] = shared.get(place, 0) + counted_to[place] - start
    kept = []
    for row in rows:
        if round(shared.get(row.place, 0), 6) > round(MAX_SHARED * (end(row) - row.stretch.start), 6):
            notes.drop("turns that lie mostly within other speakers' turns on the same channel", row.place)
        else:
            kept.append(row)
    return kept


def _overlaps(turns: Iterable[Row]) -> Iterator[tuple[Row, Row]]:
    """The pairs of one file's turns in which two speakers share a channel, in the order in which they begin to."""
    running: list[Row] = []
    for row in sorted(turns, key=lambda row: row.stretch.start):
        running = [other for other in running if (other.stretch.end or math.inf) > row.stretch.start]
        for other in running:
            channels = {row.stretch.channel, other.stretch.channel}
            if other.speaker != row.speaker and (len(channels) == 1 or None in channels):
                yield other, row
        running.append(row)
