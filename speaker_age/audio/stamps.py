"""Stamps, by which a change of an utterance's audio is noticed without reading all of it."""

import hashlib
import os
import stat
from collections.abc import Iterable

from speaker_age.data.datadir import Utterance
from speaker_age.data.keyed import file_and_offset, is_command

STAMPS_FILE = "stamps"
SAMPLED_BYTES = 256


def audio_stamps(utterances: Iterable[Utterance]) -> dict[str, str]:
    """For each utterance, a word that changes when its audio may have, but not when its file has only moved."""
    states: dict[str, object] = {}
    stamps = {}
    for u in utterances:
        if u.audio not in states:
            states[u.audio] = _command_state(u.audio) if is_command(u.audio) else _entry_state(u.audio)
        text = f"{u.start} {u.end} {u.channel} {states[u.audio]}"
        stamps[u.id] = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
    return stamps


def _command_state(command: str) -> object:
    """Any word of a command may name a file that it reads."""
    return command, [_entry_state(word.strip("'\"<|")) for word in command.split()]


def _entry_state(audio: str) -> object:
    path, offset = file_and_offset(audio)
    return _file_state(path) if offset is None else (_file_state(path), offset)


def _file_state(path: str) -> tuple[int, int, bytes] | None:
    """Its size, its time of change, and a little of its middle, since unpacking can give many files the same time."""
    try:
        status = os.stat(path)  # noqa: PTH116 - several times quicker than pathlib
        if not stat.S_ISREG(status.st_mode):
            return None
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - as above
            return status.st_size, status.st_mtime_ns, os.pread(stream.fileno(), SAMPLED_BYTES, status.st_size // 2)
    except OSError, ValueError:  # the audio reader reports a file that is missing
        return None
