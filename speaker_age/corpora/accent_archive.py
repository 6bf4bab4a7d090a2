"""The Speech Accent Archive: one English paragraph, read by speakers of many native languages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from speaker_age.corpora.extents import measure
from speaker_age.corpora.prepare import child, find_root, stated_age, table_rows, whole_file
from speaker_age.data.datadir import Utterance
from speaker_age.data.fields import GENDERS
from speaker_age.data.ids import as_id
from speaker_age.data.keyed import is_audio_file
from speaker_age.data.summary import Notes

LAYOUT = """\
  speakers_all.csv     with the columns speakerid, filename, age and sex
  recordings/<filename>.mp3, or recordings/recordings/<filename>.mp3"""
TABLE = "speakers_all.csv"
SEGMENT_SECONDS = 5.0
SEGMENTS_EACH = 4  # as in the data behind the documented figures


def read_accent_archive(corpus: Path, segments: bool, notes: Notes) -> list[Utterance]:
    root = find_root(corpus, [TABLE, "recordings"], LAYOUT)
    recordings = _without_shared_files(list(_read_speakers(root, notes)), notes)
    return list(_cut(recordings, notes)) if segments else recordings


def _read_speakers(root: Path, notes: Notes) -> Iterator[Utterance]:
    outer = child(root, "recordings")
    for place, row in table_rows(child(root, TABLE), ["speakerid", "filename", "age", "sex"], ["file_missing?"]):
        name, age = row["filename"], stated_age(row["age"])
        audio = next(filter(is_audio_file, (f"{outer}/{name}.mp3", f"{outer}/recordings/{name}.mp3")), None)
        if audio is None or row.get("file_missing?", "").lower() == "true":
            notes.drop("audio missing", name or place)
        elif age is None or not row["speakerid"]:
            notes.drop("no possible age or no speaker", name)
        else:
            speaker = as_id(f"saa{row['speakerid']:0>4}")
            utterance = whole_file(speaker, audio, speaker, age, GENDERS.get(row["sex"].lower()))
            yield replace(utterance, corpus="accent_archive")


def _without_shared_files(recordings: Sequence[Utterance], notes: Notes) -> list[Utterance]:
    """If two rows name one file, nothing tells whose voice it holds."""
    uses = Counter(recording.audio for recording in recordings)
    for recording in recordings:
        if uses[recording.audio] > 1:
            notes.drop("speakers who share a file", recording.speaker)
    return [recording for recording in recordings if uses[recording.audio] == 1]


def _cut(recordings: Sequence[Utterance], notes: Notes) -> Iterator[Utterance]:
    """Whole segments, one after another from the start of each recording."""
    extents = measure(recording.audio for recording in recordings)
    for recording in recordings:
        seconds = extents[recording.audio].seconds if recording.audio in extents else 0
        count = min(SEGMENTS_EACH, int(seconds // SEGMENT_SECONDS))
        if not count:
            notes.drop(f"unreadable or shorter than {SEGMENT_SECONDS:g} s", Path(recording.audio).name)
        for number in range(1, count + 1):
            end = number * SEGMENT_SECONDS
            yield replace(recording, id=f"{recording.id}-{number}", start=end - SEGMENT_SECONDS, end=end)
