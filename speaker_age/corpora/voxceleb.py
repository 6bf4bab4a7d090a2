"""VoxCeleb1 and VoxCeleb2: speech from YouTube interviews. Neither has ages; they come from lists."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from speaker_age.corpora.prepare import child, entries, find_root, whole_file, wrong_folder
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS, parse_age
from speaker_age.data.ids import as_id
from speaker_age.data.keyed import read_keyed
from speaker_age.data.sheets import read_sheets
from speaker_age.data.splits import spread
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, numbered_lines, shown

LAYOUT_1 = """\
  wav/id10001/<video>/00001.wav, or the same under dev/ and test/,
  or voxceleb1_wav/<name>/<video>_0000001.wav beside vox1_meta.csv"""
LAYOUT_2 = """\
  {dev,test}/aac/id00012/<video>/00001.m4a (or .wav)
  vox2_meta.csv     optional, for genders"""
AGES_LAYOUT = "  utt2age.train, utt2age.test     lines of <speaker>/<video>/<segment> <age>"
AUDIO_SUFFIXES = (".m4a", ".flac", ".wav")  # of several copies of a segment, the last kind is taken
LEVELS_ABOVE_SPEAKERS = 5

Clips = dict[tuple[str, str], Path]  # by video and segment; a video's id may hold "-" and "_" anywhere


def read_speaker_list(path: Path) -> dict[str, str]:
    """The class of each speaker, from lines of `<id> <class>`. A class begins with its gender."""
    classes: dict[str, str] = {}
    problems = Problems()
    for number, line in numbered_lines(path):
        match line.partition("#")[0].split():
            case []:
                pass
            case [speaker, _] if speaker in classes:
                problems.add("twice", f"{path}:{number}: {speaker} is listed twice. Keep one line.")
            case [speaker, label] if re.fullmatch(r"id\d{5}", speaker) and label[0].upper() in "MF":
                classes[speaker] = label.upper()
            case _:
                problems.add(
                    "line", f"{path}:{number}: '{shown(line)}' is not an id and a class that begins with M or F."
                )
    problems.raise_any(path, "Write lines such as 'id10028 MY'.")
    return classes


def read_voxceleb1(
    corpus: Path, classes: Mapping[str, str], per_speaker: int, seed: int, notes: Notes
) -> list[Utterance]:
    """`per_speaker` utterances of each listed speaker, spread over their videos. They have a class and no age."""
    meta = _read_meta(child(corpus, "vox1_meta.csv"))
    folders, oldest = _speaker_folders(corpus), child(corpus.resolve(), "voxceleb1_wav")
    utterances = []
    for speaker, label in sorted(classes.items()):
        gender, row = label[0].lower(), meta.get(speaker, {})
        if GENDERS.get(row.get("gender", ""), gender) != gender:
            notes.warn("speakers whose class contradicts their gender in vox1_meta.csv", speaker)
        clips = _clips(folders.get(speaker, [])) or (_flat_clips(oldest / row["name"]) if row.get("name") else {})
        videos: dict[str, list[Utterance]] = {}
        for (video, segment), path in clips.items():
            key = as_id(f"{speaker}-{video}-{segment}")
            videos.setdefault(video, []).append(whole_file(key, path, speaker, None, gender, label))
        if not clips:
            notes.drop("listed speakers with no audio in VoxCeleb1", speaker)
        elif len(clips) < per_speaker:
            notes.warn(f"speakers with fewer than {per_speaker} utterances", speaker)
        utterances += spread(videos.values(), per_speaker, f"{seed} {speaker}")
    if not utterances:
        raise wrong_folder(corpus, f"holds none of the {len(classes)} listed speakers", LAYOUT_1)
    return utterances


def read_voxceleb2(corpus: Path, ages: Path, meta_file: Path | None, notes: Notes) -> dict[str, list[Utterance]]:
    """AgeVoxCeleb's split, which cuts across the corpus's own. A speaker's age differs from video to video."""
    ages = find_root(ages, ["utt2age.train", "utt2age.test"], AGES_LAYOUT)
    folders = _speaker_folders(corpus)
    if not folders:
        raise wrong_folder(corpus, "holds no speaker's folder", LAYOUT_2)
    if meta_file and not meta_file.exists():
        raise UserError(f"{meta_file} does not exist. Correct --meta, or leave it out.")
    meta = _read_meta(meta_file or child(corpus, "vox2_meta.csv"))
    clips_of = cache(lambda speaker: _clips(folders.get(speaker, [])))
    parts: dict[str, list[Utterance]] = {"train": [], "test": []}
    problems = Problems()
    for part, utterances in parts.items():
        for name, age in read_keyed(child(ages, f"utt2age.{part}"), parse_age, problems).values.items():
            speaker, _, clip = name.partition("/")
            video, _, segment = clip.partition("/")
            if path := clips_of(speaker).get((video, segment)):
                gender = GENDERS.get(meta.get(speaker, {}).get("gender", ""))
                utterances.append(whole_file(f"{speaker}-{video}-{segment}", path, speaker, age, gender))
            else:
                notes.drop("audio missing", name)
    problems.raise_any(ages, "Correct or delete these lines.")
    return parts


def _read_meta(path: Path) -> dict[str, dict[str, str]]:
    """Gender and name by id, if the file is there: it is a separate download, and copies differ in their separator."""
    if not path.exists():
        return {}
    names = {"id": ["VoxCeleb1 ID", "VoxCeleb2 ID"], "gender": ["Gender"], "name": ["VGGFace1 ID"]}
    problems = Problems()
    table = Spreadsheet(read_sheets(path)[0], names, ["id", "gender"], "Use the corpus's own table.")
    rows = {row["id"]: row for _, row in table.rows(problems)}
    problems.raise_any(path, "Use the corpus's own table.")
    return rows


def _speaker_folders(corpus: Path) -> dict[str, list[Path]]:
    """Folders named like id10001, wherever they are. A speaker can have several: audio, video and face tracks."""
    folders: dict[str, list[Path]] = {}
    level = [corpus.resolve()]
    for _ in range(LEVELS_ABOVE_SPEAKERS):
        parents, level = level, []
        for path in (path for parent in parents for path in entries(parent) if path.is_dir()):
            if re.fullmatch(r"id\d{5}", path.name):
                folders.setdefault(path.name, []).append(path)
            else:
                level.append(path)
    return folders


def _clips(folders: list[Path]) -> Clips:
    videos = (video for folder in folders for video in entries(folder))
    files = [path for video in videos for path in entries(video)]
    return {(path.parent.name, path.stem): path for suffix in AUDIO_SUFFIXES for path in files if path.suffix == suffix}


def _flat_clips(folder: Path) -> Clips:
    """The first release names a folder after the speaker, and puts the video into the file's name."""
    return {path.stem.rpartition("_")[::2]: path for path in entries(folder) if path.suffix in AUDIO_SUFFIXES}
