"""What the headers of audio files promise. The decoding libraries pass over a file that breaks its promise."""

import re
import struct
from typing import NamedTuple

from speaker_age.audio.sources import Source
from speaker_age.errors import UnusableAudio

PCM, FLOAT, A_LAW, MU_LAW, GSM, EXTENSIBLE = 1, 3, 6, 7, 0x31, 0xFFFE
MAX_WAV_CHUNKS = 1000
MAX_OGG_PAGE_BYTES = 65307
# Codecs pad and trim by a frame or two, so a stated length is only good to about this.
SLACK_SECONDS = 0.2


class WavLayout(NamedTuple):
    """The samples of a WAV file lie in `size` bytes from `offset`. `as_stated` is whether the header says so too."""

    coding: int
    bits: int
    rate: int
    channels: int
    offset: int
    size: int
    as_stated: bool

    @property
    def is_pcm16(self) -> bool:
        return (self.coding, self.bits) == (PCM, 16) and self.rate > 0 and self.channels > 0


def truncated(source: Source, detail: str) -> UnusableAudio:
    return UnusableAudio(f"{source.name} is truncated: {detail}. Copy or download it again")


def wav_layout(source: Source) -> WavLayout:
    """Find the samples of a RIFF file, also where a streaming writer could not go back to fill in their size.

    libsndfile and `wave` stop at a size that is too small, and FFmpeg can only ignore it, which turns tags into sound.
    """
    offset, description = 12, b""
    for _ in range(MAX_WAV_CHUNKS):
        header = source.read(offset, 8)
        if len(header) < 8:
            raise truncated(source, "it ends before its samples begin")
        kind, stated = struct.unpack("<4sI", header)
        offset += 8
        if kind == b"data":
            break
        if kind == b"fmt ":
            description = source.read(offset, min(stated, 26))
        offset += stated + stated % 2
    if kind != b"data" or len(description) < 16:
        raise UnusableAudio(f"{source.name} has a damaged WAV header")
    coding, channels, rate, bytes_per_second, _, bits = struct.unpack_from("<HHIIHH", description)
    if coding == EXTENSIBLE:
        coding = int.from_bytes(description[24:], "little")

    size = source.size - offset
    if stated > size and not _is_guess(stated, size + SLACK_SECONDS * bytes_per_second, source.piped):
        if not source.may_be_cut:
            raise truncated(source, f"its header promises {stated} bytes of samples, and {size} are there")
        source.notes.append("the pipeline wrote less than its header promises")
    if stated < size and _samples_end_at(source, offset + stated + stated % 2, may_be_padding=stated > 0):
        size = stated
    return WavLayout(coding, bits, rate, channels, offset, size, size == stated)


def _is_guess(stated: int, nearly_there: float, piped: bool) -> bool:
    """Writers that do not know the size put about 2^31 or 2^32. In a pipe, sox rescales that or estimates it."""
    if piped:
        return stated >= 1 << 27 or stated <= nearly_there
    return abs(stated - (1 << 31)) <= 1 << 16 or stated >= (1 << 32) - (1 << 16)


def _samples_end_at(source: Source, offset: int, may_be_padding: bool) -> bool:
    """Whether the rest of the file is tags, rather than more samples than a stale header knows of."""
    rest, header = source.size - offset, source.read(offset, 8)
    is_chunk = re.match(rb"[\w ]{4}", header) and int.from_bytes(header[4:], "little") <= rest
    is_tag = header.startswith((b"LIST", b"ID3", b"TAG", b"APETAGEX"))
    return bool(is_chunk) or is_tag or (may_be_padding and rest < 512)


def sphere_frames(source: Source) -> int:
    """The number of samples in each channel that a NIST SPHERE header states, or 0. libsndfile ignores it."""
    header = source.head[:8192].partition(b"end_head")[0]
    if re.search(rb"sample_coding .*(shorten|wavpack|shortpack)", header):
        raise UnusableAudio(
            f"{source.name} is SPHERE compressed with shorten or the like. Convert it with `sph2pipe -f wav`"
        )
    count = re.search(rb"sample_count -i (\d{1,15})", header)
    return int(count[1]) if count else 0


def check_libsndfile_log(source: Source, log: str) -> None:
    """libsndfile shortens a size that runs past the end of the file, and says so only in its log."""
    sizes = re.findall(r"^ *(?:riff|Riff size|data|Data Size|SSND) *: (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    for stated, there in sizes:
        if int(stated) > int(there) + 8 and not _is_guess(int(stated), int(there), source.piped):
            raise truncated(source, f"its header promises {stated} bytes, and {there} are there")


def is_single_ogg_stream(source: Source) -> bool:
    """Whether the last page has the first one's serial number. Raises if that page runs past the end of the file.

    Ogg states no length, so that is all that a cut leaves. FFmpeg does not report it, and libsndfile only in a log
    that long tags fill first.
    """
    tail = source.read(max(0, source.size - MAX_OGG_PAGE_BYTES), MAX_OGG_PAGE_BYTES)
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) >= 27:
        size = 27 + page[26] + sum(page[27 : 27 + page[26]])
        ends_stream = page[5] & 4
        if len(page) == size or (len(page) > size and ends_stream):
            return page[14:18] == source.head[14:18]
    raise truncated(source, "its last Ogg page is incomplete")


def check_mp3_size(source: Source) -> None:
    """Most encoders put the size into a first, silent frame. Nothing else in an MP3 file shows a cut.

    FFmpeg's duration will not do: it may be a guess from the bit rate, far too long, and PyAV does not say when.
    """
    offset = 0
    if source.head.startswith(b"ID3"):
        offset = 10 + sum(byte << shift for byte, shift in zip(source.head[6:10], (21, 14, 7, 0), strict=False))
    field = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", source.read(offset, 64), re.DOTALL)
    stated = int.from_bytes(field[1], "big") if field else 0
    if source.size < 0.99 * stated:  # encoders differ on whether tags count
        raise truncated(source, f"its header promises {stated} bytes, and {source.size} are there")
