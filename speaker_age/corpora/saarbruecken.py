"""The Saarbruecken Voice Database: one German sentence from healthy speakers and patients, with dates of birth."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from speaker_age.corpora.prepare import entries, folders_within, table_rows, whole_file, wrong_folder
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS, MAX_AGE
from speaker_age.data.ids import as_id
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown

LAYOUT = """\
  summary.csv, overview.csv or voice_data.csv     the table of recordings, or one in each folder
  data/<recording>/sentences/<recording>-phrase.nsp, with any folders in place of data,
  or export/<recording>-phrase.wav from the website"""
TABLE_NAMES = ("summary.csv", "overview.csv", "voice_data.csv")
COLUMNS = ["AufnahmeID", "SprecherID", "AufnahmeDatum", "Geburtsdatum", "Geschlecht"]
SENTENCE = re.compile(r"(\d+)-phrase\.(nsp|wav)", re.IGNORECASE)  # the EGG is in -phrase-egg.egg or -phrase-egg.wav
HOLDS_THE_EGG = {"139", "141", "980", "1697"}  # by the corrections that the package sbvoicedb lists
LEVELS_ABOVE_FILES = 5


def read_saarbruecken(corpus: Path, table: Path | None, notes: Notes) -> list[Utterance]:
    files = [path for folder in folders_within(corpus, LEVELS_ABOVE_FILES) for path in entries(folder)]
    # A recording is in the folder of each of its pathologies, and is taken once.
    sentences = {match[1]: path for path in reversed(files) if (match := SENTENCE.fullmatch(path.name))}
    if not sentences:
        raise wrong_folder(corpus, "holds no unpacked sentence recording", LAYOUT)
    tables = [table] if table else _find_tables(corpus, files)
    rows = {row["AufnahmeID"]: (place, row) for path in reversed(tables) for place, row in table_rows(path, COLUMNS)}
    problems, utterances = Problems(), []
    for recording, path in sorted(sentences.items()):
        place, row = rows.get(recording, ("", {}))
        if recording in HOLDS_THE_EGG:
            notes.drop("known to hold the EGG in place of the voice", path.name)
        elif not row or not all(row[name] for name in ("SprecherID", "AufnahmeDatum", "Geburtsdatum")):
            notes.drop("no row with a speaker and both dates", path.name)
        else:
            try:
                utterances.append(_sentence(path, row))
            except ValueError as error:
                problems.add("date", f"{place}: {error}.")
    problems.raise_any(corpus, "Correct or delete these rows.")
    return utterances


def _find_tables(corpus: Path, files: Sequence[Path]) -> list[Path]:
    tables = [path for path in files if path.name.lower() in TABLE_NAMES]
    if not tables:
        raise UserError(
            f"{corpus} has no table of recordings ({', '.join(TABLE_NAMES)}). Name one with --table, such as a copy of "
            "https://stimmdb.coli.uni-saarland.de/data/voice_data.csv."
        )
    return tables


def _sentence(path: Path, row: Mapping[str, str]) -> Utterance:
    """Files are numbered by recording, and a speaker may have come back for many."""
    age = round((_date(row["AufnahmeDatum"]) - _date(row["Geburtsdatum"])).days / 365.25, 2)
    if not 0 < age <= MAX_AGE:
        raise ValueError(f"the dates give an age of {age:g}")
    speaker = as_id(f"saarbruecken-{row['SprecherID']:0>4}")  # bare numbers are speakers of speechocean762 too
    key, gender = f"{speaker}-{row['AufnahmeID']:0>4}", GENDERS.get(row["Geschlecht"].lower())
    return replace(whole_file(key, path, speaker, age, gender), corpus="saarbruecken")


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"'{shown(text)}' is not a date. Write it as 1997-11-20") from None
