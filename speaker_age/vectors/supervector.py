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
    settings, own = context.settings, context.settings.supervector
    assert context.ubm is not None
    # A few seconds of speech leave most Gaussians empty. Softer posteriors let each frame inform several.
    aligner = Aligner(context.ubm, arrays_for(settings.run.device), own.posterior_scale)
    return lambda features: supervector(aligner.statistics(model_input(features, settings)), own.relevance)


SUPERVECTOR = VectorKind(
    "feats", _make, ("supervector", "normalisation", "crop"), needs_ubm=True, mixed_units=False, fusion_weight=0.7
)
