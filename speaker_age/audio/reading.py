"""Audio as it comes, as mono float32 at one rate. Files, commands and arrays all go the same way:

bytes (sources.py) -> blocks (headers.py, decoders.py) -> checked and resampled (recording.py) -> mono (channels.py)
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from speaker_age.audio.decoders import BLOCK_VALUES, Block, decode
from speaker_age.audio.recording import MAX_CHANNELS, MAX_UTTERANCE_HOURS, Recording
from speaker_age.audio.sources import open_source
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array

if TYPE_CHECKING:
    from speaker_age.data.datadir import Utterance

AUDIO_SUFFIXES = frozenset(
    {".wav", ".w64", ".rf64", ".flac", ".sph", ".nist", ".raw", ".aif", ".aiff", ".aifc", ".au", ".caf"}
    | {".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".mka", ".amr", ".3gp", ".wma"}
    | {".wave", ".bwf", ".spx", ".mp2", ".m4b", ".m4v", ".mov", ".mkv", ".3g2", ".3ga", ".awb", ".wmv", ".asf"}
)
MAX_SEGMENTED_HOURS = 24


def read_utterances(
    utterances: Iterable[Utterance], rate: int, channel: int | None = None, allow_pipes: bool = False
) -> Iterator[tuple[Utterance, Array | UnusableAudio]]:
    """Each utterance with its samples (samples,), or with the reason why it has none.

    They come grouped by recording, so that each is decoded once. An utterance's own channel overrides `channel`.
    """
    groups: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(utterance.audio, []).append(utterance)
    for group in groups.values():
        try:
            recording = _open(group, rate, allow_pipes)
        except UnusableAudio as error:
            yield from [(utterance, _reason(error)) for utterance in group]
            continue
        with closing(recording):
            for utterance in group:
                try:
                    result: Array | UnusableAudio = _joined(_cut(recording, utterance, channel))
                except UnusableAudio as error:
                    result = _reason(error)
                yield utterance, result


def stream_utterance(
    utterance: Utterance, rate: int, channel: int | None = None, allow_pipes: bool = False
) -> Iterator[Array]:
    """The samples of `read_utterances` in consecutive blocks, for an utterance too long to hold at once."""
    with closing(_open([utterance], rate, allow_pipes)) as recording:
        yield from _cut(recording, utterance, channel)


def conform(samples: Array, source_rate: int, rate: int, channel: int | None = None) -> Array:
    """What a file with these float or integer PCM samples, (samples,) or (samples, channels), would give."""
    samples = np.asarray(samples)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise UnusableAudio(f"the array is {samples.dtype} of shape {samples.shape}. Pass (samples, channels) numbers")
    if not samples.size:
        raise UnusableAudio("the array is empty")
    samples = samples.reshape(len(samples), -1)
    if samples.shape[1] > max(len(samples), MAX_CHANNELS):
        raise UnusableAudio(f"the array has shape {samples.shape}. Transpose it to (samples, channels)")
    if samples.dtype == np.int64:  # from a list of Python integers: no audio is 64 bits deep
        peak = max(int(samples.max()), -1 - int(samples.min()))
        samples = samples.astype(np.int16 if peak < 1 << 15 else np.int32 if peak < 1 << 31 else np.int64)
    step, seconds = max(1, BLOCK_VALUES // samples.shape[1]), len(samples) / max(source_rate, 1)
    blocks = (Block(samples[start : start + step], source_rate, seconds) for start in range(0, len(samples), step))
    with closing(Recording(blocks, "the array", rate, MAX_UTTERANCE_HOURS)) as recording:
        return _joined(recording.cut(0.0, None, channel))


def _open(utterances: list[Utterance], rate: int, allow_pipes: bool) -> Recording:
    """The recording that these utterances share."""
    segmented = any(utterance.start or utterance.end is not None for utterance in utterances)
    with open_source(utterances[0].audio, allow_pipes) as source:
        return Recording(decode(source), source.name, rate, MAX_SEGMENTED_HOURS if segmented else MAX_UTTERANCE_HOURS)


def _cut(recording: Recording, utterance: Utterance, channel: int | None) -> Iterator[Array]:
    return recording.cut(utterance.start, utterance.end, channel if utterance.channel is None else utterance.channel)


def _joined(blocks: Iterator[Array]) -> Array:
    parts = list(blocks)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _reason(error: UnusableAudio) -> UnusableAudio:
    """The error without its traceback, which would keep the samples alive as long as the caller keeps the reason."""
    return UnusableAudio(*error.args)
