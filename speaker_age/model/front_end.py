"""From a clip to the answers for its windows, in memory, through the same functions that the stages call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from speaker_age.audio.excerpts import Excerpt, Speech
from speaker_age.audio.recording import Clip
from speaker_age.backends.answers import Answer, window_answers, within_crop
from speaker_age.backends.base import Vectors
from speaker_age.backends.trained_system import System
from speaker_age.data.windows import Window
from speaker_age.dsp.cepstra import outline
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.threads import streamed
from speaker_age.vectors import KINDS
from speaker_age.vectors.alignment import statistics_under
from speaker_age.vectors.kind import Context

# A kernel machine reads all its support vectors for each call, so windows wait for each other, up to this many.
MOST_WAITING = 128


@dataclass
class Analysis:
    """One clip's usable windows. The first ones have answers, and the others wait with their vectors."""

    notes: list[str]
    windows: list[Window] = field(default_factory=list)
    outlines: list[Array] = field(default_factory=list)  # for the comparison with the training audio
    answers: list[Answer] = field(default_factory=list)
    waiting: list[Vectors] = field(default_factory=list)  # each (size,)


class FrontEnd:
    """Several threads may share one."""

    def __init__(self, system: System, context: Context) -> None:
        self.system, self.settings = system, context.settings
        self._makers = {kind: KINDS[kind].make(context) for kind in system.spec.kinds}
        self._statistics = statistics_under(context.ubm, context.settings) if context.ubm else None

    def analyse(self, key: str, clip: Clip, settings: Settings, on_window: Callable[[float], object]) -> Analysis:
        """Raises UnusableAudio if no window can be used. `settings` are the model's, with the options of one call."""
        speech, reasons = Speech(key, clip, settings), list[str]()
        analysis, refused_seconds = Analysis(speech.notes), 0.0
        for window, found in streamed(self._described, speech):
            on_window(window.seconds)
            if isinstance(found, str):
                reasons.append(found)
                refused_seconds += window.seconds
                continue
            analysis.windows.append(window)
            analysis.waiting.append(found[0])
            analysis.outlines.append(found[1])
            if len(analysis.waiting) == MOST_WAITING:
                self.answer([analysis])
        if not analysis.windows:
            raise UnusableAudio(reasons[-1])
        if refused_seconds >= 1:
            analysis.notes.append(f"{refused_seconds:.0f} s were left out: {max(reasons, key=reasons.count)}")
        return analysis

    def answer(self, analyses: Sequence[Analysis]) -> None:
        """Give the waiting windows of all these their answers, at once."""
        rows = [vectors for analysis in analyses for vectors in analysis.waiting]
        windows = [window for analysis in analyses for window in analysis.windows[len(analysis.answers) :]]

        def vectors_of(block: slice) -> Vectors:
            return {kind: np.stack([row[kind] for row in rows[block]]) for kind in self._makers}

        answers = iter(window_answers(self.system, windows, vectors_of))
        for analysis in analyses:
            analysis.answers += [next(answers) for _ in analysis.waiting]
            analysis.waiting = []

    def cropped(self, analysis: Analysis) -> Analysis:
        """Only the windows that count under --max-frames, of an analysis that has all its answers."""
        windows, numbers = (
            within_crop(analysis.windows, self.settings),
            {w.id: n for n, w in enumerate(analysis.windows)},
        )
        answers = [replace(analysis.answers[numbers[window.id]], seconds=window.seconds) for window in windows]
        return Analysis(analysis.notes, windows, [analysis.outlines[numbers[window.id]] for window in windows], answers)

    def _described(self, excerpt: Excerpt) -> tuple[Window, tuple[Vectors, Array] | str]:
        """The window, with its vectors and its outline or the reason why it has none."""
        try:
            vectors = {kind: self._vector(kind, excerpt) for kind in self._makers}
            return excerpt.window, (vectors, outline(excerpt.features))
        except UnusableAudio as reason:
            return excerpt.window, str(reason)

    def _vector(self, kind: str, excerpt: Excerpt) -> Array:
        source = excerpt.cropped if KINDS[kind].source == "audio" else excerpt.features
        if KINDS[kind].source == "stats" and self._statistics:
            source = self._statistics(source)[None]
        try:
            return self._makers[kind](source).ravel().astype(np.float32)
        except UnusableAudio:
            if not self.system.spec.can_do_without(kind):
                raise
            return np.full(KINDS[kind].size(self.settings), np.nan, np.float32)
