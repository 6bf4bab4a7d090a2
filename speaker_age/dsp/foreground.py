"""Which parts of a recording belong to its main speaker, and where to cut them into windows.

Everything here works on cells: the mean power of each 20 ms, (cells,).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from speaker_age.hints import Array

CELLS_PER_SECOND = 50
PIECE = 2 * CELLS_PER_SECOND  # loudness is judged in pieces of this many cells
PIECE_RANK = 10  # a piece is as loud as its tenth loudest cell, so that a click does not count
LOUDEST_PIECES, SHOUT_DB = 3, 10
EMPHASIS_DB = 3  # how far the main level may lie under that of the loudest pieces
MARGIN = CELLS_PER_SECOND  # kept on either side of the speaker's voice, for its soft sounds and a sample of the room
PAUSE = 8  # cells without speech that are a pause, and not the closure of a consonant
PATIENCE = 1.25  # a window grows by up to this factor while it waits for a pause


class Cut(NamedTuple):
    """A window of the cells from `first` up to `last`. Those before `own` belong to the window before it too."""

    first: int
    own: int
    last: int


def piece_levels(power: Array) -> Array:
    """(cells,) -> (pieces,)."""
    pieces = np.zeros((-(-len(power) // PIECE), PIECE), power.dtype)
    pieces.ravel()[: len(power)] = power
    return np.partition(pieces, -PIECE_RANK, axis=1)[:, -PIECE_RANK]


def foreground(power: Array, gap: float, is_voice: Callable[[int], bool]) -> Array:
    """The cells near lasting sound that is within `gap` dB of the main voice. (cells,) -> (cells,) of bool.

    `is_voice` judges a piece by its number, so that a loud beep is not taken for the main voice.
    """
    levels = piece_levels(power)
    if (kept := _near_sound(power, levels.max() / 10 ** (gap / 10))).all():
        return kept
    voices: list[float] = []
    power = power.copy()
    for piece in np.argsort(-levels).tolist():
        if not levels[piece] or len(voices) == LOUDEST_PIECES:
            break
        if is_voice(piece):
            voices.append(levels[piece])
        elif not voices:
            power[piece * PIECE : (piece + 1) * PIECE] = levels[piece] = 0
    return _near_sound(power, _main_level(levels, voices) / 10 ** (gap / 10)) if voices else kept


def _main_level(levels: Array, loudest: list[float]) -> float:
    """The level of a typical piece of the main voice, from those of all pieces and of the loudest few with a voice.

    It stays close to the loudest few, so no amount of faint sound can lower it much. One shout or cough lifts it only
    to SHOUT_DB under itself.
    """
    loud = max(loudest[-1], loudest[0] / 10 ** (SHOUT_DB / 10))
    levels = np.minimum(levels, loud).astype(float)
    return max(float(np.quantile(levels, 0.5, weights=levels, method="inverted_cdf")), loud / 10 ** (EMPHASIS_DB / 10))


def _near_sound(power: Array, level: float) -> Array:
    """The cells within MARGIN of one that reaches `level` and has enough such neighbours to be no tick."""
    loud = power >= level
    return _count_nearby(loud & (_count_nearby(loud) >= min(PIECE_RANK, np.count_nonzero(loud)))) > 0


def _count_nearby(marked: Array) -> Array:
    """How many cells within MARGIN of each are marked. (cells,) -> (cells,)."""
    return np.convolve(marked, np.ones(2 * MARGIN + 1, np.float32))[MARGIN:-MARGIN]


def cut_points(speech: Array, size: int) -> list[Cut]:
    """Windows with about `size` cells of speech each, which end at pauses. `speech` is (cells,) of bool.

    The last window reaches back until it is full, and owns only what is new in it. Since the earlier ones do not
    depend on what follows them either, a mean that is weighted by what each owns cannot jump as a recording grows.
    """
    spoken = np.flatnonzero(speech)
    before_pause = np.diff(spoken) > PAUSE
    cuts, first, used = [], 0, 0
    while len(spoken) - used > size:
        waiting = before_pause[used + size - 1 : used + round(PATIENCE * size)]
        end = used + size + int(waiting.argmax()) if waiting.any() else used + round(PATIENCE * size)
        if end >= len(spoken):
            break
        last = int(spoken[end - 1] + spoken[end] + 1) // 2
        cuts.append(Cut(first, first, last))
        first, used = last, end
    reach_back = int(spoken[-size]) if cuts else first
    return [*cuts, Cut(min(reach_back, first), first, len(speech))]
