"""How the channels of a recording become one: mixed if they carry the same voice, and refused if they do not."""

from collections.abc import Iterable

import numpy as np

from speaker_age.hints import Array

FRAME_SECONDS = 0.064
# A channel with less than this share of the strongest one's activity (-30 dB) carries no voice of its own.
SILENT = 1e-3
# The cosine between two magnitude spectrograms, above which they show one voice. Gain, polarity and a delay of some
# milliseconds do not change it. Two talkers stay under 0.45, and one talker in a reverberant room above 0.6.
SAME_VOICE = 0.55
# The mean cosine of the phase difference over all frequencies, above which two channels add without cancelling.
IN_PHASE = 0.8


def mixing_weights(blocks: Iterable[Array], rate: int) -> Array | None:
    """Weights (channels,) for consecutive blocks (frames, channels), or None if the channels hold different voices.

    The strongest channel is averaged with those that are in phase with it, or in opposite phase. Adding a delayed
    copy would cut notches into the spectrum, so such a channel is left out.
    """
    cross, overlap, frame_energies = np.zeros(1, complex), np.zeros(1), []
    for block in blocks:
        spectra = _spectra(block, round(FRAME_SECONDS * rate))
        magnitudes = np.abs(spectra)
        cross = cross + spectra @ spectra.conj().mT
        overlap = overlap + (magnitudes @ magnitudes.mT).sum(axis=0)
        frame_energies.append((magnitudes**2).sum(axis=0))

    activity = _activity(np.concatenate(frame_energies, axis=1))
    strongest = int(np.argmax(activity))
    active = activity > SILENT * activity[strongest]
    if np.any(_cosines(overlap, strongest)[active] < SAME_VOICE):
        return None
    agreement = _cosines(cross.real, strongest).mean(axis=0)
    signs = np.sign(agreement) * (active & (np.abs(agreement) > IN_PHASE))
    signs[strongest] = 1
    return signs / np.abs(signs).sum()


def _spectra(block: Array, length: int) -> Array:
    """(frequencies, channels, frames) of a block (samples, channels), without any constant offset."""
    centred = block.T - block.mean(axis=0, dtype=np.float64)[:, None]
    frames = np.pad(centred, ((0, 0), (0, -len(block) % length))).reshape(len(centred), -1, length)
    return np.ascontiguousarray(np.fft.rfft(frames * np.hanning(length))[..., 2:].transpose(2, 0, 1))


def _activity(energies: Array) -> Array:
    """The energy of each channel (channels, frames) above its own floor, so that hiss or hum counts for little."""
    mean = energies.mean(axis=1)
    return np.maximum(mean - 2 * np.quantile(energies, 0.1, axis=1), 1e-4 * mean)


def _cosines(products: Array, reference: int) -> Array:
    """(..., channels): the row `reference` of inner products (..., channels, channels), normalised."""
    norms = np.sqrt(np.diagonal(products, axis1=-2, axis2=-1))
    return products[..., reference, :] / np.maximum(norms * norms[..., reference, None], np.finfo(float).tiny)
