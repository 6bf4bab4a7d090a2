"""Where one channel of a call holds only the other party's voice, leaking in. It works on the power of each 20 ms."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speaker_age.hints import Array

LOUD, AUDIBLE = 0.03, 1e-3  # of the power of a channel's loudest sounds
STRONGEST_LEAK = 0.16  # -8 dB; a channel that follows another more closely is a second microphone on the same voice
DELAYS = range(-2, 16)  # in cells; an echo on the line comes late
SMEAR_CELLS = 2  # around that delay
FOLLOWS = 0.6  # the rank correlation of the two levels; hiss, or talk of its own, stays well under this
OWN_MARGIN = 10  # times the power that the leak explains
FLOOR_MARGIN = 30  # times the power of the channel's hiss
SOFT_CELLS = 4  # kept on either side of a party's own sounds, for the soft ones
FEWEST_CELLS, MOST_CELLS = 15, 20_000


def own_cells(power: Array, channel: int) -> Array:
    """The cells that are more than a leak from the other channels. (cells, channels) -> (cells,) of bool.

    None is marked for a channel that holds nothing but a leak.
    """
    own, explained, busy = power[:, channel], np.zeros(len(power)), np.zeros(len(power), bool)
    for other in np.delete(power, channel, axis=1).T:
        if leak := _leak(other, own):
            source = _nearby_max(np.roll(other, leak[1]), SMEAR_CELLS)
            explained += leak[0] * source
            busy |= source > AUDIBLE * np.quantile(other, 0.99)
    speaking = own > np.maximum(OWN_MARGIN * explained, FLOOR_MARGIN * np.quantile(own, 0.05))
    if busy.any() and np.count_nonzero(speaking) < FEWEST_CELLS:
        return np.zeros(len(power), bool)
    return ~busy | _nearby_max(speaking, SOFT_CELLS)


def _leak(source: Array, own: Array) -> tuple[float, int] | None:
    """The share of its power that `source` leaks into `own`, and the delay in cells. Both are (cells,)."""
    leading = np.flatnonzero((source > LOUD * np.quantile(source, 0.99)) & (source > own))
    if len(leading) < FEWEST_CELLS:
        return None
    leading = leading[:: len(leading) // MOST_CELLS + 1]
    heard = np.stack([own.take(leading + delay, mode="clip") for delay in DELAYS])
    ranks, led = _ranks(heard), _ranks(source[leading])
    best = int(np.argmax(ranks @ led))
    share = float(np.median(heard[best] / source[leading]))
    return (share, DELAYS[best]) if ranks[best] @ led > FOLLOWS * led @ led and 0 < share < STRONGEST_LEAK else None


def _ranks(values: Array) -> Array:
    """Centred on 0, along the last axis."""
    return values.argsort().argsort() - (values.shape[-1] - 1) / 2


def _nearby_max(values: Array, reach: int) -> Array:
    """(cells,) -> (cells,)."""
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1).max(axis=1)
