"""Files, folders, data directories and arrays, as batches of recordings to predict for."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.audio.reading import AUDIO_SUFFIXES, open_array, open_clips
from speaker_age.audio.recording import Clip
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.data.keyed import is_command
from speaker_age.data.summary import Notes
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.threads import available_cores

log = logging.getLogger("speaker_age")

Audio = str | os.PathLike[str] | Array
# A recording's utterances, with its samples if it is an array, or the reason why it cannot be listed.
Recorded = tuple[list[Utterance], Array | UserError | None]

RECORDINGS_PER_BATCH = 64  # the back end's support vectors are read once for each batch
BYTES_PER_BATCH = 20_000_000  # of audio files, since long recordings make many windows


def utterances_of(path: Path, allow_pipes: bool) -> list[Utterance]:
    """A file's id is its path, and its speaker is its folder."""
    if (path / "wav.scp").is_file():
        # A missing file should cost one line of the output, not the batch.
        utterances = read_data_dir(path, labelled=False, allow_pipes=allow_pipes, check_audio=False)
        return utterances if (path / "utt2spk").exists() else [replace(u, speaker="") for u in utterances]
    if path.name == "wav.scp":
        raise UserError(f"{path} is a list, not audio. Name its folder")
    if is_command(str(path)):
        raise UserError("a file's name may not end in |, which marks a command. Rename it")
    files = _search(path) if path.is_dir() else [path]
    return [Utterance(str(file), str(file), str(file.absolute()), str(file.parent)) for file in files]


def _search(top: Path) -> list[Path]:
    """The audio files at any depth. Whatever else is there is reported, since some of it may be audio too."""
    files, passed_over = [], Notes()

    def unreadable(error: OSError) -> None:
        passed_over.warn("folders that cannot be read", error.filename)

    for folder, folders, names in os.walk(top, onerror=unreadable):
        for link in (Path(folder, name) for name in sorted(folders) if Path(folder, name).is_symlink()):
            passed_over.warn("links to folders", link)
        for file in (Path(folder, name) for name in sorted(names)):
            if file.name.startswith("."):
                passed_over.warn("hidden files", file)
            elif file.suffix.lower() in AUDIO_SUFFIXES:
                files.append(file)
            else:
                passed_over.warn(f"{file.suffix.lower()} files" if file.suffix else "files without a suffix", file)
    listing = "".join(f"\n  {line}" for line in passed_over.lines())
    if not files:
        raise UserError(f"{top} holds no wav.scp and no file with the suffix of an audio format{listing}")
    if listing:
        log.warning("%s: the search passed over the following. If one is audio, name it as an input.%s", top, listing)
    return sorted(files)


def clips_of(
    source: Recorded, sample_rate: int | None, settings: Settings
) -> Iterator[tuple[Utterance, Clip | UserError]]:
    utterances, given = source
    if given is None:
        yield from open_clips(utterances, settings.audio, settings.run.allow_pipes)
    elif isinstance(given, UserError):
        yield utterances[0], given
    else:
        try:
            with closing(open_array(given, sample_rate or 0, settings.audio.sample_rate or 0)) as recording:
                yield utterances[0], recording.cut(0, None, settings.audio.channel)
        except UnusableAudio as reason:
            yield utterances[0], reason


def batches(sources: Iterable[Recorded]) -> Iterator[list[Recorded]]:
    batch, size = list[Recorded](), 0
    for source in sources:
        batch.append(source)
        with suppress(OSError, ValueError):  # an array, a command, or a file that the reader will report
            size += Path(source[0][0].audio).stat().st_size
        if len(batch) == RECORDINGS_PER_BATCH or (size > BYTES_PER_BATCH and len(batch) >= available_cores()):
            yield batch
            batch, size = [], 0
    yield batch


def sources_of(inputs: Iterable[Audio], sample_rate: int | None, settings: Settings) -> Iterator[Recorded]:
    for number, item in enumerate(inputs):
        if not isinstance(item, str | os.PathLike):
            if not np.ndim(item):
                raise UserError(f"an input must be a path or a NumPy array of samples, not a {type(item).__name__}.")
            if not sample_rate:
                raise UserError("an array needs its rate: predict(samples, sample_rate=16000).")
            yield [Utterance(f"array{number}", "", "", "arrays")], np.asarray(item)
            continue
        recordings: dict[str, list[Utterance]] = {}
        try:
            for utterance in utterances_of(Path(item), settings.run.allow_pipes):
                recordings.setdefault(utterance.recording, []).append(utterance)
        except UserError as reason:
            yield [Utterance(str(item), "", "", "")], reason
        yield from ((utterances, None) for utterances in recordings.values())
