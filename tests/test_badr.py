from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from speaker_age.backends.base import Examples
from speaker_age.backends.systems import spec_of
from speaker_age.data.datadir import Utterance
from speaker_age.data.windows import Window
from speaker_age.errors import UserError
from speaker_age.experiments.badr import paper
from speaker_age.experiments.badr.figures import summarise
from speaker_age.experiments.badr.protocols import PROTOCOLS, SHARED, UNSEEN, Trial, run_trial
from speaker_age.experiments.badr.studies import feature_sets
from speaker_age.settings import Settings


def run_pnn(examples, *arguments):
    windows = [Window(utterance.id, utterance.id) for utterance in examples.utterances]
    return run_trial(spec_of("pnn", Settings()), examples, windows, *arguments)


def corpus(speakers, each=5):
    return [
        Utterance(f"{label}{speaker}-{number}", "", "", f"{label}{speaker}", label=label)
        for label, count in speakers.items()
        for speaker in range(count)
        for number in range(each)
    ]


@pytest.mark.parametrize(
    ("percent", "expected"), [(80, {"a": 2, "b": 1}), (50, {"a": 5, "b": 1}), (1, {"a": 9, "b": 1})]
)
def test_unseen_speakers_are_whole_and_every_class_stays_in_training(percent, expected):
    utterances = corpus({"a": 10, "b": 2, "lone": 1})
    draws = [PROTOCOLS[UNSEEN](utterances, percent, seed) for seed in range(8)]
    for tested in draws:
        speakers = {u.speaker for u in utterances if u.id in tested}
        assert tested == {u.id for u in utterances if u.speaker in speakers}
        assert Counter(speaker[0] for speaker in speakers) == expected
    assert len(set(map(frozenset, draws))) > 4


def test_a_speaker_in_two_classes_is_on_one_side():
    utterances = corpus({"a": 4, "b": 4})
    utterances += [Utterance(f"later{number}", "", "", f"a{number}", label="b") for number in range(4)]
    for seed in range(8):
        tested = PROTOCOLS[UNSEEN](utterances, 50, seed)
        sides = {(u.speaker, u.id in tested) for u in utterances}
        assert len(sides) == 8


def test_voices_without_any_class_information_score_only_when_speakers_are_shared():
    utterances, rng = corpus(dict.fromkeys("abcd", 25), each=10), np.random.default_rng(0)
    vectors = np.repeat(rng.normal(0, 100, (100, 8)), 10, axis=0) + rng.normal(0, 5, (1000, 8))
    examples, accuracy = Examples(utterances, {"voice": vectors}), {}
    for name, split in PROTOCOLS.items():
        trials = [run_pnn(examples, split(utterances, 80, seed), list("dcba"), Settings(), seed) for seed in range(5)]
        assert {trial.total for trial in trials} == {200}
        accuracy[name] = summarise(trials).accuracy.mean
    assert accuracy[UNSEEN] < 40
    assert accuracy[SHARED] > 99


def test_no_class_with_two_speakers_is_refused():
    utterances = corpus({"a": 1, "b": 1})
    examples, tested = Examples(utterances, {"voice": np.eye(10)}), PROTOCOLS[UNSEEN](utterances, 80, 0)
    with pytest.raises(UserError, match="two speakers"):
        run_pnn(examples, tested, ["a", "b"], Settings(), 0)


def test_summary_agrees_with_scikit_learn():
    truth, predicted = np.random.default_rng(0).choice(3, (2, 4, 50), p=[0.6, 0.3, 0.1])
    pairs = list(zip(truth, predicted, strict=True))
    summary = summarise([Trial(0, metrics.confusion_matrix(*pair).tolist(), 52, 20, "") for pair in pairs])
    accuracies = [100 * metrics.accuracy_score(*pair) for pair in pairs]
    assert summary.accuracy.values == pytest.approx(accuracies)
    assert summary.accuracy.deviation == pytest.approx(np.std(accuracies, ddof=1))
    assert summary.uar.values == pytest.approx([100 * metrics.balanced_accuracy_score(*pair) for pair in pairs])
    expected = metrics.precision_recall_fscore_support(truth.ravel(), predicted.ravel(), average=None)[:3]
    np.testing.assert_allclose(list(summary.by_class.values()), 100 * np.array(expected))
    assert (summary.scored, summary.total, summary.guess.mean) == (200, 208, 40)


def test_feature_groups_partition_the_thirty_features():
    sets = feature_sets()
    assert [column for name in sets if name.endswith("alone") for column in sets[name]] == list(range(30))
    assert sets["without jitter"] == [0, 1, *range(3, 30)]


def test_the_papers_f_scores_follow_from_its_precisions_and_recalls():
    for precision, recall, f_score in (row for rows in paper.BY_CLASS.values() for row in rows.values()):
        assert 2 * precision * recall / (precision + recall) == pytest.approx(f_score, abs=0.011)
