"""Stage 0: a clean copy of a data directory, with the audio settings that were `auto` settled for it."""

from dataclasses import replace
from pathlib import Path

from speaker_age.audio.stamps import STAMPS_FILE, audio_stamps
from speaker_age.audio.survey import LONGEST_WINDOW, NARROW_RATE, Survey, survey
from speaker_age.data.datadir import SYNTHETIC, Utterance, data_dir_files, write_data_dir
from speaker_age.data.extras import is_label, read_extras, write_tables
from speaker_age.data.keyed import read_table, write_keyed
from speaker_age.files import conf
from speaker_age.settings import Settings
from speaker_age.workflow.fingerprints import changed_files, digest, is_output
from speaker_age.workflow.outputs import Output
from speaker_age.workflow.parents import parents_outputs

SURVEY_FILE = "survey.json"
SURVEYED_SETTINGS = ("audio", "windows")


def copy_data(utterances: list[Utterance], source: Path, out: Path, train: Path, settings: Settings) -> None:
    """The copy has absolute paths. That of the training set, `train`, settles the settings for all the others.

    Further labels come along for the report. Later stages depend on single files of the copy, and on none of these.
    """
    stamps, labels = audio_stamps(utterances), read_extras(source, utterances, is_label)
    inherited = [folder for folder, _ in parents_outputs(train) if folder.name == train.name]
    leader = next(iter(inherited), train if out != train else None)

    def build(partial: Path) -> str:
        write_data_dir(utterances, partial)
        write_tables(labels, partial)
        write_keyed(partial / STAMPS_FILE, stamps)
        found = read_survey(leader) if leader else survey(utterances, settings)
        found.write(partial / SURVEY_FILE)
        if (source / SYNTHETIC).is_file():
            (partial / SYNTHETIC).touch()
        counts = f"{len(utterances)} utterances of {len({u.speaker for u in utterances})} speakers"
        return f"{counts}, {describe_settled(found, settings)}"

    extra = digest([data_dir_files(utterances), labels, stamps, (source / SYNTHETIC).is_file()])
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
    """Without `auto` in the audio settings: as stage 0 has settled them, or else as suits this directory.

    Outside an experiment the windows do not follow the data, or a training set and a test set would get different ones.
    """
    if (data / SURVEY_FILE).exists():
        return read_survey(data).settled(settings)
    if settings.audio.sample_rate and settings.windows.sounds is not None:
        return Survey(0, LONGEST_WINDOW, (), 0, 0).settled(settings)
    return replace(survey(utterances, settings), window_seconds=LONGEST_WINDOW).settled(settings)


def stamps_of(data: Path, utterances: list[Utterance]) -> dict[str, str]:
    """A copy that stage 0 has made lists them, so that later stages need not visit every file again."""
    if is_output(data) and (data / STAMPS_FILE).exists() and not changed_files(data):
        return read_table(data / STAMPS_FILE)
    return audio_stamps(utterances)
