"""The GMM mean supervector: how far an utterance pulls each Gaussian of the UBM."""

from collections.abc import Callable

import numpy as np

from speaker_age.dsp.features import model_input
from speaker_age.hints import Array
from speaker_age.models.gmm import Aligner
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.vectors.kind import Context, VectorKind


def supervector(statistics: Array, relevance: float) -> Array:
    """The shift of the MAP-adapted means, in deviations. (components, 1 + dims) -> (components * dims,)."""
    return (statistics[:, 1:] / (statistics[:, :1] + np.float32(relevance))).ravel()


def _make(context: Context) -> Callable[[Array], Array]:
    settings, relevance = context.settings, context.settings.supervector.relevance
    assert context.ubm is not None
    aligner = Aligner(context.ubm, arrays_for(settings.run.device), settings.alignment.posterior_scale)
    return lambda features: supervector(aligner.statistics(model_input(features, settings)), relevance)


SUPERVECTOR = VectorKind(
    "feats",
    _make,
    ("supervector", "alignment", "normalisation", "crop"),
    needs_ubm=True,
    mixed_units=False,
    fusion_weight=0.7,
)
