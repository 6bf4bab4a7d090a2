"""Mozilla Common Voice: read sentences in many languages, with ages in decades."""

from dataclasses import replace
from pathlib import Path

from speaker_age.corpora.prepare import child, find_root, whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS
from speaker_age.data.ids import as_id
from speaker_age.data.keyed import is_audio_file
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.summary import Notes
from speaker_age.files.text import Problems

LAYOUT = """\
  validated.tsv, train.tsv, ...     with the columns client_id, path, age and gender
  clips/*.mp3"""
DECADES = ["teens", "twenties", "thirties", "fourties", "fifties", "sixties", "seventies", "eighties", "nineties"]
MIDPOINTS = {name: 15.0 + 10 * index for index, name in enumerate(DECADES)} | {"forties": 45.0}


def read_common_voice(corpus: Path, table_name: str, notes: Notes) -> list[Utterance]:
    root = find_root(corpus, [table_name, "clips"], LAYOUT)
    names = {name: [name] for name in ("client_id", "path", "age", "gender")}
    # Sentences hold quotes that never close.
    table = Spreadsheet(child(root, table_name), names, names, "Use the corpus's own table.", quoted=False)
    clips, problems, utterances = child(root, "clips"), Problems(), []
    for place, row in table.rows(problems):
        name = row["path"]
        if row["age"] not in MIDPOINTS or not row["client_id"]:
            notes.drop("no age or no speaker", name or place)
            continue
        # The first releases list their clips without the extension.
        audio = next(filter(is_audio_file, (f"{clips}/{name}", f"{clips}/{name}.mp3")), None)
        if audio is None:
            notes.drop("audio missing", name or place)
            continue
        speaker = as_id(row["client_id"])
        key = f"{speaker}-{as_id(name.removesuffix('.mp3'))}"
        utterance = whole_file(key, audio, speaker, MIDPOINTS[row["age"]], GENDERS.get(row["gender"]))
        utterances.append(replace(utterance, age_kind="decade"))
    problems.raise_any(table.path, "Unpack the corpus again.")
    return utterances
