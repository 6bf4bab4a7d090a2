"""CREMA-D: 91 actors who say twelve sentences in six emotions."""

from pathlib import Path

from speaker_age.corpora.prepare import child, entries, find_root, whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import parse_age, parse_gender
from speaker_age.data.ids import as_id
from speaker_age.data.sheets import read_sheets
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.summary import Notes
from speaker_age.files.text import Problems

LAYOUT = """\
  VideoDemographics.csv
  AudioWAV/1001_DFA_ANG_XX.wav"""
SILENT = "1076_MTI_SAD_XX"  # by the corpus's README
LFS_POINTER = b"version https://git-lfs"


def read_crema_d(corpus: Path, notes: Notes) -> list[Utterance]:
    root = find_root(corpus, ["VideoDemographics.csv", "AudioWAV"], LAYOUT)
    actors = _read_actors(child(root, "VideoDemographics.csv"))
    utterances = []
    for path in [path for path in entries(child(root, "AudioWAV")) if path.suffix.lower() == ".wav"]:
        actor = path.stem.partition("_")[0]
        if actor not in actors:
            notes.drop("actor not in VideoDemographics.csv", path.name)
        elif path.stem == SILENT:
            notes.drop("known to hold no speech", path.name)
        elif _is_lfs_pointer(path):
            notes.drop("Git LFS pointers, not audio (run `git lfs pull` in a clone of the corpus)", path.name)
        else:
            utterances.append(whole_file(as_id(path.stem), path, actor, *actors[actor]))
    return utterances


def _read_actors(path: Path) -> dict[str, tuple[float, str | None]]:
    names = {name: [name] for name in ("ActorID", "Age", "Sex")}
    problems, actors = Problems(), {}
    for place, row in Spreadsheet(read_sheets(path)[0], names, names, "Use the corpus's own table.").rows(problems):
        try:
            actors[row["ActorID"]] = parse_age(row["Age"]), parse_gender(row["Sex"])
        except ValueError as error:
            problems.add("value", f"{place}: {error}.")
    problems.raise_any(path, "Correct or delete these rows.")
    return actors


def _is_lfs_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(LFS_POINTER)) == LFS_POINTER
