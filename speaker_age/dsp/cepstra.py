"""Windowed frames to static features, through a filter bank or through the modified group delay.

Each feature type is a function of (settings, DFT size, rate) that returns the transform
(frames, DFT size) -> (frames, cepstra). The frames come from speech scaled to unit power.
"""

from collections.abc import Callable

import numpy as np

from speaker_age.dsp.filterbanks import BANKS, filter_bank
from speaker_age.hints import Array
from speaker_age.settings import FeatureSettings

Transform = Callable[[Array], Array]

# Keeps the logarithm of digital silence finite. It lies about 90 dB under speech of unit power.
POWER_FLOOR = 1e-9


def spectrum(frames: Array) -> Array:
    """The DFT with real and imaginary parts interleaved. (frames, size) -> (frames, 2 * bins)."""
    from scipy.fft import rfft  # twice as fast as NumPy's in float32, but slow to import

    return rfft(frames).view(frames.dtype)


def filtered_power(filters: Array) -> Transform:
    """From (frames, size) to the power in each of the `filters`, (bins, filters), whose neighbours overlap."""
    # With each row twice, one product both adds re^2 to im^2 and applies the filters.
    weights = np.repeat(filters, 2, axis=0).astype(np.float32)
    # Eight filters at a time, with only the rows that they cover, skip most of the zeros.
    groups = np.hsplit(weights, range(8, weights.shape[1], 8))
    spans = [slice(rows[0], rows[-1] + 1) for rows in (np.flatnonzero(group.any(axis=1)) for group in groups)]
    bands = [(rows, group[rows].copy()) for rows, group in zip(spans, groups, strict=True)]

    def transform(frames: Array) -> Array:
        parts = spectrum(frames)
        np.square(parts, out=parts)
        return np.hstack([parts[:, rows] @ band for rows, band in bands])

    return transform


def dct_matrix(inputs: int, outputs: int) -> Array:
    """The first `outputs` terms of the orthonormal DCT-II. -> (inputs, outputs)."""
    basis = np.cos(np.pi / inputs * np.outer(np.arange(inputs) + 0.5, np.arange(outputs))) * np.sqrt(2 / inputs)
    basis[:, 0] /= np.sqrt(2)
    return basis.astype(np.float32)


def outline(features: Array, bands: int = 8) -> Array:
    """The mean and log deviation of a few broad bands, which noise and filters move far more than voices do.

    Cepstra with their deltas (frames, dims) -> (2 * bands,).
    """
    bands = min(bands, features.shape[1] // 3)
    levels = features[:, :bands] @ dct_matrix(bands, bands).T
    return np.concatenate([levels.mean(axis=0), np.log(levels.std(axis=0) + 1e-3)])


def filter_bank_cepstra(settings: FeatureSettings, fft_size: int, rate: int) -> Transform:
    """Osman's equations 4 to 7: power spectrum, filters divided by their own energy, logarithm, DCT."""
    bank = filter_bank(settings.feature_type, settings.num_filters, fft_size, rate)
    bank = bank / (bank**2).sum(axis=1, keepdims=True) / fft_size
    energies, dct = filtered_power(bank.T), dct_matrix(settings.num_filters, settings.num_ceps)
    return lambda frames: np.log(energies(frames) + POWER_FLOOR) @ dct


def cepstral_smoother(fft_size: int, lifter: int) -> tuple[Array, Array]:
    """From a log spectrum to its lowest `lifter` quefrencies, (bins, lifter), and back, (lifter, bins)."""
    bins = np.arange(fft_size // 2 + 1)
    cosines = np.cos(2 * np.pi / fft_size * np.outer(bins, bins[:lifter]))
    mirrored = np.where((bins == 0) | (bins == fft_size // 2), 1, 2)  # the other half of the circle is implied
    analysis, synthesis = cosines * mirrored[:, None] / fft_size, (cosines * mirrored[:lifter]).T
    return analysis.astype(np.float32), synthesis.astype(np.float32)


def modified_group_delay(frames: Array, smoother: tuple[Array, Array], alpha: float, gamma: float) -> Array:
    """Hegde, Murthy and Gadde's sign(t) |t|^alpha, t = Re(X Y*) / S^(2 gamma). (frames, size) -> (frames, bins).

    X is the DFT of x[n], Y that of n x[n], and S the cepstrally smoothed |X|.
    """
    x = spectrum(frames)
    cross = spectrum(frames * np.arange(frames.shape[1], dtype=frames.dtype))
    cross *= x
    np.square(x, out=x)
    numerator = cross[:, ::2] + cross[:, 1::2]
    log_power = np.log(x[:, ::2] + x[:, 1::2] + POWER_FLOOR)
    # One exponential serves both powers.
    exponent = np.log(np.abs(numerator) + np.finfo(np.float32).tiny)
    exponent -= (log_power @ smoother[0] * gamma) @ smoother[1]
    exponent *= alpha
    return np.copysign(np.exp(exponent, out=exponent), numerator, out=exponent)


def group_delay_cepstra(settings: FeatureSettings, fft_size: int, rate: int) -> Transform:
    """MODGD: the DCT of the modified group delay, with no filter bank and no logarithm."""
    smoother = cepstral_smoother(fft_size, settings.modgd_lifter)
    dct = dct_matrix(fft_size // 2 + 1, settings.num_ceps)
    return lambda frames: modified_group_delay(frames, smoother, settings.modgd_alpha, settings.modgd_gamma) @ dct


FEATURE_TYPES: dict[str, Callable[[FeatureSettings, int, int], Transform]] = {
    **dict.fromkeys(BANKS, filter_bank_cepstra),
    "modgd": group_delay_cepstra,
}
