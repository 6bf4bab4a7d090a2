"""The VECTORS arguments of a back end's steps, joined by window."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

from speaker_age.backends.answers import within_crop
from speaker_age.backends.base import Examples, Vectors
from speaker_age.backends.systems import KIND_NAME, SystemSpec
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import Utterance
from speaker_age.data.index import SKIPPED
from speaker_age.data.origin import KIND, WINDOW_OPTIONS, Origin, following, require_alike
from speaker_age.data.windows import Window, window_of
from speaker_age.errors import UserError
from speaker_age.files.text import shown
from speaker_age.hints import Array
from speaker_age.models.rows import Rows
from speaker_age.program import named_folder
from speaker_age.settings import Settings
from speaker_age.stages.input_archives import Input, joined_archive
from speaker_age.vectors import KINDS


class VectorInputs:
    """Each argument is a folder with a vectors.scp, an scp or ark file, or NAME=FILE.

    Those of one kind or NAME are one archive, as a training set and its degraded copies are. Different kinds lie side
    by side. Vectors that were made elsewhere belong to whole utterances, and go with each of their windows.
    """

    def __init__(self, arguments: Sequence[str | Path]) -> None:
        self.sources: dict[str, list[Input]] = {}
        for argument in map(str, arguments):
            name, path = named_folder(argument, KIND_NAME)
            source = Input.named(path, "vectors")
            unnamed = sum(bool(re.fullmatch(r"vectors\d*", kind)) for kind in self.sources)
            kind = name or source.origin.get(KIND, f"vectors{unnamed + 1 if unnamed else ''}")
            self.sources.setdefault(kind, []).append(source)
            first = self.sources[kind][0]
            require_alike(first.origin, first.folder, source.origin, source.folder)
        for one, other in combinations((sources[0] for sources in self.sources.values()), 2):
            windows = {name: value for name, value in one.origin.items() if name in WINDOW_OPTIONS}
            require_alike(windows, one.folder, other.origin, other.folder)

    @property
    def origins(self) -> dict[str, Origin]:
        return {kind: sources[0].origin for kind, sources in self.sources.items()}

    @property
    def dependencies(self) -> list[Path]:
        return [path for sources in self.sources.values() for source in sources for path in source.dependencies]

    @cached_property
    def archives(self) -> dict[str, Archive]:
        return {kind: joined_archive(kind, sources) for kind, sources in self.sources.items()}

    def table(self, name: str, kinds: Sequence[str]) -> dict[str, str]:
        return {key: row for kind in kinds for each in self.sources[kind] for key, row in each.table(name).items()}

    def windows(self, spec: SystemSpec) -> list[Window]:
        """Those that have every vector that the system needs, by utterance and then by time."""
        sources = [source for each in self.sources.values() for source in each]
        found = {window.id: window for source in sources for window in source.windows}
        found = found or {key: window_of(key) for archive in self.archives.values() for key in archive.keys}
        needed = [self.archives[kind] for kind in spec.kinds if not spec.can_do_without(kind)]
        groups: dict[tuple[str, int], list[Window]] = {}
        for window in sorted(found.values(), key=lambda window: (window.utterance, window.start, window.id)):
            if all(_key_in(archive, window) for archive in needed):
                groups.setdefault((window.utterance, window.copy), []).append(window)
        settings = following(Settings(), _cropping(sources))
        return [window for _, own in sorted(groups.items()) for window in within_crop(own, settings)]

    def skipped(self, spec: SystemSpec) -> dict[str, str]:
        """Why utterances have no vectors, as far as the steps before have said."""
        return self.table(SKIPPED, [kind for kind in spec.kinds if not spec.can_do_without(kind)])

    def vectors(self, windows: Sequence[Window]) -> Vectors:
        return {kind: self._stack(kind, windows) for kind in self.archives}

    def examples(self, spec: SystemSpec, utterances: Sequence[Utterance]) -> tuple[Examples, list[Window]]:
        """A row for each window of these utterances, and the windows."""
        by_id = {utterance.id: utterance for utterance in utterances}
        windows = [w for w in self.windows(spec) if w.utterance in by_id] if spec.kinds else whole_windows(by_id)
        read = self._on_disk if spec.backend.streams else self._stack
        vectors = {kind: read(kind, windows) for kind in self.archives if windows}
        return Examples([by_id[window.utterance] for window in windows], vectors), windows

    def _on_disk(self, kind: str, windows: Sequence[Window]) -> Rows:
        shape = len(windows), self._stack(kind, windows[:1]).shape[1]
        return Rows(shape, lambda rows: self._stack(kind, [windows[row] for row in rows]))

    def _stack(self, kind: str, windows: Sequence[Window]) -> Array:
        archive = self.archives[kind]
        keys = [_key_in(archive, window) for window in windows]
        present = [key for key in keys if key]
        found = archive.stack(present or archive.keys[:1])
        if max(found.shape[1:]) != found[0].size:
            raise UserError(f"{self.sources[kind][0].path} holds matrices of {found.shape[1:]}. Name vectors.")
        found = found.reshape(len(found), -1)
        if found.shape[1] != (size := next(archive.read(archive.keys[:1])).size):
            place = self.sources[kind][0].path
            raise UserError(f"{place}: {shown(present[0])} has {found.shape[1]} numbers, unlike the first with {size}.")
        if kind not in KINDS and (bad := np.flatnonzero(~np.isfinite(found).all(axis=1))).size:
            place = self.sources[kind][0].path
            raise UserError(f"{place}: {shown(present[bad[0]])} has NaN or infinity. Compute it again, or remove it.")
        if len(present) == len(keys):
            return found
        stacked = np.full((len(keys), found.shape[1]), np.nan, np.float32)
        stacked[[bool(key) for key in keys]] = found[: len(present)]
        return stacked


def whole_windows(keys: Sequence[str] | dict[str, Utterance]) -> list[Window]:
    """For the constant guess, which has no vectors."""
    return [Window(key, key) for key in keys]


def _key_in(archive: Archive, window: Window) -> str | None:
    if window.id in archive.places:
        return window.id
    return window.utterance if window.utterance in archive.places and not window.copy else None


def _cropping(sources: list[Input]) -> Origin:
    names = ("max_frames", "frame_position", "frame_shift")
    return {name: source.origin[name] for source in sources for name in names if name in source.origin}
