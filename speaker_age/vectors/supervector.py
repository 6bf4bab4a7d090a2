"""The GMM mean supervector: how far an utterance pulls each Gaussian of the UBM."""

from collections.abc import Callable

import numpy as np

from speaker_age.hints import Array
from speaker_age.vectors.alignment import ALIGNMENT_SETTINGS, statistics_under
from speaker_age.vectors.kind import Context, VectorKind


def supervector(statistics: Array, relevance: float) -> Array:
    """The shift of the MAP-adapted means, in deviations. (components, 1 + dims) -> (components * dims,)."""
    return (statistics[:, 1:] / (statistics[:, :1] + np.float32(relevance))).ravel()


def _make(context: Context) -> Callable[[Array], Array]:
    assert context.ubm is not None
    statistics, relevance = statistics_under(context.ubm, context.settings), context.settings.supervector.relevance
    return lambda features: supervector(statistics(features), relevance)


SUPERVECTOR = VectorKind(
    "feats",
    _make,
    lambda settings: settings.ubm.num_gaussians * 3 * settings.features.num_ceps,
    ("supervector", *ALIGNMENT_SETTINGS),
    needs_ubm=True,
    mixed_units=False,
    fusion_weight=0.55,
)
