"""The tables that travel with a data directory although no model reads them: further labels, `text` and the like."""

import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path

from speaker_age.data.datadir import FILES, Utterance
from speaker_age.data.keyed import write_keyed
from speaker_age.files.text import numbered_lines

Tables = dict[str, dict[str, str]]  # by file name, then by key

# Kaldi measures these itself. They are no labels, and are of use only if they list every id.
MEASURED = ("utt2dur", "utt2num_frames", "utt2uniq", "utt2warp", "spk2warp")
_KEYS = [
    (r"utt2[\w-]+|text|feats\.scp|vad\.scp", "id"),
    (r"spk2[\w-]+|cmvn\.scp", "speaker"),
    (r"reco2[\w-]+", "recording"),
]


def is_label(name: str) -> bool:
    """Whether this file says something of the user's own, such as a dialect, about utterances or speakers."""
    return name.startswith(("utt2", "spk2")) and name not in (*FILES, *MEASURED)


def key_of(name: str) -> Callable[[Utterance], str]:
    """Which of an utterance's ids a table of this name is keyed by."""
    return next(attrgetter(attribute) for pattern, attribute in _KEYS if re.fullmatch(pattern, name))


def read_extras(folder: Path, utterances: Sequence[Utterance], wanted: Callable[[str], bool] = bool) -> Tables:
    """What the folder's further files, of the `wanted` names, say about these utterances."""
    tables = {}
    for path in sorted(folder.iterdir()):
        is_extra = path.name not in FILES and any(re.fullmatch(pattern, path.name) for pattern, _ in _KEYS)
        if is_extra and wanted(path.name) and path.is_file():
            values = _read_values(path)
            if is_label(path.name) and path.name.startswith("utt2"):  # segments that were added later inherit it
                values = {u.id: values[u.recording] for u in utterances if u.recording in values} | values
            tables[path.name] = values
    return extras_of(tables, utterances)


def extras_of(tables: Tables, utterances: Sequence[Utterance]) -> Tables:
    """Without the lines of other ids."""
    return {
        name: {key: values[key] for key in map(key_of(name), utterances) if key in values}
        for name, values in tables.items()
    }


def write_tables(tables: Tables, folder: Path) -> None:
    for name, values in tables.items():
        if values:
            write_keyed(folder / name, values)


def _read_values(path: Path) -> dict[str, str]:
    """The values are not ours to judge: a transcript may be empty. Of a repeated key the first stays, as in Kaldi."""
    rows = (line.split(maxsplit=1) for _, line in reversed(numbered_lines(path)))
    return {key: "".join(rest) for key, *rest in rows}
