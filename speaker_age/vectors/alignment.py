"""From a window's speech frames to its Baum-Welch statistics, for stage 3, the supervector and prediction alike."""

from collections.abc import Callable

from speaker_age.dsp.features import model_input
from speaker_age.hints import Array
from speaker_age.models.gmm import Aligner, Gmm
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.settings import Settings

ALIGNMENT_SETTINGS = ("normalisation", "alignment", "crop")


def statistics_under(ubm: Gmm, settings: Settings) -> Callable[[Array], Array]:
    """The function from (frames, dims) to (components, 1 + dims)."""
    aligner = Aligner(ubm, arrays_for(settings.run.device), settings.alignment.posterior_scale)
    return lambda features: aligner.statistics(model_input(features, settings))
