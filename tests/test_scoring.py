"""Metrics against scikit-learn and SciPy, and intervals by their coverage."""

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn import metrics as oracle

from speaker_age.data.classes import band_of, with_classes
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.models.conformal import HeldOut, calibrate
from speaker_age.models.novelty import fit_novelty
from speaker_age.reports import metrics
from speaker_age.reports.results import Scored, results_of
from speaker_age.settings import ClassSettings, ScoringSettings


def test_regression_figures():
    rng = np.random.default_rng(0)
    ages = rng.uniform(5, 80, 200)
    predicted = ages + rng.normal(2, 9, 200)
    figures = metrics.regression_figures(ages, predicted, np.arange(200) // 4, 200)
    assert figures["mae"].value == pytest.approx(oracle.mean_absolute_error(ages, predicted))
    assert figures["rmse"].value == pytest.approx(oracle.root_mean_squared_error(ages, predicted))
    assert figures["pearson"].value == pytest.approx(pearsonr(ages, predicted)[0])
    assert all(figure.low < figure.value < figure.high for figure in figures.values())
    assert metrics.regression_figures(ages, np.full(200, 0.1), np.arange(200), 200)["pearson"].value is None


def test_intervals_count_speakers_not_utterances():
    values = np.random.default_rng(0).standard_normal(100)
    once = metrics.mean_of(values, np.arange(100), 4000)
    repeated = metrics.mean_of(np.repeat(values, 20), np.repeat(np.arange(100), 20), 4000)
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.06)
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
    assert metrics.mean_of(values, np.zeros(100), 100).low is None


def test_classification_figures():
    labels, predicted = np.random.default_rng(0).choice(["a", "b", "c"], (2, 300), p=[0.6, 0.3, 0.1])
    figures = metrics.classification_figures(labels, predicted, np.arange(300) // 3, 100)
    assert figures["accuracy"].value == pytest.approx(oracle.accuracy_score(labels, predicted))
    assert figures["uar"].value == pytest.approx(oracle.balanced_accuracy_score(labels, predicted))
    confusion = metrics.confusion_matrix(labels, predicted, ["a", "b", "c"])
    assert np.array_equal(confusion, oracle.confusion_matrix(labels, predicted))
    expected = oracle.precision_recall_fscore_support(labels, predicted, average=None)[:3]
    np.testing.assert_allclose(list(metrics.class_figures(confusion).values()), expected)


def test_results_by_group_and_by_speaker():
    people = [("a", 10, "f"), ("a", 10, "f"), ("b", 40, "m"), ("b", 50, "m")]
    utterances = [Utterance(f"u{n}", "", "", s, age=age, gender=g) for n, (s, age, g) in enumerate(people)]
    intervals = np.array([[5, 15], [11, 20], [30, 50], [40, 60]])
    results = results_of(
        Scored(utterances, np.array([8.0, 14, 41, 46]), np.full(4, 25.0), 5, {}, intervals), ScoringSettings()
    )
    assert (results["scored"], results["total"]) == (4, 5)
    maes = {group: figures["mae"].value for group, figures in results["utterance"].items()}
    assert maes == {"all": 2.75, "female": 3, "male": 2.5, "age 0-12": 3, "age 30-44": 1, "age 45-59": 4}
    assert results["speaker"]["all"]["mae"].value == 2  # b counts once at each age
    assert results["utterance"]["all"]["constant_mae"].value == 17.5
    assert results["utterance"]["female"]["coverage"].value == 0.5


def test_conformal_intervals_cover_and_widen_for_short_clips():
    def draw(seed):
        rng = np.random.default_rng(seed)
        predicted, seconds = rng.uniform(8, 60, 4000), rng.uniform(0.5, 8, 4000)
        return predicted, predicted + (rng.gamma(3, size=4000) - 3) * predicted**0.7 * seconds**-0.3 / 4, seconds

    intervals = calibrate(HeldOut(*draw(0), np.arange(4000), np.ones(4000, bool)))
    predicted, ages, seconds = draw(1)
    low, high = intervals(predicted, seconds)
    inside = (low <= ages) & (ages <= high)
    assert inside.mean() == pytest.approx(0.9, abs=0.02)
    assert all(0.84 < inside[part].mean() < 0.95 for part in (seconds < 2, seconds > 6, predicted < 20))
    low, high = intervals(np.full(4, 30.0), np.array([1, 5, 100, 3600]))
    assert high[0] - low[0] > high[1] - low[1] > high[2] - low[2] == high[3] - low[3]


def test_novelty_marks_one_usual_clip_in_a_hundred():
    training, usual = np.random.default_rng(0).standard_normal((2, 2000, 10)) * np.arange(1, 11)
    novelty = fit_novelty(training, np.arange(2000) % 5)
    assert (novelty.distance(usual) > novelty.limit).mean() == pytest.approx(0.01, abs=0.008)
    assert (novelty.distance(usual + np.eye(10)[0] * 8) > novelty.limit).mean() > 0.99


def test_classes_and_bands_count_completed_years():
    people = [(11.9, "f"), (12, "f"), (14.99, "m"), (15, "m"), (54.5, "f"), (40, None)]
    utterances = [Utterance(str(n), "", "", "s", age=age, gender=gender) for n, (age, gender) in enumerate(people)]
    assert {u.id: u.label for u in with_classes(utterances, ClassSettings().classes)} == {
        "0": "FK",
        "3": "MY",
        "4": "FA",
    }
    assert [band_of(age, (13, 18)) for age in (12.9, 13, 18)] == ["0-12", "13-17", "18+"]
    with pytest.raises(UserError, match="overlap at the age of 20"):
        with_classes(utterances, ("A:any:1-20", "B:f:20-30"))
