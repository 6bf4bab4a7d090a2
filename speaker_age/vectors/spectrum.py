"""The long-term spectrum in fine detail. It keeps the mean that normalisation takes out of the UBM's frames."""

from functools import partial

import numpy as np

from speaker_age.dsp.cepstra import dct_matrix
from speaker_age.dsp.features import speech_features
from speaker_age.hints import Array
from speaker_age.settings import FeatureSettings
from speaker_age.vectors.kind import VectorKind

BANDS = 64
FINE = FeatureSettings(num_ceps=BANDS, num_filters=BANDS, frame_length=32, min_speech=0)
CEPSTRA_AND_BANDS = np.hstack([np.eye(BANDS, dtype=np.float32), dct_matrix(BANDS, BANDS).T])


def spectrum_statistics(samples: Array, rate: int) -> Array:
    """Of each cepstrum and mel band: mean, log deviation, log deviation of the slope. (samples,) -> (6 * BANDS,)."""
    cepstra, slopes, _ = np.hsplit(speech_features(samples, rate, FINE), 3)
    levels, slopes = cepstra @ CEPSTRA_AND_BANDS, slopes @ CEPSTRA_AND_BANDS
    return np.concatenate([levels.mean(axis=0), np.log(levels.std(axis=0) + 1e-3), np.log(slopes.std(axis=0) + 1e-3)])


SPECTRUM = VectorKind("audio", lambda context: partial(spectrum_statistics, rate=context.rate), fusion_weight=0.2)
