"""Where the bytes of a recording come from: a plain file, a stream, or the output of a command in wav.scp."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from speaker_age.data.keyed import is_command
from speaker_age.errors import UnreadableAudio, UnusableAudio

MAX_STREAM_GIGABYTES = 8
# Most utterances fit into this, so that one system call reads both header and samples.
HEAD_BYTES = 1 << 20


class Source:
    """An open regular file, read at any offset."""

    def __init__(self, descriptor: int, name: str, piped: bool = False) -> None:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise UnusableAudio(f"{name} is not a regular file")
        self.descriptor, self.name, self.piped, self.size = descriptor, name, piped, status.st_size
        self.is_raw = name.lower().endswith(".raw")
        self.notes: list[str] = []  # what a decoder had to assume
        self.head = os.pread(descriptor, min(self.size, HEAD_BYTES), 0)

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
    """Open a path, or run a command that ends in `|` to its end."""
    if is_command(audio):
        if not allow_pipes:
            raise UnusableAudio(f"`{audio}` is a command. If you trust it, pass --allow-pipes true")
        with tempfile.TemporaryFile() as output:
            for chunk in _command_output(audio):
                output.write(chunk)
            output.seek(0)
            yield Source(output.fileno(), name_of(audio), piped=True)
        return
    try:
        descriptor = os.open(audio, os.O_RDONLY | os.O_NONBLOCK)  # a named pipe would otherwise wait for a writer
    except (OSError, ValueError) as error:
        raise UnreadableAudio(f"{audio} cannot be opened: {getattr(error, 'strerror', error)}") from None
    try:
        yield Source(descriptor, audio)
    finally:
        os.close(descriptor)


def _command_output(command: str) -> Iterator[bytes]:
    if "\0" in command:
        raise UnusableAudio(f"{command!r} is not a command: it holds a zero byte")
    arguments = ["bash", "-o", "pipefail", "-c", command.removesuffix("|")]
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
            message = " ".join(stderr.read().decode(errors="replace").split()) or "nothing on stderr"
            status = process.returncode if process.returncode > 0 else 128 - process.returncode
            raise UnreadableAudio(f"`{command}` failed with status {status}: {message}")
