"""What a kind of utterance vector has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from speaker_age.hints import Array
from speaker_age.settings import Settings

if TYPE_CHECKING:
    from speaker_age.models.gmm import Gmm


@dataclass(frozen=True)
class Context:
    settings: Settings
    ubm: Gmm | None = None
    matrix: Array | None = None  # T

    @property
    def rate(self) -> int:
        assert self.settings.audio.sample_rate, "auto has to be settled first"
        return self.settings.audio.sample_rate


@dataclass(frozen=True)
class Pretrained:
    """The weights of a kind that does not learn from the training data."""

    groups: tuple[str, ...]  # of the settings that say where they come from
    check: Callable[[Settings], None]  # raises UserError for what would otherwise fail after long work
    files: Callable[[Settings], list[Path]]  # those that may change while the settings stay the same
    export: Callable[[Settings, Path], Settings]  # copies them into a model folder; gives the settings for its card
    restore: Callable[[Settings, Path], Settings]  # gives the settings that use the copy in a model folder
    tunable: bool = False  # whether --tuning-steps applies


@dataclass(frozen=True)
class VectorKind:
    """`make` returns the function that training and prediction both call. By source, it maps:

    audio   one window's samples (samples,)                      -> (size,), or raises UnusableAudio
    feats   its speech frames, not yet normalised (frames, dims) -> (size,)
    stats   a block of statistics (count, components, 1 + dims)  -> (count, size), with the UBM and the T-matrix
    """

    source: Literal["audio", "feats", "stats"]
    make: Callable[[Context], Callable[[Array], Array]]
    size: Callable[[Settings], int]
    settings: tuple[str, ...] = ()  # the options, or groups of them, that shape it
    needs_ubm: bool = False
    mixed_units: bool = True  # whether a back end must scale each dimension
    shorter_when_new: bool = False  # whether the vectors of new speakers come out shorter than the training ones
    fusion_weight: float = 0.1
    optional: bool = False  # whether a fusion can do without it for a window
    pretrained: Pretrained | None = None  # such a kind also runs on --device
