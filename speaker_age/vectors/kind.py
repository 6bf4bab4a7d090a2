"""What a kind of utterance vector has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from speaker_age.hints import Array
from speaker_age.models.gmm import Gmm
from speaker_age.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    rate: int = 0  # for vectors made from audio
    ubm: Gmm | None = None
    matrix: Array | None = None  # T


@dataclass(frozen=True)
class VectorKind:
    """`make` returns the function that training and prediction both call. By source, it maps:

    audio   one utterance's samples (samples,)                  -> (size,), or raises UnusableAudio
    feats   its speech frames, not yet normalised (frames, dims) -> (size,)
    stats   a block of statistics (count, components, 1 + dims)  -> (count, size)
    """

    source: Literal["audio", "feats", "stats"]
    make: Callable[[Context], Callable[[Array], Array]]
    groups: tuple[str, ...] = ()  # the settings that shape it
    needs_ubm: bool = False
    needs_extractor: bool = False
    mixed_units: bool = True  # whether a back end must scale each dimension
    fusion_weight: float = 0.1
    missing: Array | None = None  # all NaN: what a fusion takes instead, if it can do without this kind
