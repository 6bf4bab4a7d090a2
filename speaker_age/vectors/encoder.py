"""The mean and deviation of a pretrained encoder's hidden layers over the speech."""

from collections.abc import Callable

from speaker_age.dsp.features import find_speech
from speaker_age.hints import Array
from speaker_age.settings import FeatureSettings
from speaker_age.vectors.kind import Context, VectorKind

# The encoder expects a mask for 10 ms frames, whatever the cepstral front end has been set to.
DETECTION = FeatureSettings(frame_shift=10, min_speech=0)


def _make(context: Context) -> Callable[[Array], Array]:
    from speaker_age.models.encoder import Encoder

    settings, rate = context.settings, context.rate
    encoder = Encoder(settings.encoder.encoder, settings.encoder.encoder_layers, settings.run.device)
    return lambda samples: encoder.embed(samples, rate, find_speech(samples, rate, DETECTION)[0])


ENCODER = VectorKind("audio", _make, groups=("encoder",), fusion_weight=4.0)
