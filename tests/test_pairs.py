"""The paired test against SciPy and a plain loop, and by how often it errs."""

import numpy as np
import pytest
from scipy import stats

from speaker_age.data.datadir import Utterance
from speaker_age.reports import metrics
from speaker_age.reports.pairs import compare_pairs
from speaker_age.reports.results import Scored


def test_with_many_speakers_it_is_the_t_test_on_their_means():
    rng = np.random.default_rng(0)
    differences = rng.normal(0.25, 2, (200, 1)) + rng.normal(0, 1, (200, 5))
    found = metrics.paired(differences.ravel(), np.repeat(np.arange(200), 5), 20_000)
    expected = stats.ttest_1samp(differences.mean(axis=1), 0)
    assert found.value == pytest.approx(differences.mean())
    assert found.p == pytest.approx(expected.pvalue, abs=0.01)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=0.01)


def test_unequal_speakers_give_what_a_plain_loop_gives():
    rng = np.random.default_rng(1)
    speakers = [rng.normal(0.5, 1) + rng.normal(0, 1, size) for size in rng.integers(1, 20, 15)]

    def mean_and_error(drawn):
        mean = np.concatenate(drawn).mean()
        return mean, np.linalg.norm([np.sum(own - mean) for own in drawn]) / sum(map(len, drawn))

    mean, error = mean_and_error(speakers)
    means, errors = np.transpose([mean_and_error([speakers[n] for n in rng.integers(0, 15, 15)]) for _ in range(4000)])
    distances = np.abs(means - mean) / errors * error
    found = metrics.paired(np.concatenate(speakers), np.repeat(np.arange(15), [*map(len, speakers)]), 4000)
    assert found.high - found.value == pytest.approx(np.quantile(distances, 0.95), rel=0.06)
    assert found.p == pytest.approx(np.mean(distances >= abs(mean)), abs=0.02)


@pytest.mark.parametrize("count", [5, 10, 40])
def test_one_chance_difference_in_twenty_is_significant_and_the_interval_agrees(count):
    rng = np.random.default_rng(count)
    speakers = np.repeat(np.arange(count), rng.integers(2, 9, count))
    noise = (rng.normal(0, 2, count)[speakers] + rng.normal(0, 1, len(speakers)) for _ in range(1000))
    found = [metrics.paired(each, speakers, 399) for each in noise]
    assert 0.025 < np.mean([each.p <= 0.05 for each in found]) < 0.075
    assert all((each.p <= 0.05) == (each.low > 0 or each.high < 0) for each in found)


def test_equal_systems_a_steady_gain_and_too_few_speakers():
    speakers = np.arange(30) // 3
    assert metrics.paired(np.zeros(30), speakers, 999) == metrics.Difference(0, 0, 0, 1)
    assert metrics.paired(np.full(30, 2.0), speakers, 999) == metrics.Difference(2, 2, 2, 0.001)
    assert metrics.paired(np.arange(30.0), speakers % 4, 999) == metrics.Difference(14.5, None, None, None)
    assert metrics.paired(1.0 * (speakers == 0), speakers, 999).p > 0.2  # one speaker's luck is no finding


def test_a_few_speakers_who_nearly_agree_do_not_stretch_the_interval():
    found = metrics.paired(np.array([-3, -3.01, -3.02, 5, 6]), np.arange(5), 999)
    assert 5.5 < found.high - found.value < 16  # the t-test reaches 5.8


def test_holms_correction():
    np.testing.assert_allclose(metrics.holm(np.array([0.04, 0.01, 0.03, 0.005, 0.6])), [0.09, 0.04, 0.09, 0.025, 0.6])
    assert metrics.holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_systems_are_paired_on_what_both_have_scored_and_only_with_their_like():
    people = [Utterance(f"u{n:02}", "", "", f"s{n // 2}", age=20.0 + n, label="ab"[n % 2]) for n in range(20)]
    ages, guess = 20.0 + np.arange(20), np.full(20, 30.0)
    scored = {
        "one": Scored(people, ages + np.where(ages < 24, 50, 1), guess, 20),
        "other": Scored(people[4:], ages[4:] - 3, guess[4:], 20),
        "right": Scored(people, np.array(list("ab" * 10)), np.full(20, "a"), 20),
        "half": Scored(people, np.full(20, "b"), np.full(20, "a"), 20),
    }
    errors, hits = compare_pairs(scored, [("one", "other"), ("one", "right"), ("right", "half")], 200)
    assert (errors.count, errors.speakers, errors.first_value, errors.difference.value) == (16, 8, 1, -2)
    assert (hits.measure, hits.difference.value, hits.constant) == ("accuracy", 0.5, 0.5)
