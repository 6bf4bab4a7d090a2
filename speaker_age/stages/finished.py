"""An experiment that has been scored, as a comparison sees it."""

import filecmp
from dataclasses import dataclass, replace
from pathlib import Path

from speaker_age.audio.stamps import STAMPS_FILE
from speaker_age.data.datadir import read_labels
from speaker_age.data.keyed import is_audio_file, read_table
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.settings import Settings
from speaker_age.stages.predictions import ScoredSet, scored_sets
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.fingerprints import read_record, why_unsound

REPORT = "report"  # the folder


@dataclass(frozen=True)
class Finished:
    exp: Experiment
    sets: list[ScoredSet]

    @classmethod
    def at(cls, folder: Path) -> Finished:
        """Its settings are those that its report was made with, whatever a later, unfinished run has asked for."""
        exp, record = Experiment.at(folder, Settings()), read_record(folder / REPORT)
        remedy = f"Finish it with ./run.sh --exp {folder}"
        if not record or "systems" not in record.settings:
            raise UserError(f"{folder} has no report of this release. {remedy}, and a --test or --folds.")
        if reason := why_unsound((folder / REPORT).resolve()):
            raise UserError(f"{folder / REPORT} {reason}. {remedy}")
        exp = replace(exp, settings=conf.with_values(Settings(), record.settings))
        further = [name for name, *_ in record.extra["sets"][1:]]
        data = folder / "data" / ("train" if exp.settings.systems.cross_validates else "test")
        return cls(exp, scored_sets(data, [folder / "scores" / name for name in exp.specs], further))

    def counterpart(self, wanted: ScoredSet) -> ScoredSet | None:
        """Its own set with the same data."""
        return next((each for each in self.sets if same_data(each.data, wanted.data)), None)


def same_data(one: Path, other: Path) -> bool:
    """Whether two experiments' sets have the same utterances, speakers, labels and audio. The audio may be a copy."""
    utterances = [read_labels(folder) for folder in (one, other)]
    first, second = ([(u.id, u.speaker, u.age, u.label, u.start, u.end, u.channel) for u in own] for own in utterances)
    if first != second:
        return False
    stamps, other_stamps = (read_table(folder / STAMPS_FILE) for folder in (one, other))
    doubtful = {(u.audio, v.audio) for u, v in zip(*utterances, strict=True) if stamps[u.id] != other_stamps[u.id]}
    # One path with two stamps is a file that was changed between the two runs.
    return all(a != b and is_audio_file(a) and is_audio_file(b) and filecmp.cmp(a, b, False) for a, b in doubtful)
