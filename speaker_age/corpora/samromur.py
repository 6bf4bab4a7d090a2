"""Samrómur and Samrómur Children (OpenSLR 112 and 117): Icelandic sentences, read on the speakers' own devices."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from speaker_age.corpora.prepare import folders_within, stated_age, table_rows, whole_file, wrong_folder
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS
from speaker_age.data.ids import as_id
from speaker_age.data.keyed import is_audio_file
from speaker_age.data.summary import Notes

LAYOUT = """\
  metadata.tsv     with the columns speaker_id, filename, gender, age and status
  {train,dev,test}/<speaker>/<speaker>-<clip>.flac, or the same in data_{train,dev,test}
or a folder like that for each of the two corpora"""
TABLE = "metadata.tsv"
COLUMNS = ["speaker_id", "filename", "gender", "age", "status"]
SPLIT_PREFIXES = ["", "data_", "audio/"]  # in Samrómur, in Samrómur Children, and in the publisher's Kaldi recipes
OLDEST_GROUP = "90"  # how the publisher's export writes "90 and over"


def read_samromur(corpus: Path, notes: Notes) -> list[Utterance]:
    """A number that is in both corpora is one speaker: joining two people does less harm than splitting one."""
    roots = [folder for folder in folders_within(corpus) if (folder / TABLE).is_file()]
    if not roots:
        raise wrong_folder(corpus, f"has no {TABLE}", LAYOUT)
    utterances: dict[str, Utterance] = {}
    for utterance in (utterance for root in roots for utterance in _read_release(root, notes)):
        if utterances.setdefault(utterance.id, utterance) is not utterance:
            notes.drop("second copies of a clip", utterance.id)
    return list(utterances.values())


def _read_release(root: Path, notes: Notes) -> Iterator[Utterance]:
    # The sentences are not needed, so a quote in one must not join rows.
    for place, row in table_rows(root / TABLE, COLUMNS, quoted=False):
        name, ages = row["filename"], _age_range(row["age"])
        age = sum(ages) / 2 if ages else stated_age(row["age"])
        if age is None or not row["speaker_id"].isdecimal():
            notes.drop("no possible age or no speaker", name or place)
            continue
        number = row["speaker_id"].zfill(6)  # a table that has been through a spreadsheet has lost its zeros
        if audio := _find_audio(root, number, row):
            speaker = f"samromur-{number}"
            key = f"{speaker}-{as_id(Path(name).stem.removeprefix(f'{number}-'))}"
            utterance = whole_file(key, audio, speaker, age, GENDERS.get(row["gender"].lower()))
            yield replace(utterance, age_kind="range" if ages else "exact", age_range=ages, corpus="samromur")
        else:
            notes.drop("audio missing", name or place)


def _find_audio(root: Path, speaker_number: str, row: Mapping[str, str]) -> str | None:
    paths = (f"{root}/{prefix}{row['status']}/{speaker_number}/{row['filename']}" for prefix in SPLIT_PREFIXES)
    return next(filter(is_audio_file, paths), None)


def _age_range(text: str) -> tuple[float, float] | None:
    """The table counts completed years, so 20-29 lasts up to 30."""
    match = re.fullmatch(r"(\d\d?)-(\d\d?)", "90-99" if text == OLDEST_GROUP else text)
    if not match or int(match[1]) > int(match[2]):
        return None
    return float(match[1]), float(match[2]) + 1
