"""Stage 0: a clean copy of a data directory, with the audio settings that were `auto` settled for it."""

import hashlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from speaker_age.audio.survey import NARROW_RATE, Survey, survey
from speaker_age.data.datadir import SYNTHETIC, Utterance, data_dir_files, write_data_dir
from speaker_age.data.keyed import is_command, read_table, write_keyed
from speaker_age.files import conf
from speaker_age.settings import Settings
from speaker_age.workflow.fingerprints import digest, is_output
from speaker_age.workflow.outputs import Output, parents_outputs

STAMPS_FILE = "stamps"
SURVEY_FILE = "survey.json"
SAMPLED_BYTES = 256
SURVEYED_SETTINGS = ("audio", "windows")


def copy_data(utterances: list[Utterance], source: Path, out: Path, train: Path, settings: Settings) -> None:
    """The copy has absolute paths. That of the training set, `train`, settles the settings for all the others."""
    stamps = audio_stamps(utterances)
    inherited = [folder for folder, _ in parents_outputs(train) if folder.name == train.name]
    leader = next(iter(inherited), train if out != train else None)

    def build(partial: Path) -> str:
        write_data_dir(utterances, partial)
        write_keyed(partial / STAMPS_FILE, stamps)
        found = read_survey(leader) if leader else survey(utterances, settings)
        found.write(partial / SURVEY_FILE)
        if (source / SYNTHETIC).is_file():
            (partial / SYNTHETIC).touch()
        counts = f"{len(utterances)} utterances of {len({u.speaker for u in utterances})} speakers"
        return f"{counts}, {describe_settled(found, settings)}"

    extra = digest([data_dir_files(utterances), stamps, (source / SYNTHETIC).is_file()])
    inputs = [leader / SURVEY_FILE] if leader else []
    Output(out, [__name__], conf.values_of(settings, SURVEYED_SETTINGS), inputs, extra).make(build)


def read_survey(data: Path) -> Survey:
    return Survey.read(data / SURVEY_FILE)


def describe_settled(found: Survey, settings: Settings) -> str:
    settled = found.settled(settings)
    text = f"used at {settled.audio.sample_rate} Hz"
    if settings.audio.sample_rate is None and found.sample_rate == NARROW_RATE and found.narrow_share < 1:
        text += f", since {found.narrow_share:.0%} of the training audio is that narrow (--sample-rate sets it)"
    if settings.windows.sounds is None and len(found.sounds) > 1:
        text += f", with --sounds '{' '.join(found.sounds)}' as in the training audio"
    return text


def settled_for(data: Path, utterances: list[Utterance], settings: Settings) -> Settings:
    """Without `auto` in the audio settings: as stage 0 has settled them, or else as suits this directory."""
    if None not in (settings.audio.sample_rate, settings.windows.window_seconds, settings.windows.sounds):
        return settings
    return (read_survey(data) if (data / SURVEY_FILE).exists() else survey(utterances, settings)).settled(settings)


def stamps_of(data: Path, utterances: list[Utterance]) -> dict[str, str]:
    """Stage 0 has just looked at the audio of its own copies."""
    stamps = read_table(data / STAMPS_FILE) if is_output(data) else {}
    return stamps if stamps.keys() == {u.id for u in utterances} else audio_stamps(utterances)


def audio_stamps(utterances: Iterable[Utterance]) -> dict[str, str]:
    """For each utterance, a word that changes when its audio may have, but not when its file has only moved."""
    states: dict[str, object] = {}
    stamps = {}
    for u in utterances:
        if u.audio not in states:
            states[u.audio] = _command_state(u.audio) if is_command(u.audio) else _file_state(u.audio)
        text = f"{u.start} {u.end} {u.channel} {states[u.audio]}"
        stamps[u.id] = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
    return stamps


def _command_state(command: str) -> object:
    """Any word of a command may name a file that it reads."""
    return command, [_file_state(word.strip("'\"<|")) for word in command.split()]


def _file_state(path: str) -> tuple[int, int, bytes] | None:
    """Its size, its time of change, and a little of its middle, since unpacking can give many files the same time."""
    try:
        status = os.stat(path)  # noqa: PTH116 - several times quicker than pathlib
        if not stat.S_ISREG(status.st_mode):
            return None
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - as above
            return status.st_size, status.st_mtime_ns, os.pread(stream.fileno(), SAMPLED_BYTES, status.st_size // 2)
    except (OSError, ValueError):  # the audio reader reports a file that is missing
        return None
