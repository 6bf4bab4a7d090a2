"""Audio as it comes, as mono float32 at one rate. Files, commands and arrays all go the same way:

bytes (sources.py) -> blocks (headers.py, decoders.py) -> checked and resampled (recording.py) -> mono (channels.py)
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np

from speaker_age.audio.decoders import BLOCK_VALUES, Block, decode
from speaker_age.audio.recording import MAX_CHANNELS, MAX_UTTERANCE_HOURS, Clip, Recording
from speaker_age.audio.sources import Source, Spooled, open_source
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.settings import AudioSettings

AUDIO_SUFFIXES = frozenset(
    {".wav", ".w64", ".rf64", ".flac", ".sph", ".nist", ".raw", ".aif", ".aiff", ".aifc", ".au", ".caf"}
    | {".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".mka", ".amr", ".3gp", ".wma"}
    | {".wave", ".bwf", ".spx", ".mp2", ".m4b", ".m4v", ".mov", ".mkv", ".3g2", ".3ga", ".awb", ".wmv", ".asf"}
    | {".nsp"}
)
MAX_SEGMENTED_HOURS = 24


def group_by_recording(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    groups: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(utterance.audio, []).append(utterance)
    return list(groups.values())


def open_clips(
    utterances: Iterable[Utterance], how: AudioSettings, allow_pipes: bool
) -> Iterator[tuple[Utterance, Clip | UnusableAudio]]:
    """Each utterance with its clip, or with the reason why it has none. Read a clip before you ask for the next.

    They come grouped by recording, so that each is decoded once. An utterance's own channel overrides that of `how`.
    """
    for group in group_by_recording(utterances):
        try:
            recording = open_recording(group, how, allow_pipes)
        except UnusableAudio as error:
            yield from [(utterance, bare(error)) for utterance in group]
            continue
        with closing(recording):
            for utterance in group:
                channel = how.channel if utterance.channel is None else utterance.channel
                try:
                    clip: Clip | UnusableAudio = recording.cut(utterance.start, utterance.end, channel)
                except UnusableAudio as error:
                    clip = bare(error)
                yield utterance, clip


def read_utterances(
    utterances: Iterable[Utterance], rate: int, channel: int | None = None, allow_pipes: bool = False
) -> Iterator[tuple[Utterance, Array | UnusableAudio]]:
    """As `open_clips`, with all the samples (samples,) of each clip, for audio that is known to be short."""
    for utterance, clip in open_clips(utterances, AudioSettings(rate, channel), allow_pipes):
        yield utterance, clip if isinstance(clip, UnusableAudio) else clip.read()


def open_array(samples: Array, source_rate: int, rate: int) -> Recording:
    """What a file with these float or integer PCM samples, (samples,) or with an axis of channels, would give."""
    samples = np.asarray(samples)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise UnusableAudio(f"the array is {samples.dtype} of shape {samples.shape}. Pass (samples, channels) numbers")
    if not samples.size:
        raise UnusableAudio("the array is empty")
    samples = samples.reshape(len(samples), -1)
    if samples.shape[1] > max(len(samples), MAX_CHANNELS):  # (channels, samples), as torchaudio and librosa have it
        samples = samples.T
    if samples.dtype == np.int64:  # from a list of Python integers: no audio is 64 bits deep
        peak = max(int(samples.max()), -1 - int(samples.min()))
        samples = samples.astype(np.int16 if peak < 1 << 15 else np.int32 if peak < 1 << 31 else np.int64)
    step, seconds = max(1, BLOCK_VALUES // samples.shape[1]), len(samples) / max(source_rate, 1)
    blocks = (Block(samples[start : start + step], source_rate, seconds) for start in range(0, len(samples), step))
    return Recording(blocks, "the array", rate, MAX_UTTERANCE_HOURS, [])


def open_recording(utterances: list[Utterance], how: AudioSettings, allow_pipes: bool) -> Recording:
    """The recording that these utterances share."""
    assert how.sample_rate, "auto has to be settled first"
    segmented = any(utterance.start or utterance.end is not None for utterance in utterances)
    hours = MAX_SEGMENTED_HOURS if segmented else MAX_UTTERANCE_HOURS
    with open_source(utterances[0].audio, allow_pipes) as source:
        return Recording(decode(source, how), source.name, how.sample_rate, hours, source.notes)


def open_spooled(spooled: Spooled, how: AudioSettings, is_raw: bool) -> Recording:
    """It closes the file. A stream has no suffix, so `is_raw` says whether it may be bare samples."""
    with spooled.file as file:
        file.seek(0)
        source = Source(file.fileno(), spooled.name, spooled.piped)
        source.is_raw |= is_raw
        return Recording(decode(source, how), source.name, how.sample_rate or 0, MAX_UTTERANCE_HOURS, source.notes)


def bare[Failure: Exception](error: Failure) -> Failure:
    """The error without its traceback, which would keep the samples alive as long as the caller keeps the reason."""
    return type(error)(*error.args)
