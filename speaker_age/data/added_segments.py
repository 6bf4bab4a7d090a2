"""A `segments` file that was added to a directory of whole recordings, whose other files were left as they were."""

from collections.abc import Iterable
from typing import Any

from speaker_age.data.fields import Span
from speaker_age.data.keyed import KeyedFile
from speaker_age.files.text import Problems, shown


def segments_were_added(recordings: KeyedFile[str], spans: KeyedFile[Span], utt2spk: KeyedFile[str]) -> bool:
    """Whether `segments` has ids of its own, while utt2spk still lists recordings."""
    has_new_ids = not spans.lines.keys() <= recordings.lines.keys()
    return has_new_ids and bool(utt2spk.lines) and utt2spk.lines.keys() <= recordings.lines.keys()


def cut_recordings(
    spans: KeyedFile[Span], utt2spk: KeyedFile[str], labels: Iterable[KeyedFile[Any]], problems: Problems
) -> None:
    """Change these tables so that each segment has its recording's labels, and an uncut recording stays whole."""
    cut = {span.recording for span in spans.values.values()}
    whole = {key: Span(key) for key in utt2spk.lines if key not in cut}
    for key, span in spans.values.items():
        if key in utt2spk.lines and key != span.recording:
            problems.add("taken", f"{spans.place(key)}: {shown(key)} is the id of another recording. Rename it.")
        if span.recording not in utt2spk.lines and not problems:
            problems.add("speaker", f"{spans.place(key)}: {shown(span.recording)} is not in utt2spk. Add it.")
    # Dropping a bad line, as fix_data_dir.py would, could leave whole a recording that was meant to be cut.
    problems.raise_any(spans.path.parent, "Correct these lines.")
    spans.values |= whole
    for table in (utt2spk, *labels):
        _hand_down(table, spans)


def _hand_down(table: KeyedFile[Any], spans: KeyedFile[Span]) -> None:
    """A segment's own line counts before that of its recording."""
    sources = {key: key if key in table.lines else span.recording for key, span in spans.values.items()}
    table.lines = {key: table.lines[source] for key, source in sources.items() if source in table.lines}
    table.values = {key: table.values[source] for key, source in sources.items() if source in table.values}
