"""CMU Kids (LDC97S63): sentences read by children of 6 to 11."""

import random
import re
from pathlib import Path

from speaker_age.corpora.prepare import child, entries, find_root, whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.ids import as_id
from speaker_age.data.splits import spread
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.files.text import numbered_lines

LAYOUT = """\
  kids/<speaker>/signal/<utterance>.sph
  tables/speaker.tbl"""
CLASSES = {"m": "MK", "f": "FK"}  # by the first letter of a speaker's id
# Id, population and grade/age. Either of the last two may be NA; a child with no age still has a class.
ROW_WITH_AGE = re.compile(r"([fm]\w{3})\s+\S+\s+\S+/([1-9]\d?)(?:\s|$)")


def read_cmu_kids(corpus: Path, children: int, per_class: int, seed: int, notes: Notes) -> list[Utterance]:
    """Of boys and of girls, `per_class` utterances spread over as many speakers as `children` says."""
    root = find_root(corpus, ["kids", "tables/speaker.tbl"], LAYOUT)
    rows = (ROW_WITH_AGE.match(line.lower()) for _, line in numbered_lines(child(root, "tables/speaker.tbl")))
    ages = {row[1]: float(row[2]) for row in rows if row}
    folders = {as_id(folder.name.lower()): folder for folder in entries(child(root, "kids"))}
    utterances = []
    for gender, label in CLASSES.items():
        found = [_read_child(name, folders[name], ages.get(name)) for name in sorted(folders) if name[0] == gender]
        speakers = list(filter(None, found))
        if not speakers:
            raise UserError(f"{root} has no audio for class {label}. Expected kids/{gender}???/signal/*.sph.")
        chosen = random.Random(f"{seed} {label}").sample(speakers, min(children, len(speakers)))
        drawn = spread(chosen, per_class, f"{seed} {label}")
        if len(chosen) < children or len(drawn) < per_class:
            notes.warn(f"classes with fewer than {children} children or {per_class} utterances", label)
        utterances += drawn
    for speaker in sorted({u.speaker for u in utterances if u.age is None}):
        notes.warn("children with a class but no age in speaker.tbl", speaker)
    return utterances


def _read_child(speaker: str, folder: Path, age: float | None) -> list[Utterance]:
    files = [path for path in entries(child(folder, "signal")) if path.suffix.lower() == ".sph"]
    return [whole_file(as_id(path.stem.lower()), path, speaker, age, speaker[0], CLASSES[speaker[0]]) for path in files]
