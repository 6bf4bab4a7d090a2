"""Coswara: volunteers, most of them in India, who count in English on their own devices."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from speaker_age.audio.decoders import decode
from speaker_age.audio.sources import open_source
from speaker_age.corpora.prepare import child, find_root, stated_age, subfolders, table_rows, whole_file, wrong_folder
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS
from speaker_age.data.ids import as_id
from speaker_age.data.summary import Notes
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.settings import AudioSettings

LAYOUT = """\
  combined_data.csv
  Extracted_data/<date>/<id>/counting-{normal,fast}.wav     as the corpus's extract_data.py unpacks them"""
TABLE = "combined_data.csv"
TASKS = ["counting-normal", "counting-fast"]  # the others are breaths, coughs and held vowels


def read_coswara(corpus: Path, notes: Notes) -> list[Utterance]:
    root = find_root(corpus, [TABLE], LAYOUT)
    folders = _volunteer_folders(root, notes)
    utterances: list[Utterance] = []
    for place, row in table_rows(child(root, TABLE), ["id", "a", "g"]):
        age = stated_age(row["a"])
        if age is None:
            notes.drop("speakers with no age or an impossible one", f"{row['id']}: {row['a']}")
        elif row["id"] not in folders:
            notes.drop("speakers without a folder", row["id"] or place)
        else:
            utterances += _read_volunteer(folders[row["id"]], age, GENDERS.get(row["g"].lower()), notes)
    return utterances


def _volunteer_folders(root: Path, notes: Notes) -> dict[str, Path]:
    """By id, since the date of a folder need not be the record_date of the table."""
    dates = subfolders(child(root, "Extracted_data"))
    folders = {folder.name: folder for date in dates for folder in subfolders(date)}
    packed = {part.parent.name for part in root.glob("*/*.tar.gz.*")} - {date.name for date in dates}
    if packed and not folders:
        raise UserError(f"{root} is still packed. Run `python extract_data.py` in that folder.")
    if not folders:
        raise wrong_folder(root, "has no recordings in Extracted_data", LAYOUT)
    for date in sorted(packed):
        notes.warn("dates that are still packed (run `python extract_data.py` in the corpus)", date)
    return folders


def _read_volunteer(folder: Path, age: float, gender: str | None, notes: Notes) -> Iterator[Utterance]:
    speaker = as_id(f"coswara-{folder.name}")
    for task in TASKS:
        path = folder / f"{task}.wav"
        if fault := _fault(path):
            notes.drop(fault, f"{folder.name}/{path.name}")
        else:
            yield replace(whole_file(f"{speaker}-{task}", path, speaker, age, gender), corpus="coswara")


def _fault(path: Path) -> str | None:
    """Where the browser failed to record, the file is a bare header or holds nothing but zeros."""
    if not path.is_file():
        return "audio missing"
    try:
        with open_source(str(path), allow_pipes=False) as source:
            has_sound = source.size and any(block.samples.any() for block in decode(source, AudioSettings()))
    except UnusableAudio:
        return "files that cannot be read"
    return None if has_sound else "empty files"
