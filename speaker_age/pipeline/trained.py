"""What an experiment has learnt, gathered for prediction from audio."""

import numpy as np

from speaker_age.backends.systems import System
from speaker_age.files import store
from speaker_age.hints import Array
from speaker_age.model.folder import Parameters, TrainingData
from speaker_age.models.gmm import Gmm
from speaker_age.pipeline.archives import read_table
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.extractor import MATRIX_FILE
from speaker_age.pipeline.ubm import UBM_FILE
from speaker_age.vectors import KINDS


def describe_training(exp: Experiment) -> TrainingData:
    durations, bandwidths = (read_table(exp.folder / "feats/train" / name) for name in ("utt2dur", "utt2bandwidth"))
    utterances = [utterance for utterance in exp.utterances("train") if utterance.id in durations]
    ages = [utterance.age for utterance in utterances if utterance.age is not None]
    seconds = np.array(list(durations.values()), float)
    return TrainingData(
        utterances=len(utterances),
        speakers=len({utterance.speaker for utterance in utterances}),
        hours=float(seconds.sum() / 3600),
        youngest=min(ages, default=None),
        oldest=max(ages, default=None),
        bandwidth=float(np.percentile(np.array(list(bandwidths.values()), float), 10)),
        median_seconds=float(np.median(seconds)),
        longest_seconds=float(seconds.max()),
        synthetic=exp.synthetic,
        ages_are_decades=any(utterance.age_is_decade for utterance in utterances),
    )


def load_parameters(exp: Experiment, system: System) -> Parameters:
    """The system, with the UBM and the T-matrix if it uses them."""
    kinds = [KINDS[kind] for kind in system.design.kinds]
    uses_ubm, uses_matrix = any(k.needs_ubm for k in kinds), any(k.needs_extractor for k in kinds)
    return Parameters(
        system,
        store.load(Gmm, exp.folder / "ubm" / UBM_FILE) if uses_ubm else None,
        store.load(Array, exp.folder / "extractor" / MATRIX_FILE) if uses_matrix else None,
    )
