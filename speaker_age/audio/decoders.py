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
from speaker_age.settings import AudioSettings

BLOCK_VALUES = 1 << 19
MAX_MP3_SKIPS = 10
UNKNOWN_FRAMES = (1 << 63) - 1  # libsndfile's SF_COUNT_MAX
# For each --raw-encoding: libsndfile's subtype and byte order.
RAW_ENCODINGS = {
    "s16le": ("PCM_16", "LITTLE"), "s16be": ("PCM_16", "BIG"), "s24le": ("PCM_24", "LITTLE"),
    "s32le": ("PCM_32", "LITTLE"), "f32le": ("FLOAT", "LITTLE"), "u8": ("PCM_U8", "FILE"),
    "ulaw": ("ULAW", "FILE"), "alaw": ("ALAW", "FILE"),
}  # fmt: skip
# FFmpeg also knows playlists, which name other files and URLs. It gets these containers, and may open nothing itself.
FFMPEG_LIMITS = {"format_whitelist": "wav,flac,ogg,mp3,aac,mov,matroska,caf,amr,asf,nsp", "protocol_whitelist": "-"}


class Block(NamedTuple):
    """Consecutive `samples` (frames, channels) of any PCM type, from a recording expected to last `total_seconds`."""

    samples: Array
    rate: int
    total_seconds: float


def decode(source: Source, how: AudioSettings) -> Iterator[Block]:
    """All blocks of a recording. Raises UnusableAudio, perhaps after the last of them."""
    head = source.head
    if not head:
        raise UnusableAudio(f"{source.name} is empty")
    if head.startswith(b"version https://git-lfs"):
        raise UnusableAudio(f"{source.name} is a Git LFS pointer, not audio. Run `git lfs pull` in its repository")
    if head.startswith(b"RIFF") and head[8:12] in (b"WAVE", b""):
        wav = headers.wav_layout(source)
        if not (wav.as_stated or source.piped):
            source.notes.append("its header gives a wrong length, so it was read to its end")
        if wav.is_pcm16:
            return _pcm16(source, wav.rate, wav.channels, wav.offset, wav.size)
        if wav.as_stated and wav.coding in (headers.PCM, headers.FLOAT, headers.A_LAW, headers.MU_LAW, headers.GSM):
            return _libsndfile(source)
        return _ffmpeg(source, ignore_length=str(int(not wav.as_stated)))
    if head.startswith(b"NIST_1A"):
        return _libsndfile(source, headers.sphere_frames(source))
    if source.is_raw:
        return _raw(source, how)
    if head.startswith(b"OggS") and headers.is_single_ogg_stream(source):
        return _libsndfile(source)  # of several streams in a row, it would read only the first
    if head.startswith(b"FORMDS16"):  # AIFF begins with FORM too
        return _nsp(source)
    if head.startswith((b"fLaC", b"RIFX", b"RF64", b"riff", b"FORM", b".snd")):
        return _libsndfile(source)
    return _ffmpeg(source, how.track)


def _raw(source: Source, how: AudioSettings) -> Iterator[Block]:
    source.notes.append(
        f"it has no header, and was read with --raw-rate {how.raw_rate} --raw-encoding {how.raw_encoding} "
        f"--raw-channels {how.raw_channels}"
    )
    if how.raw_encoding == "s16le":
        yield from _pcm16(source, how.raw_rate, how.raw_channels, 0, source.size)
        return
    import soundfile

    layout = how.raw_rate, how.raw_channels, *RAW_ENCODINGS[how.raw_encoding]
    with soundfile.SoundFile(os.dup(source.descriptor), "r", *layout, format="RAW") as file:
        yield from _libsndfile_blocks(source, file, 0)


def _nsp(source: Source) -> Iterator[Block]:
    """The format of Kay's Computerized Speech Lab. FFmpeg ignores the size that it states, and so misses a cut."""
    stated = 12 + int.from_bytes(source.head[8:12], "little")
    if stated > source.size + 1:  # the last chunk may lack its padding
        raise headers.truncated(source, f"its header promises {stated} bytes, and {source.size} are there")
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


def _ffmpeg(source: Source, track: int = 0, **options: str) -> Iterator[Block]:
    import av

    with open(source.descriptor, "rb", closefd=False) as file:
        try:
            container = av.open(file, "r", container_options=FFMPEG_LIMITS | options)
        except av.FFmpegError, OSError:
            if source.head[4:8] == b"ftyp":
                raise headers.truncated(source, "the index of the MP4 container is missing") from None
            raise UnusableAudio(
                f"{source.name} is not audio in a known format, or its header is damaged. If it is bare samples, give "
                "it the suffix .raw, or name the --raw-rate of a stream"
            ) from None
        with container:
            stream = _audio_track(container, track, source)
            if container.format.name == "mp3":
                headers.check_mp3_size(source)
            seconds, stated = 0.0, _stated_seconds(container, stream)
            try:
                for frame in _frames(container, stream):
                    samples = frame.to_ndarray()
                    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
                    seconds += frame.samples / frame.sample_rate
                    yield Block(samples, frame.sample_rate, stated)
            except av.FFmpegError, OSError:
                raise UnusableAudio(f"{source.name} is truncated or damaged after {seconds:.2f} s") from None
    if seconds < stated - headers.SLACK_SECONDS:
        raise headers.truncated(source, f"its header promises {stated:.2f} s, and {seconds:.2f} s are there")


def _audio_track(container: Any, track: int, source: Source) -> Any:
    """As a channel is for a mono file, `track` is ignored where there is no choice."""
    streams = container.streams.audio
    if len(streams) < 2:
        track = 0
    elif track >= len(streams):
        raise UnusableAudio(f"{source.name} has no audio track {track}. Choose a --track from 0 to {len(streams) - 1}")
    else:
        source.notes.append(f"it has {len(streams)} audio tracks, and was read with --track {track}")
    if not streams or streams[track].codec_context is None:
        raise UnusableAudio(f"{source.name} has no audio track that can be decoded")
    return streams[track]


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    """Even intact MP3 files have tags and padding among their frames, which are skipped."""
    import av

    skippable = MAX_MP3_SKIPS if container.format.name == "mp3" else 0
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if not skippable:
                raise
            skippable -= 1


def _stated_seconds(container: Any, track: Any) -> float:
    """The length of an audio track if the container records it, or 0 if FFmpeg could only estimate it."""
    kind = container.format.name.split(",")[0]
    if kind == "mov":
        return float((track.duration or 0) * track.time_base)
    if kind == "matroska" and len(container.streams) == 1 and track.duration is None:
        return ((container.duration or 0) - max(0, container.start_time or 0)) / 1e6
    return 0.0
