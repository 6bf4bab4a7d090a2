"""Tidying a data directory in place. It is the one time that the recipe changes a user's files, on request."""

import re
from pathlib import Path

from speaker_age.data.backups import back_up
from speaker_age.data.datadir import FILES
from speaker_age.data.extras import Tables
from speaker_age.data.keyed import keyed_text, read_keyed
from speaker_age.files.atomic import write_text
from speaker_age.files.text import Problems
from speaker_age.tools.directory import Directory


def fixed_files(folder: Path, found: Directory, fixed: Directory) -> Tables:
    """The files of `fixed`, which is `found` or a renaming of it. Relative audio paths stay relative."""
    entries = read_keyed(folder / "wav.scp", str, Problems()).values
    pairs = zip(found.utterances, fixed.utterances, strict=True)
    return fixed.files() | {"wav.scp": {new.recording: entries[old.recording] for old, new in pairs}}


def rewrite(folder: Path, files: Tables) -> Path | None:
    """Make the folder's tables these. Gives the backup of the old ones, or None if they were these already."""
    texts = {name: keyed_text(values) for name, values in files.items()}
    old = {name: (folder / name).read_bytes() for name in {*FILES, *files} if (folder / name).exists()}
    if old == {name: text.encode() for name, text in texts.items()}:
        return None
    backup = back_up(folder, old)
    for name, text in texts.items():
        write_text(folder / name, text)
    for name in old.keys() - texts.keys():
        (folder / name).unlink()
    return backup


def faults(problems: Problems) -> str:
    """The listing without the remedy that ends each line, which no longer applies once the line is gone."""
    return re.sub(r"(?<=\.) [A-Z][^.:'\n]*\.$", "", problems.listing(), flags=re.MULTILINE)


def untidy_files(folder: Path, files: Tables) -> list[str]:
    """The files that Kaldi checks whose order, keys, line ends or spelling of genders it would reject."""
    untidy = []
    for name in ("wav.scp", "segments", "utt2spk", "spk2utt", "spk2gender"):
        path, fields = folder / name, None if name.startswith("spk2") else 1
        if path.exists():
            text, wanted = path.read_bytes(), keyed_text(files.get(name, {})).encode()
            lines, wanted_lines = ([line.split()[:fields] for line in whole.split(b"\n")] for whole in (text, wanted))
            if b"\r" in text or lines != wanted_lines:
                untidy.append(name)
        elif name.endswith(("2spk", "2utt")):
            untidy.append(name)
    return untidy
