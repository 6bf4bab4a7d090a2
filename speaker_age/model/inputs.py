"""Files, folders and data directories, as utterances to predict for."""

import logging
import os
from dataclasses import replace
from pathlib import Path

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.data.keyed import is_command
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError

log = logging.getLogger("speaker_age")


def utterances_of(path: Path, allow_pipes: bool) -> list[Utterance]:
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
        log.warning("%s: the search passed over the following. To have one read, name it as an input.%s", top, listing)
    return sorted(files)
