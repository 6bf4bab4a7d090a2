"""The filter banks of Osman et al. 2023, Table 1."""

from collections.abc import Callable

import numpy as np

from speaker_age.errors import UserError
from speaker_age.hints import Array


def mel_corners(count: int, top: float) -> Array:
    """`count` frequencies from 0 to `top` Hz, evenly spaced in mel = 2595 log10(1 + f / 700)."""
    return 700 * np.expm1(np.linspace(0, np.log1p(top / 700), count))


def linear_corners(count: int, top: float) -> Array:
    return np.linspace(0, top, count)


def triangle(frequency: Array, left: Array, centre: Array, right: Array) -> Array:
    return np.minimum((frequency - left) / (centre - left), (right - frequency) / (right - centre))


def parabola(frequency: Array, left: Array, centre: Array, right: Array) -> Array:
    """As printed: scaled by the right half-width alone, so on the mel scale its left edge is a step."""
    return 1 - ((frequency - centre) / (right - centre)) ** 2


def rectangle(frequency: Array, left: Array, centre: Array, right: Array) -> Array:
    return np.ones(np.broadcast(frequency, centre).shape)


BANKS: dict[str, tuple[Callable[..., Array], Callable[[int, float], Array]]] = {
    "mfcc": (triangle, mel_corners),
    "pfmfcc": (parabola, mel_corners),
    "rfcc": (rectangle, linear_corners),
    "lfcc": (triangle, linear_corners),
}


def filter_bank(name: str, count: int, fft_size: int, rate: int) -> Array:
    """Responses of peak 1 at the DFT's frequencies; a filter spans its two neighbours' centres. -> (count, bins)."""
    shape, spacing = BANKS[name]
    corners = spacing(count + 2, rate / 2)[:, None]
    left, centre, right = corners[:-2], corners[1:-1], corners[2:]
    frequency = np.fft.rfftfreq(fft_size, 1 / rate)
    inside = (left - 1e-6 <= frequency) & (frequency <= right + 1e-6)  # a bin on a corner is in, however it rounds
    bank = np.where(inside, np.maximum(shape(frequency, left, centre, right), 0), 0)
    if bank.max(axis=1).min() < 0.01:
        raise UserError(f"--num-filters={count} leaves a filter without a DFT bin. Lower it, or raise --frame-length.")
    return bank
