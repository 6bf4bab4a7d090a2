"""aGender: German telephone speech in seven classes of age and gender. Its test labels are not published."""

from pathlib import Path

from speaker_age.corpora.prepare import child, find_root, whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS, parse_age
from speaker_age.data.ids import as_id
from speaker_age.data.keyed import is_audio_file
from speaker_age.data.summary import Notes
from speaker_age.files.text import Problems, numbered_lines

LAYOUT = """\
  trainSampleList_train.txt     lines of <path> <class> <speaker> <age> <gender>
  trainSampleList_devel.txt     in both, a path starts from this folder: wav_traindevel/...
  wav_traindevel/<speaker>/<session>/a1<speaker>s<item>.raw"""
LISTS = {"train": "trainSampleList_train.txt", "devel": "trainSampleList_devel.txt"}
CLASSES = {"1": "CHILD", "2": "YF", "3": "YM", "4": "AF", "5": "AM", "6": "SF", "7": "SM"}
FIRST_YOUNG_AGE = 15


def read_agender(corpus: Path, notes: Notes) -> dict[str, list[Utterance]]:
    root = find_root(corpus, [*LISTS.values(), "wav_traindevel"], LAYOUT)
    problems = Problems()
    parts = {part: _read_list(child(root, name), problems, notes) for part, name in LISTS.items()}
    problems.raise_any(root, "Correct these lines, or unpack the corpus again.")
    return parts


def _class_of(age: float, gender: str | None) -> str | None:
    """The corpus's bounds, in completed years. Its youngest and oldest speakers lie outside the nominal 7 to 80."""
    if age < FIRST_YOUNG_AGE:
        return "CHILD"
    return ("Y" if age < 25 else "A" if age < 55 else "S") + gender.upper() if gender else None


def _read_list(listing: Path, problems: Problems, notes: Notes) -> list[Utterance]:
    utterances = []
    for number, line in numbered_lines(listing):
        place, fields = f"{listing}:{number}", line.split()
        try:
            if len(fields) < 5:
                raise ValueError("expected <path> <class> <speaker> <age> <gender>")
            speaker, age, gender = fields[2], parse_age(fields[3]), GENDERS.get(fields[4].lower())
        except ValueError as error:
            problems.add("line", f"{place}: {error}.")
            continue
        listed = CLASSES.get(fields[1])  # only a cross-check, so any other coding of the classes will do
        label = _class_of(age, gender) or listed
        if age >= FIRST_YOUNG_AGE and not gender:
            notes.warn("rows of adults whose gender is neither f nor m", place)
        if listed and label != listed:
            notes.warn("class taken from age and gender, against the list", place)
        path = listing.parent / fields[0]
        audio = next(filter(is_audio_file, (str(path), f"{path.parent}/{path.stem}.wav")), None)
        if audio is None:
            notes.drop("audio missing", fields[0])
            continue
        key = as_id(f"{speaker}-{path.parent.name}-{path.stem}")  # file names repeat from session to session
        utterances.append(whole_file(key, audio, speaker, age, gender, label))
    return utterances
