"""Utterances that hold the same sound, whether they name one file, links to it or copies of it."""

import hashlib
import math
import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import soundfile

from speaker_age.audio.headers import WavLayout, wav_layout
from speaker_age.audio.sources import Source
from speaker_age.data.datadir import Utterance
from speaker_age.data.keyed import file_and_offset, is_command
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array

# These can be compared by their samples, so that a FLAC copy of a WAV file is found too, and one with other tags.
LOSSLESS = (".wav", ".wave", ".flac", ".sph", ".aif", ".aiff", ".w64")
PIECE_LENGTH = 512
FEWEST_VALUES = 32  # files of silence are alike without being copies


class Shared(NamedTuple):
    one: Utterance
    other: Utterance

    @property
    def is_copy(self) -> bool:
        """Otherwise they only overlap, as turns in a conversation do."""
        one, other = self
        return (one.start, one.end, one.channel) == (other.start, other.end, other.channel)


def shared_audio(utterances: Iterable[Utterance]) -> Iterator[Shared]:
    """Each pair of utterances that have some sound in common, the one that starts earlier first."""
    by_entry: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        by_entry.setdefault(utterance.audio, []).append(utterance)
    recordings: dict[Hashable, list[Utterance]] = {}
    for audio, own in by_entry.items():
        recordings.setdefault(_identity(audio), []).extend(own)
    for own in recordings.values():
        yield from _overlaps(own)


def _overlaps(utterances: list[Utterance]) -> Iterator[Shared]:
    running: list[Utterance] = []
    for later in sorted(utterances, key=lambda u: u.start):
        running = [u for u in running if (u.end or math.inf) > later.start]
        pairs = [Shared(u, later) for u in running if u.channel == later.channel or None in (u.channel, later.channel)]
        # The first of many copies stands for all, or their pairs would grow with the square of their number.
        if copy := next((pair for pair in pairs if pair.is_copy), None):
            yield copy
        else:
            yield from pairs
            running.append(later)


def _identity(audio: str) -> Hashable:
    """What a recording has in common with its copies: its length, and three short pieces of it."""
    if is_command(audio):
        return tuple(audio.removesuffix("|").split())
    path, offset = file_and_offset(audio)
    if offset is None:
        length, pieces = _pieces(path)
        if np.count_nonzero(np.diff(np.sort(pieces, axis=None))) >= FEWEST_VALUES:
            return length, hashlib.sha256(pieces.tobytes()).digest()
    return os.path.realpath(path), offset


def _pieces(path: str) -> tuple[int, Array]:
    """Samples where they are quick to reach, and otherwise bytes."""
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - several times quicker than pathlib
        source = Source(stream.fileno(), path, head_bytes=PIECE_LENGTH)
        if path.lower().endswith(LOSSLESS):
            with suppress(UnusableAudio):  # libsndfile would take five times as long to open the usual file
                if source.head.startswith(b"RIFF") and (wav := wav_layout(source)).is_pcm16:
                    return _pcm16_pieces(source, wav)
            with suppress(soundfile.SoundFileError), soundfile.SoundFile(os.fsencode(path)) as sound:
                return sound.frames, np.concatenate([_samples_at(sound, place) for place in _places(sound.frames)])
        pieces = b"".join(source.read(place, PIECE_LENGTH) for place in _places(source.size))
        return source.size, np.frombuffer(pieces, np.uint8)


def _pcm16_pieces(source: Source, wav: WavLayout) -> tuple[int, Array]:
    frames = wav.size // (width := 2 * wav.channels)
    pieces = (source.read(wav.offset + width * at, width * min(PIECE_LENGTH, frames - at)) for at in _places(frames))
    return frames, np.frombuffer(b"".join(pieces), "<i2") * np.float32(2**-15)


def _samples_at(sound: soundfile.SoundFile, frame: int) -> Array:
    sound.seek(frame)
    return sound.read(PIECE_LENGTH, "float32")


def _places(length: int) -> list[int]:
    return [length * quarter // 4 for quarter in (1, 2, 3)]
