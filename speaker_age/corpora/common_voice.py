"""Mozilla Common Voice: read sentences in many languages, with ages in decades."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from speaker_age.corpora.prepare import child, folders_within, table_rows, whole_file, wrong_folder
from speaker_age.data.datadir import Utterance, by_speaker
from speaker_age.data.fields import GENDERS
from speaker_age.data.ids import as_id
from speaker_age.data.keyed import is_audio_file
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError

LAYOUT = """\
  validated.tsv, train.tsv, ...     with the columns client_id, path, age and gender
  clips/*.mp3
or a folder like that for each language, or the release of 2017:
  cv-valid-{train,dev,test}.csv     with the columns filename, age and gender
  cv-valid-{train,dev,test}/*.mp3"""
TABLES = ["validated.tsv", "cv-valid-train.csv", "cv-valid-dev.csv", "cv-valid-test.csv"]
DECADES = ["teens", "twenties", "thirties", "fourties", "fifties", "sixties", "seventies", "eighties", "nineties"]
MIDPOINTS = {name: 15.0 + 10 * index for index, name in enumerate(DECADES)} | {"forties": 45.0}
RANGES = {"teens": (13.0, 20.0)}  # the other decades are whole
NEVER_SPLIT = "never split this data: one person may have many of these clips, which have no speaker id"


def read_common_voice(corpus: Path, table_name: str | None, notes: Notes) -> list[Utterance]:
    utterances: list[Utterance] = []
    for root, tables in _find_languages(corpus, table_name).items():
        for table in tables:
            utterances += _read_2017(table, notes) if _is_of_2017(table) else _read_language(root, table, notes)
    return [utterance for own in by_speaker(utterances).values() for utterance in _in_one_part(own, notes)]


def _find_languages(corpus: Path, table_name: str | None) -> dict[Path, list[Path]]:
    """The folder of each language, with its tables."""

    def tables_in(folder: Path) -> list[Path]:
        tables = (child(folder, name) for name in ([table_name] if table_name else TABLES))
        return [path for path in tables if path.is_file() and (_is_of_2017(path) or child(folder, "clips").is_dir())]

    def holds_clips(folder: Path) -> bool:  # millions of them, which would take minutes to search
        return (folder / "clips").is_dir() or bool(tables_in(folder))

    found = {root: tables for root in folders_within(corpus, stop_at=holds_clips) if (tables := tables_in(root))}
    if not found:
        raise wrong_folder(corpus, f"has no {table_name or TABLES[0]} beside a folder of clips", LAYOUT)
    first: dict[str, Path] = {}
    for root in found:
        if first.setdefault(root.name, root) != root:  # each release repeats the clips of the one before
            raise UserError(f"{corpus} holds several corpora of one language: {first[root.name]} and {root}. Name one.")
    return found


def _is_of_2017(table: Path) -> bool:
    return table.match("cv-*.csv")


def _read_language(root: Path, table: Path, notes: Notes) -> Iterator[Utterance]:
    clips = child(root, "clips")
    # Sentences hold quotes that never close.
    for place, row in table_rows(table, ["client_id", "path", "age", "gender"], ["locale"], quoted=False):
        name, speaker = row["path"], as_id(row["client_id"])
        if row["age"] not in MIDPOINTS or not speaker:
            notes.drop("no age or no speaker", name or place)
        # Early releases list their clips without the extension.
        elif audio := next(filter(is_audio_file, (f"{clips}/{name}", f"{clips}/{name}.mp3")), None):
            key = f"{speaker}-{as_id(name.removesuffix('.mp3'))}"
            yield _clip(key, audio, speaker, row.get("locale") or root.name, row)
        else:
            notes.drop("audio missing", name or place)


def _read_2017(table: Path, notes: Notes) -> Iterator[Utterance]:
    bases = table.parent, table.with_suffix("")  # Kaggle's copy has each folder inside another of the same name
    for place, row in table_rows(table, ["filename", "age", "gender"]):
        name = row["filename"]
        if row["age"] not in MIDPOINTS:
            notes.drop("no age", name or place)
        elif audio := next(filter(is_audio_file, (f"{base}/{name}" for base in bases)), None):
            key = as_id(name.removesuffix(".mp3"))  # with the folder, since each numbers its clips from 0
            notes.warn(NEVER_SPLIT, name)
            yield _clip(key, audio, key, "en", row)
        else:
            notes.drop("audio missing", name or place)


def _clip(key: str, audio: str, speaker: str, language: str, row: Mapping[str, str]) -> Utterance:
    utterance = whole_file(key, audio, speaker, MIDPOINTS[row["age"]], GENDERS.get(row["gender"]))
    return replace(
        utterance, age_kind="decade", age_range=RANGES.get(row["age"]), corpus=f"common_voice/{as_id(language)}"
    )


def _in_one_part(own: list[Utterance], notes: Notes) -> list[Utterance]:
    """All of a speaker's clips go to their main language, so that leaving a part out leaves out whole speakers."""
    parts = Counter(utterance.corpus for utterance in own)
    if len(parts) == 1:
        return own
    notes.warn("speakers of several languages, put in the part where they have most clips", own[0].speaker[:12])
    main_part = max(sorted(parts), key=lambda part: parts[part])
    return [replace(utterance, corpus=main_part) for utterance in own]
