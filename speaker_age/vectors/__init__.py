"""Utterance vectors. A new kind is one file here and one line below."""

from speaker_age.vectors import encoder, general, ivector, pitch, pooled, spectrum, supervector, voice
from speaker_age.vectors.kind import VectorKind

KINDS: dict[str, VectorKind] = {
    "ivector": ivector.IVECTOR,
    "supervector": supervector.SUPERVECTOR,
    "spectrum": spectrum.SPECTRUM,
    "pitch": pitch.PITCH,
    "pooled": pooled.POOLED,
    "voice": voice.VOICE,
    "encoder": encoder.ENCODER,
    "general": general.GENERAL,
}
