"""From the bytes of a recording to blocks of samples. The content chooses the decoder; only `.raw` goes by name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from speaker_age.audio import headers
from speaker_age.audio.sources import Source
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array

BLOCK_VALUES = 1 << 19
MAX_MP3_SKIPS = 10
UNKNOWN_FRAMES = (1 << 63) - 1  # libsndfile's SF_COUNT_MAX
RAW_RATE = 8000  # aGender's headerless files
# FFmpeg also knows playlists, which name other files and URLs. It gets these containers, and may open nothing itself.
FFMPEG_LIMITS = {"format_whitelist": "wav,flac,ogg,mp3,aac,mov,matroska,caf,amr,asf", "protocol_whitelist": "-"}


class Block(NamedTuple):
    """Consecutive `samples` (frames, channels) of any PCM type, from a recording expected to last `total_seconds`."""

    samples: Array
    rate: int
    total_seconds: float


def decode(source: Source) -> Iterator[Block]:
    """All blocks of a recording. Raises UnusableAudio, perhaps after the last of them."""
    head = source.head
    if not head:
        raise UnusableAudio(f"{source.name} is empty")
    if head.startswith(b"version https://git-lfs"):
        raise UnusableAudio(f"{source.name} is a Git LFS pointer, not audio. Run `git lfs pull` in its repository")
    if head.startswith(b"RIFF") and head[8:12] in (b"WAVE", b""):
        wav = headers.wav_layout(source)
        if (wav.coding, wav.bits) == (headers.PCM, 16) and wav.rate and wav.channels:
            return _pcm16(source, wav.rate, wav.channels, wav.offset, wav.size)
        if wav.as_stated and wav.coding in (headers.PCM, headers.FLOAT, headers.A_LAW, headers.MU_LAW, headers.GSM):
            return _libsndfile(source)
        return _ffmpeg(source, ignore_length=str(int(not wav.as_stated)))
    if head.startswith(b"NIST_1A"):
        return _libsndfile(source, headers.sphere_frames(source))
    if source.name.lower().endswith(".raw"):
        return _pcm16(source, RAW_RATE, 1, 0, source.size)
    if head.startswith(b"OggS") and headers.is_single_ogg_stream(source):
        return _libsndfile(source)  # of several streams in a row, it would read only the first
    if head.startswith((b"fLaC", b"RIFX", b"RF64", b"riff", b"FORM", b".snd")):
        return _libsndfile(source)
    return _ffmpeg(source)


def _pcm16(source: Source, rate: int, channels: int, offset: int, size: int) -> Iterator[Block]:
    """The form of nearly every speech corpus, which libsndfile reads slowly enough to add a tenth to stage 1."""
    frames, step = size // (2 * channels), BLOCK_VALUES // channels
    for start in range(0, frames, step):
        data = source.read(offset + 2 * channels * start, 2 * channels * min(step, frames - start))
        yield Block(np.frombuffer(data, "<i2").reshape(-1, channels), rate, frames / rate)


def _libsndfile(source: Source, stated_frames: int = 0) -> Iterator[Block]:
    """FFmpeg takes over where libsndfile lacks the codec, as for Speex, or the length, as for FLAC from a pipe."""
    import soundfile

    # libsndfile closes a descriptor that it fails to open, whatever it is told, so it gets one of its own.
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(os.dup(source.descriptor)) as file:
        if file.frames != UNKNOWN_FRAMES:
            headers.check_libsndfile_log(source, file.extra_info)
            yield from _libsndfile_blocks(source, file, file.frames if file.format == "FLAC" else stated_frames)
            return
    os.lseek(source.descriptor, 0, os.SEEK_SET)
    yield from _ffmpeg(source)


def _libsndfile_blocks(source: Source, file: Any, stated_frames: int) -> Iterator[Block]:
    import soundfile

    frames = 0
    try:
        while len(samples := file.read(BLOCK_VALUES // file.channels, "float32", always_2d=True)):
            frames += len(samples)
            yield Block(samples, file.samplerate, file.frames / file.samplerate)
    except soundfile.LibsndfileError as error:
        raise UnusableAudio(f"{source.name} is truncated or damaged: {error.error_string}") from None
    if frames < stated_frames:
        raise headers.truncated(source, f"its header promises {stated_frames} samples, and {frames} are there")


def _ffmpeg(source: Source, **options: str) -> Iterator[Block]:
    import av

    with open(source.descriptor, "rb", closefd=False) as file:
        try:
            container = av.open(file, "r", container_options=FFMPEG_LIMITS | options)
        except (av.FFmpegError, OSError):
            if source.head[4:8] == b"ftyp":
                raise headers.truncated(source, "the index of the MP4 container is missing") from None
            raise UnusableAudio(f"{source.name} is not audio in a known format, or its header is damaged") from None
        with container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise UnusableAudio(f"{source.name} has no audio track that can be decoded")
            if container.format.name == "mp3":
                headers.check_mp3_size(source)
            seconds, stated = 0.0, _stated_seconds(container)
            try:
                for frame in _frames(container):
                    samples = frame.to_ndarray()
                    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
                    seconds += frame.samples / frame.sample_rate
                    yield Block(samples, frame.sample_rate, stated)
            except (av.FFmpegError, OSError):
                raise UnusableAudio(f"{source.name} is truncated or damaged after {seconds:.2f} s") from None
    if seconds < stated - headers.SLACK_SECONDS:
        raise headers.truncated(source, f"its header promises {stated:.2f} s, and {seconds:.2f} s are there")


def _frames(container: Any) -> Iterator[Any]:
    """The first audio track. Even intact MP3 files have tags and padding among their frames, which are skipped."""
    import av

    skippable = MAX_MP3_SKIPS if container.format.name == "mp3" else 0
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if not skippable:
                raise
            skippable -= 1


def _stated_seconds(container: Any) -> float:
    """The length of the first audio track if the container records it, or 0 if FFmpeg could only estimate it."""
    kind, track = container.format.name.split(",")[0], container.streams.audio[0]
    if kind == "mov":
        return float((track.duration or 0) * track.time_base)
    if kind == "matroska" and len(container.streams) == 1 and track.duration is None:
        return ((container.duration or 0) - max(0, container.start_time or 0)) / 1e6
    return 0.0
