"""The long-term spectrum in fine detail. It keeps the mean that normalisation takes out of the UBM's frames."""

from collections.abc import Callable

import numpy as np

from speaker_age.dsp.cepstra import dct_matrix
from speaker_age.dsp.features import speech_features
from speaker_age.hints import Array
from speaker_age.settings import FeatureSettings, Settings
from speaker_age.vectors.kind import Context, VectorKind


def spectrum_statistics(features: Array, basis: Array) -> Array:
    """Of each column of `basis`: the mean, the log deviation, and the log deviation of the slope.

    Cepstra with their deltas (frames, 3 * bands), (bands, columns) -> (3 * columns,).
    """
    levels, slopes = (part @ basis for part in np.hsplit(features, 3)[:2])
    return np.concatenate([levels.mean(axis=0), np.log(levels.std(axis=0) + 1e-3), np.log(slopes.std(axis=0) + 1e-3)])


def _make(context: Context) -> Callable[[Array], Array]:
    own, rate = context.settings.spectrum, context.rate
    bands = own.spectrum_bands
    fine = FeatureSettings(num_ceps=bands, num_filters=bands, frame_length=own.spectrum_frame_length, min_speech=0)
    basis = np.hstack([np.eye(bands, own.spectrum_cepstra, dtype=np.float32), dct_matrix(bands, bands).T])
    return lambda samples: spectrum_statistics(speech_features(samples, rate, fine), basis)


def _size(settings: Settings) -> int:
    return 3 * (settings.spectrum.spectrum_cepstra + settings.spectrum.spectrum_bands)


SPECTRUM = VectorKind("audio", _make, _size, ("spectrum",), fusion_weight=0.38)
