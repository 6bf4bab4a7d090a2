"""A step's input archives: the outputs of other steps, or features and vectors that were made elsewhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from speaker_age.data.archive import Archive
from speaker_age.data.index import NOTES, SKIPPED
from speaker_age.data.keyed import read_table, write_keyed
from speaker_age.data.origin import ORIGIN_FILE, Origin, read_origin, write_origin
from speaker_age.data.windows import WINDOWS, Window, read_windows, window_of
from speaker_age.errors import UserError
from speaker_age.files.atomic import link_or_copy
from speaker_age.files.text import shown
from speaker_age.hints import Array
from speaker_age.workflow.fingerprints import is_output

KALDI_FRAME_SECONDS = 0.01


@dataclass(frozen=True)
class Input:
    """An scp or ark file, with whatever the folder around it says about its entries."""

    path: Path

    @classmethod
    def named(cls, path: Path, name: str) -> Input:
        """`path` is a folder that holds NAME.scp, or else a file."""
        if not path.exists():
            raise UserError(f"{path} is missing or incomplete. Check the path, or run the step that makes it.")
        if path.is_dir() and not (path / f"{name}.scp").is_file():
            others = sorted(found.name for found in path.glob("*.scp") if found.name not in ("wav.scp", "vad.scp"))
            remedy = f"Did you mean {path / others[0]}?" if others else "Check the path, or run the step that makes it."
            raise UserError(f"{path} has no {name}.scp. {remedy}")
        return cls(path / f"{name}.scp" if path.is_dir() else path)

    @property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def is_ours(self) -> bool:
        return self.path.name in ("feats.scp", "stats.scp", "vectors.scp") and is_output(self.folder)

    @cached_property
    def archive(self) -> Archive:
        archive = Archive.of_output(self.path) if self.is_ours else Archive.of_user(self.path)
        if not archive.keys:
            raise UserError(f"{self.path} is empty. Make it again.")
        return archive

    @cached_property
    def origin(self) -> Origin:
        return read_origin(self.folder)

    @cached_property
    def is_described(self) -> bool:
        """Whether a step of this release wrote the tables beside it."""
        return (self.folder / ORIGIN_FILE).is_file()

    def table(self, name: str) -> dict[str, str]:
        return read_table(self.folder / name) if self.is_described else {}

    @cached_property
    def windows(self) -> list[Window]:
        """Nothing where the entries are simply utterances. A copy of the folder may list fewer entries in its scp."""
        windows = read_windows(self.folder) if self.is_described else []
        return windows if self.is_ours else [window for window in windows if window.id in self.archive.places]

    @property
    def dependencies(self) -> list[Path]:
        """What an output that is made from this depends on."""
        return [self.folder] if self.is_ours else [self.path, *_ark_files(self.archive)]

    def pass_on(self, origin: Origin, partial: Path) -> None:
        """Give an output that is made from this the same windows, and this origin with `origin` added."""
        write_origin(self.origin | origin, partial)
        for name in (WINDOWS, SKIPPED, NOTES):
            if self.is_described and (self.folder / name).is_file():
                link_or_copy(self.folder / name, partial / name)


class Features(Input):
    """Speech frames. Of features that were made elsewhere, a vad.scp beside them says which those are."""

    @classmethod
    def at(cls, path: Path) -> Features:
        return cls(Input.named(path, "feats").path)

    @cached_property
    def origin(self) -> Origin:
        return read_origin(self.folder) or {"use of a vad.scp": bool(self._vad)}

    def opened(self) -> Features:
        """With its index read, so that workers which share it do not each read it again."""
        next(self.read(self.archive.keys[:1]))
        return self

    @cached_property
    def _vad(self) -> Archive | None:
        path = self.folder / "vad.scp"
        return Archive.of_user(path) if path.is_file() and not self.is_ours else None

    @cached_property
    def lengths(self) -> dict[str, int]:
        """The number of speech frames in each entry that has any, in order of key."""
        if self.is_ours:
            return {key: int(count) for key, count in read_table(self.folder / "utt2num_frames").items()}
        keys, lengths, dims = self.archive.keys, {}, set()
        for key, frames in zip(keys, self.read(keys), strict=True):
            dims.add(frames.shape[1])
            if len(dims) > 1 or not np.isfinite(frames).all():
                fault = "another number of columns than those before it" if len(dims) > 1 else "NaN or infinity"
                raise UserError(f"{self.path}: {shown(key)} has {fault}. Compute it again, or remove its line.")
            lengths[key] = len(frames)
        if not any(lengths.values()):
            raise UserError(f"{self.folder / 'vad.scp'} marks no frame as speech. Compute it again, or remove it.")
        return {key: length for key, length in lengths.items() if length}

    @property
    def dims(self) -> int:
        return next(self.read(self.archive.keys[:1])).shape[1]

    @property
    def dependencies(self) -> list[Path]:
        return super().dependencies + ([self.folder / "vad.scp", *_ark_files(self._vad)] if self._vad else [])

    def read(self, keys: list[str]) -> Iterator[Array]:
        """-> (speech frames, dims) for each."""
        for key, frames in zip(keys, self.archive.read(keys), strict=True):
            if frames.ndim != 2:
                raise UserError(f"{self.path}: {shown(key)} is a vector, not a matrix of frames. Name the features.")
            yield (frames[self._speech(key, len(frames))] if self._vad else frames).astype(np.float32, copy=False)

    def _speech(self, key: str, count: int) -> Array:
        assert self._vad
        if key not in self._vad.places:
            raise UserError(f"{self.folder / 'vad.scp'} has no entry for {shown(key)}. Compute it again.")
        decisions = next(self._vad.read([key])).ravel()
        if len(decisions) != count:
            raise UserError(
                f"{self.folder / 'vad.scp'} has {len(decisions)} decisions for the {count} frames of {shown(key)}. "
                "Compute it again, or remove the file to use every frame."
            )
        return decisions > 0.5

    def pass_on(self, origin: Origin, partial: Path) -> None:
        super().pass_on(origin, partial)
        if not self.is_described:
            windows = (
                window_of(key)._replace(seconds=count * KALDI_FRAME_SECONDS) for key, count in self.lengths.items()
            )
            write_keyed(partial / WINDOWS, {window.id: window.row() for window in windows})
            silent: Iterable[str] = self.archive.places.keys() - self.lengths.keys()
            write_keyed(partial / SKIPPED, dict.fromkeys(silent, "vad.scp marks no frame as speech"))


def joined_archive(kind: str, sources: list[Input]) -> Archive:
    places: dict[str, tuple[str, int]] = {}
    for source in sources:
        own = source.archive.places
        if clash := next((key for key in own if places.get(key, own[key]) != own[key]), None):
            raise UserError(f"{source.path}: {clash} is also in another archive of {kind} vectors. Keep one.")
        places |= own
    return Archive(places)


def _ark_files(archive: Archive) -> list[Path]:
    return [path for path in sorted({Path(ark) for ark, _ in archive.places.values()}) if path.is_file()]
