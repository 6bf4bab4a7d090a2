"""Files, folders and data directories, as utterances to predict for."""

import os
from dataclasses import replace
from pathlib import Path

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.data.keyed import is_command
from speaker_age.errors import UserError


def utterances_of(path: Path, allow_pipes: bool) -> list[Utterance]:
    """A file's id is its path, and its speaker is its folder."""
    if (path / "wav.scp").is_file():
        # A missing file should cost one line of the output, not the batch.
        utterances = read_data_dir(path, labelled=False, allow_pipes=allow_pipes, check_audio=False)
        return utterances if (path / "utt2spk").exists() else [replace(u, speaker="") for u in utterances]
    if path.name == "wav.scp":
        raise UserError(f"{path} is a list, not audio. Name its folder")
    files = [path]
    if path.is_dir():
        found = (Path(folder, name) for folder, _, names in os.walk(path) for name in names if name[0] != ".")
        files = sorted(file for file in found if file.suffix.lower() in AUDIO_SUFFIXES)
        if not files:
            raise UserError(f"{path} holds no audio file and no wav.scp")
    if is_command(str(path)):
        raise UserError("a file's name may not end in |, which marks a command. Rename it")
    return [Utterance(str(file), str(file), str(file.absolute()), str(file.parent)) for file in files]
