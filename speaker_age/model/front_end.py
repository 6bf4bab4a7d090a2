"""From a clip to the vectors of its windows, in memory, through the same functions that the stages call."""

from dataclasses import dataclass

import numpy as np

from speaker_age.audio.excerpts import Excerpt, Speech
from speaker_age.audio.recording import Clip
from speaker_age.backends.answers import within_crop
from speaker_age.backends.base import Vectors
from speaker_age.backends.systems import SystemSpec
from speaker_age.data.windows import Window
from speaker_age.dsp.cepstra import outline
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS
from speaker_age.vectors.alignment import statistics_under
from speaker_age.vectors.kind import Context


@dataclass(frozen=True)
class Analysis:
    """One clip's usable windows. The other lists have an entry for each."""

    windows: list[Window]
    vectors: list[Vectors]  # each (size,)
    outlines: list[Array]  # for the comparison with the training audio
    notes: list[str]


class FrontEnd:
    """Several threads may share one."""

    def __init__(self, spec: SystemSpec, context: Context) -> None:
        self.spec, self.settings = spec, context.settings
        self._makers = {kind: KINDS[kind].make(context) for kind in spec.kinds}
        self._statistics = statistics_under(context.ubm, context.settings) if context.ubm else None

    def analyse(self, key: str, clip: Clip, settings: Settings) -> Analysis:
        """Raises UnusableAudio if no window can be used. `settings` are the model's, with the options of one call."""
        speech, reason = Speech(key, clip, settings), None
        found: dict[str, tuple[Window, Vectors, Array]] = {}
        for excerpt in speech:
            try:
                vectors = {kind: self._vector(kind, excerpt) for kind in self._makers}
                found[excerpt.window.id] = excerpt.window, vectors, outline(excerpt.features)
            except UnusableAudio as error:
                reason = error
        if reason and not found:
            raise reason
        windows = within_crop([window for window, _, _ in found.values()], self.settings)
        return Analysis(windows, [found[w.id][1] for w in windows], [found[w.id][2] for w in windows], speech.notes)

    def _vector(self, kind: str, excerpt: Excerpt) -> Array:
        source = excerpt.cropped if KINDS[kind].source == "audio" else excerpt.features
        if KINDS[kind].source == "stats" and self._statistics:
            source = self._statistics(source)[None]
        try:
            return self._makers[kind](source).ravel().astype(np.float32)
        except UnusableAudio:
            if not self.spec.can_do_without(kind):
                raise
            return np.full(KINDS[kind].size(self.settings), np.nan, np.float32)
