"""Where the bytes of a recording come from: a plain file, a stream, an archive, or a command in wav.scp."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from speaker_age.data.keyed import file_and_offset, is_command
from speaker_age.errors import UnreadableAudio, UnusableAudio

MAX_STREAM_GIGABYTES = 8
# Most utterances fit into this, so that one system call reads both header and samples.
HEAD_BYTES = 1 << 20
# When the last stage of a pipeline has all that it wants, an earlier one ends by SIGPIPE or, as FFmpeg does, by EPIPE.
CUT_OFF_STATUSES = (141, 224)
# Runs after a command. It reports the last stage's own status, and keeps the status that pipefail gives.
EPILOGUE = '\nset -- "$?" "${PIPESTATUS[@]}"; printf "\\0%s" "${!#}" >&2; exit "$1"'


class Source:
    """An open regular file, read at any offset."""

    def __init__(self, descriptor: int, name: str, piped: bool = False, head_bytes: int = HEAD_BYTES) -> None:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise UnusableAudio(f"{name} is not a regular file")
        self.descriptor, self.name, self.piped, self.size = descriptor, name, piped, status.st_size
        self.is_raw = name.lower().endswith(".raw")
        self.may_be_cut = False  # on purpose, by a later stage of a pipeline
        self.notes: list[str] = []  # what a decoder had to assume
        self.head = os.pread(descriptor, min(self.size, head_bytes), 0)

    def read(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes from `offset` on."""
        if min(offset + count, self.size) <= len(self.head):
            return self.head[offset : offset + count]
        return os.pread(self.descriptor, count, offset)


@dataclass(frozen=True)
class Spooled:
    """All that a stream held, in a temporary file: decoders seek, and a stream cannot."""

    file: IO[bytes]
    name: str
    piped: bool  # so its header was written before its length was known


def spool(stream: IO[bytes], name: str) -> Spooled:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - whoever reads it closes it
    try:
        while chunk := stream.read(HEAD_BYTES):
            if file.write(chunk) and file.tell() > MAX_STREAM_GIGABYTES * 1e9:
                raise ValueError(f"it holds more than the limit of {MAX_STREAM_GIGABYTES} GB")
        file.flush()
        piped = not getattr(stream, "seekable", bool)()
    except (OSError, ValueError) as error:
        file.close()
        raise UnusableAudio(f"{name} cannot be read: {error}") from None
    return Spooled(file, "standard input" if name == "-" else name, piped)


def name_of(audio: str) -> str:
    """How messages refer to the value of a wav.scp line."""
    return f"the output of `{audio}`" if is_command(audio) else audio


@contextmanager
def open_source(audio: str, allow_pipes: bool) -> Iterator[Source]:
    """Open a path or an entry of an archive, or run a command that ends in `|` to its end."""
    if is_command(audio):
        if not allow_pipes:
            raise UnusableAudio(f"`{audio}` is a command. If you trust it, pass --allow-pipes true")
        with _stored(_command_output(audio), name_of(audio), piped=True) as source:
            source.may_be_cut = "|" in audio.removesuffix("|")
            yield source
        return
    path, offset = file_and_offset(audio)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a named pipe would otherwise wait for a writer
    except (OSError, ValueError) as error:
        raise UnreadableAudio(f"{audio} cannot be opened: {getattr(error, 'strerror', error)}") from None
    try:
        if offset is None:
            yield Source(descriptor, audio)
        else:
            with _stored(_archive_entry(Source(descriptor, audio), offset), audio, piped=False) as source:
                yield source
    finally:
        os.close(descriptor)


@contextmanager
def _stored(chunks: Iterable[bytes], name: str, piped: bool) -> Iterator[Source]:
    with tempfile.TemporaryFile() as file:
        file.writelines(chunks)
        file.seek(0)
        yield Source(file.fileno(), name, piped)


def _archive_entry(archive: Source, offset: int) -> Iterator[bytes]:
    """Kaldi's wav-copy and extract-segments write whole WAV files one after another, each behind its id."""
    header = archive.read(offset, 8)
    if not header.startswith((b"RIFF", b"RIFX")):
        raise UnusableAudio(f"{archive.name} is not the start of a WAV file. Write the archive and wav.scp together")
    end = min(offset + 8 + int.from_bytes(header[4:], "little" if header[3:4] == b"F" else "big"), archive.size)
    for start in range(offset, end, HEAD_BYTES):
        yield archive.read(start, min(HEAD_BYTES, end - start))


def _command_output(command: str) -> Iterator[bytes]:
    if "\0" in command:
        raise UnusableAudio(f"{command!r} is not a command: it holds a zero byte")
    arguments = ["bash", "-o", "pipefail", "-c", command.removesuffix("|") + EPILOGUE]
    with tempfile.TemporaryFile() as stderr:
        with subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr) as process:
            assert process.stdout
            size = 0
            while chunk := process.stdout.read(HEAD_BYTES):
                size += len(chunk)
                if size > MAX_STREAM_GIGABYTES * 1e9:
                    process.kill()
                    raise UnusableAudio(f"`{command}` writes more than the limit of {MAX_STREAM_GIGABYTES} GB")
                yield chunk
        if process.returncode:
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 500))
            _check_only_cut_off(command, process.returncode, stderr.read().decode(errors="replace"))


def _check_only_cut_off(command: str, returncode: int, stderr: str) -> None:
    """Kaldi overlooks any failure of an earlier stage, and so may use half a recording. Only a cut is harmless."""
    said, _, last_status = stderr.partition("\0")
    status = returncode if returncode > 0 else 128 - returncode
    if status not in CUT_OFF_STATUSES and not (last_status == "0" and "broken pipe" in said.lower()):
        message = " ".join(said.split()) or "nothing on stderr"
        raise UnreadableAudio(f"`{command}` failed with status {status}: {message}")
