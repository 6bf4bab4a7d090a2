"""The tables that travel with a data directory although no model reads them: further labels, `text` and the like."""

import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from unicodedata import normalize

from speaker_age.data.datadir import FILES, Utterance
from speaker_age.data.keyed import write_keyed
from speaker_age.errors import UserError
from speaker_age.files.text import numbered_lines, shown

Tables = dict[str, dict[str, str]]  # by file name, then by key

PREFIXES = ("spk2", "utt2")
# Kaldi measures these itself. They are no labels, and are of use only if they list every id.
MEASURED = ("utt2dur", "utt2num_frames", "utt2uniq", "utt2warp", "spk2warp")
_KEYS = [
    (r"utt2[\w-]+|text|feats\.scp|vad\.scp", "id"),
    (r"spk2[\w-]+|cmvn\.scp", "speaker"),
    (r"reco2[\w-]+", "recording"),
]


def is_label(name: str) -> bool:
    """Whether this file says something of the user's own, such as a dialect, about utterances or speakers."""
    return name.startswith(PREFIXES) and name not in (*FILES, *MEASURED)


def key_of(name: str) -> Callable[[Utterance], str]:
    """Which of an utterance's ids a table of this name is keyed by."""
    return next(attrgetter(attribute) for pattern, attribute in _KEYS if re.fullmatch(pattern, name))


def extra_files(folder: Path) -> list[str]:
    """The names of the folder's further files."""
    names = (path.name for path in sorted(folder.iterdir()) if path.name not in FILES and path.is_file())
    return [name for name in names if any(re.fullmatch(pattern, name) for pattern, _ in _KEYS)]


def read_extras(folder: Path, utterances: Sequence[Utterance], wanted: Callable[[str], bool] = bool) -> Tables:
    """What the folder's further files, of the `wanted` names, say about these utterances."""
    tables = {}
    for name in filter(wanted, extra_files(folder)):
        values = read_values(folder / name)
        tables[name] = _inherited(values, utterances) if is_label(name) and name.startswith("utt2") else values
    return extras_of(tables, utterances)


def label_of_each(folder: Path, name: str, utterances: Sequence[Utterance]) -> dict[str, str]:
    """By utterance, the value in utt2NAME, or else its speaker's in spk2NAME."""
    by_speaker, by_utterance = (read_values(folder / f"{prefix}{name}") for prefix in PREFIXES)
    by_utterance = _inherited(by_utterance, utterances)
    values = {u.id: value for u in utterances if (value := by_utterance.get(u.id) or by_speaker.get(u.speaker))}
    return {key: " ".join(normalize("NFC", value).split()) for key, value in values.items()}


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


def read_values(path: Path, strict: bool = False) -> dict[str, str]:
    """A value may be empty, like a transcript. Of two for one key the first stays, as in Kaldi, unless `strict`."""
    values: dict[str, str] = {}
    for number, line in numbered_lines(path) if path.is_file() else []:
        key, *rest = line.split(maxsplit=1)
        first = values.setdefault(key, value := "".join(rest))
        if strict and first.split() != value.split():
            raise UserError(
                f"{path}:{number}: {shown(key)} has two values, {shown(first)} and {shown(value)}. Keep one."
            )
    return values


def _inherited(values: dict[str, str], utterances: Sequence[Utterance]) -> dict[str, str]:
    """Segments that were added later take the label of their recording."""
    return {u.id: values[u.recording] for u in utterances if u.recording in values} | values
