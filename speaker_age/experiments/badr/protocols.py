"""The two ways to split, and one classifier's trial under each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from speaker_age.backends.answers import answers_by_utterance, pooled, window_answers
from speaker_age.backends.base import PROBABILITIES, Examples
from speaker_age.backends.systems import SystemSpec
from speaker_age.backends.trained_system import fit_system
from speaker_age.data.datadir import Utterance, by_speaker
from speaker_age.data.splits import hold_out
from speaker_age.data.windows import Window
from speaker_age.errors import UserError
from speaker_age.reports.metrics import confusion_matrix
from speaker_age.settings import SeedSettings, Settings

UNSEEN, SHARED = "unseen_speakers", "shared_speakers"


def split_by_speaker(utterances: list[Utterance], percent: int, seed: int) -> set[str]:
    """The ids of the test side: whole speakers of each class. A class's only speaker stays in training."""
    classes: dict[str | None, list[list[Utterance]]] = {}
    for own in by_speaker(utterances).values():
        classes.setdefault(own[0].label, []).append(own)  # one who has aged into a second class is still one speaker
    tested: set[str] = set()
    for number, speakers in enumerate(classes.values()):
        if len(speakers) > 1:
            members = [utterance for own in speakers for utterance in own]
            _, test = hold_out(members, _test_count(len(speakers), percent), seed * len(classes) + number)
            tested |= {utterance.id for utterance in test}
    return tested


def split_by_utterance(utterances: list[Utterance], percent: int, seed: int) -> set[str]:
    """The paper's, as its tables imply: a plain random draw, blind to speakers and classes."""
    rows = np.random.default_rng(seed).permutation(len(utterances))[: _test_count(len(utterances), percent)]
    return {utterances[row].id for row in rows}


def _test_count(total: int, percent: int) -> int:
    return min(max(round(total * (100 - percent) / 100), 1), total - 1)


PROTOCOLS: dict[str, Callable[[list[Utterance], int, int], set[str]]] = {
    UNSEEN: split_by_speaker,
    SHARED: split_by_utterance,
}


@dataclass(frozen=True)
class Trial:
    """One classifier on one split."""

    seed: int
    confusion: list[list[int]]  # of the scored utterances, with the true class in rows
    total: int  # utterances on the test side, with or without a vector
    guess_hits: int  # of the most frequent training class
    chosen: str  # the classifier's settings


def run_trial(
    spec: SystemSpec,
    examples: Examples,
    windows: list[Window],
    tested: set[str],
    classes: list[str],
    settings: Settings,
    seed: int,
) -> Trial:
    """`examples` has a row for each of `windows`, and `tested` holds the utterances of the test side."""
    is_test = np.array([utterance.id in tested for utterance in examples.utterances])
    if is_test.all() or not is_test.any():
        raise UserError("a split leaves one side without usable utterances. Give each class two speakers or more.")
    train, test, test_windows = examples.subset(~is_test), examples.subset(is_test), list(compress(windows, is_test))
    system = fit_system(spec, train, replace(settings, random=SeedSettings(seed)))
    by_window = window_answers(system, test_windows, lambda rows: {k: v[rows] for k, v in test.vectors.items()})
    answers = {key: pooled(own) for key, own in answers_by_utterance(test_windows, by_window).items()}
    truth = test.each_once()
    predicted = np.array([system.classes[answers[u.id].outputs[PROBABILITIES].argmax()] for u in truth.utterances])
    confusion = confusion_matrix(truth.labels, predicted, classes).tolist()
    guess_hits = int(np.sum(truth.labels == train.each_once().most_frequent_class))
    return Trial(seed, confusion, len(tested), guess_hits, system.notes)
