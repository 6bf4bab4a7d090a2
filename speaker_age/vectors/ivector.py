"""The i-vector: the posterior mean of the total-variability factor."""

from collections.abc import Callable

from speaker_age.hints import Array
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.models.total_variability import Extractor
from speaker_age.vectors.kind import Context, VectorKind


def _make(context: Context) -> Callable[[Array], Array]:
    xp = arrays_for(context.settings.run.device)
    extractor = Extractor(context.matrix, xp)
    return lambda statistics: extractor.ivectors(xp.put(statistics))


# The T-matrix fits the utterances that it was trained on far better than new ones, so those have longer i-vectors.
IVECTOR = VectorKind(
    "stats",
    _make,
    lambda settings: settings.extractor.ivector_dim,
    needs_ubm=True,
    mixed_units=False,
    shorter_when_new=True,
)
