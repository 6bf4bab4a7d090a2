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


IVECTOR = VectorKind("stats", _make, needs_ubm=True, needs_extractor=True, mixed_units=False)
