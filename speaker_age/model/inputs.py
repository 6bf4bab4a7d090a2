"""What a caller can name as audio, and the recordings that each such input holds."""

import array
import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO, TextIOBase
from numbers import Real
from pathlib import Path
from typing import IO, Any

import numpy as np

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.audio.sources import Spooled, spool
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.data.keyed import is_command
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.hints import Array

log = logging.getLogger("speaker_age")

Audio = Any  # a path, the bytes of a file, an open file, or anything that NumPy takes as an array of samples
STANDARD_INPUT = ("-", "/dev/stdin")
BYTES_PER_SAMPLE = 2


@dataclass(frozen=True)
class Input:
    """A recording's utterances. `given` is its audio unless they name a file, or else why it cannot be used."""

    utterances: list[Utterance]
    given: Array | Spooled | UserError | None = None

    @property
    def size(self) -> int:
        """In bytes, as a guide to the work that it takes."""
        if isinstance(self.given, np.ndarray):
            return BYTES_PER_SAMPLE * self.given.size
        if isinstance(self.given, Spooled):
            return self.given.file.tell()
        with suppress(OSError, ValueError):  # a command, or a file that the reader will report
            return Path(self.utterances[0].audio).stat().st_size
        return 0


def is_one_input(audio: Any) -> bool:
    """As opposed to a collection of inputs."""
    if isinstance(audio, Mapping):
        raise UserError('a dict is no audio. Pass its samples: predict(audio["array"], audio["sampling_rate"]).')
    if isinstance(audio, list | tuple):
        return bool(audio) and isinstance(audio[0], Real)
    if isinstance(audio, str | os.PathLike | bytes | bytearray | memoryview | array.array) or hasattr(audio, "read"):
        return True
    holds_paths = getattr(getattr(audio, "dtype", None), "kind", "") in ("O", "U", "T")  # a table's column, say
    return (hasattr(audio, "__array__") and not holds_paths) or not isinstance(audio, Iterable)


def is_folder(audio: Any) -> bool:
    return isinstance(audio, str | os.PathLike) and Path(audio).is_dir()


def recordings_of(inputs: Iterable[Audio], sample_rate: int | None, allow_pipes: bool) -> Iterator[Input]:
    """A stream is read at once, since the caller may close it before its turn comes."""
    for number, item in enumerate(inputs):
        if isinstance(item, str | os.PathLike):
            yield from _named(os.fspath(item), allow_pipes)
        elif isinstance(item, bytes | bytearray) or (isinstance(item, memoryview) and item.format == "B"):
            yield _streamed(BytesIO(item), f"bytes{number}")
        elif hasattr(item, "read"):
            name = getattr(item, "name", None)
            yield _streamed(item, name if isinstance(name, str) else f"stream{number}")
        else:
            yield Input([_unnamed(f"array{number}", "arrays")], _as_array(item, sample_rate))


def _unnamed(key: str, speaker: str = "") -> Utterance:
    return Utterance(key, key, "", speaker)


def _as_array(item: Any, sample_rate: int | None) -> Array:
    try:
        samples = np.asarray(item)
    except (TypeError, ValueError, RuntimeError) as error:
        remedy = "For a tensor, use .detach().cpu().float()."
        raise UserError(f"NumPy cannot take this {type(item).__name__} as samples ({error}). {remedy}") from None
    if not samples.ndim:
        raise UserError(f"cannot use {item!r:.40} as audio. Give a path, bytes, an open file or an array of samples.")
    if not sample_rate:
        raise UserError("an array needs its rate: predict(samples, sample_rate=16000).")
    return samples


def _streamed(stream: IO[bytes], name: str) -> Input:
    try:
        if isinstance(stream, TextIOBase):
            raise UserError(f"{name} is open as text. Open it with the mode 'rb'")
        return Input([_unnamed(name, "streams")], spool(stream, name))
    except UserError as reason:
        return Input([_unnamed(name)], reason)


def _named(name: str, allow_pipes: bool) -> Iterator[Input]:
    try:
        if name in STANDARD_INPUT:
            if not sys.stdin or sys.stdin.isatty():
                raise UserError("nothing is piped to standard input. Pipe audio in, or name a file")
            yield _streamed(sys.stdin.buffer, name)
        elif _is_pipe(name):
            with Path(name).open("rb") as stream:
                yield _streamed(stream, name)
        else:
            recordings: dict[str, list[Utterance]] = {}
            for utterance in _utterances_of(Path(name), allow_pipes):
                recordings.setdefault(utterance.recording, []).append(utterance)
            yield from map(Input, recordings.values())
    except UserError as reason:
        yield Input([_unnamed(name)], reason)


def _is_pipe(name: str) -> bool:
    """As the shell's <(command) gives. A pipe with a name of its own may have no writer, and is never waited for."""
    with suppress(OSError, ValueError):
        return name.startswith(("/dev/fd/", "/proc/self/fd/")) and stat.S_ISFIFO(Path(name).stat().st_mode)
    return False


def _utterances_of(path: Path, allow_pipes: bool) -> list[Utterance]:
    """A file's id is its path, and its speaker is its folder."""
    if (path / "wav.scp").is_file():
        # A missing file should cost one line of the output, not the batch.
        utterances = read_data_dir(path, labelled=False, allow_pipes=allow_pipes, check_audio=False)
        return utterances if (path / "utt2spk").exists() else [replace(u, speaker="") for u in utterances]
    if path.name == "wav.scp":
        raise UserError(f"{path} is a list, not audio. Name its folder")
    if is_command(str(path)):
        raise UserError("a file's name may not end in |, which marks a command. Rename it")
    files = _search(path) if path.is_dir() else [path]
    return [Utterance(str(file), str(file), str(file.absolute()), str(file.parent)) for file in files]


def _search(top: Path) -> list[Path]:
    """The audio files at any depth. Whatever else is there is reported, since some of it may be audio too."""
    files, passed_over = [], Notes()

    def unreadable(error: OSError) -> None:
        passed_over.warn("folders that cannot be read", error.filename)

    for folder, folders, names in os.walk(top, onerror=unreadable):
        for link in (Path(folder, name) for name in sorted(folders) if Path(folder, name).is_symlink()):
            passed_over.warn("links to folders", link)
        for file in (Path(folder, name) for name in sorted(names)):
            if file.name.startswith("."):
                passed_over.warn("hidden files", file)
            elif file.suffix.lower() in AUDIO_SUFFIXES:
                files.append(file)
            else:
                passed_over.warn(f"{file.suffix.lower()} files" if file.suffix else "files without a suffix", file)
    listing = "".join(f"\n  {line}" for line in passed_over.lines())
    if not files:
        raise UserError(f"{top} holds no wav.scp and no file with the suffix of an audio format{listing}")
    if listing:
        log.warning("%s: the search passed over the following. If one is audio, name it as an input.%s", top, listing)
    return sorted(files)
