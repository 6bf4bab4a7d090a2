"""TIMIT (LDC93S1): read American English. Ages follow from the dates of birth and recording."""

from datetime import date
from pathlib import Path

from speaker_age.corpora.prepare import child, entries, find_root, whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS
from speaker_age.data.ids import as_id
from speaker_age.data.summary import Notes
from speaker_age.files.text import numbered_lines

LAYOUT = """\
  DOC/SPKRINFO.TXT
  {TRAIN,TEST}/DR<1-8>/<speaker>/<sentence>.WAV"""
SPEAKER_TABLE = "DOC/SPKRINFO.TXT"


def read_timit(corpus: Path, notes: Notes) -> dict[str, list[Utterance]]:
    root = find_root(corpus, [SPEAKER_TABLE, "TRAIN", "TEST"], LAYOUT)
    ages = _read_ages(child(root, SPEAKER_TABLE))
    parts: dict[str, list[Utterance]] = {"train": [], "test": []}
    for part, utterances in parts.items():
        for folder in (path for region in entries(child(root, part)) for path in entries(region) if path.is_dir()):
            speaker = as_id(folder.name.upper())
            if speaker not in ages:
                notes.drop("speakers without both dates in SPKRINFO.TXT", speaker)
                continue
            # Some copies add SA1.WAV.wav beside SA1.WAV. In reverse order the original has the last word.
            files = [path for path in reversed(entries(folder)) if path.suffix.lower() == ".wav"]
            for sentence, path in {as_id(path.name.partition(".")[0].upper()): path for path in files}.items():
                gender = GENDERS.get(speaker[0].lower())
                utterances.append(whole_file(f"{speaker}-{sentence}", path, speaker, ages[speaker], gender))
    return parts


def _read_ages(table: Path) -> dict[str, float]:
    """By folder name, which is the sex followed by the id."""
    ages = {}
    for _, line in numbered_lines(table):
        try:
            name, sex, _region, _use, recorded, born = line.split()[:6]
            days = (_date(recorded) - _date(born)).days
        except ValueError:
            continue  # a comment, or a date of question marks: the caller reports speakers who have no age
        if days > 0:
            ages[(sex + name).upper()] = round(days / 365.25, 2)
    return ages


def _date(text: str) -> date:
    """MM/DD/YY. strptime would put every birth in the 2000s."""
    month, day, year = map(int, text.split("/"))
    return date(1900 + year % 100, month, day)
