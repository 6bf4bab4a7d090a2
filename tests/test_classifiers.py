import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from speaker_age.backends import BACKENDS, classifiers
from speaker_age.backends.base import Examples
from speaker_age.data.datadir import Utterance
from speaker_age.files import store
from speaker_age.settings import Settings

NAMES = [name for name, backend in BACKENDS.items() if backend.classifier]


def clusters(speakers, seed=0, each=4, units=(1, 1, 1)):
    """`speakers` gives each class's number of them. Class k lies 60 along axis k; the third axis is noise."""
    rng = np.random.default_rng(seed)
    utterances, vectors = [], []
    for axis, (label, count) in enumerate(speakers.items()):
        for number in range(count * each):
            key = f"{label}{number}"
            utterances.append(Utterance(key, key, key, f"{label}{number // each}", label=label))
            vectors.append((60 * np.eye(3)[axis] * [1, 1, 0] + rng.normal(0, 5, 3)) * units)
    return Examples(utterances, {"voice": np.array(vectors, np.float32)})


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("speakers", [{"b": 6, "a": 6}, {"c": 6, "a": 6, "b": 6}])
def test_learns_and_survives_storage(name, speakers, tmp_path):
    units = (1, 1, 1) if name == "pnn" else (1e-3, 1e-3, 1e4)  # the noise drowns the classes unless it is scaled
    train, test = (clusters(speakers, seed, units=units) for seed in (0, 1))
    model = BACKENDS[name].fit(train, Settings()).model
    answers = model.predict(test.vectors)["probabilities"]
    assert np.mean(np.array(sorted(speakers))[answers.argmax(axis=1)] == test.labels) > 0.9
    np.testing.assert_allclose(answers.sum(axis=1), 1, atol=1e-6)
    store.save(model, tmp_path / "model.npz")
    loaded = store.load(BACKENDS[name].model_type, tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(test.vectors)["probabilities"], answers)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("speakers", [{"a": 1}, {"a": 3}, {"a": 1, "b": 1}, {"a": 4, "b": 1, "c": 4}])
@pytest.mark.parametrize("units", [1, 0])
def test_lone_examples_and_constant_vectors_still_give_probabilities(name, speakers, units):
    train = clusters(speakers, each=1, units=units)
    answers = BACKENDS[name].fit(train, Settings()).model.predict(train.vectors)["probabilities"]
    assert answers.shape == (len(train.utterances), len(speakers))
    np.testing.assert_allclose(answers.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("speakers", [{"a": 5, "b": 3}, {"a": 5, "b": 3, "c": 4}])
def test_compact_models_agree_with_scikit_learn(speakers):
    train = clusters(speakers)
    between = {"voice": (train.vectors["voice"] + train.vectors["voice"][::-1]) / 2}
    for name, make in [
        ("logistic", lambda setting: LogisticRegression(alpha=1 / setting)),
        ("naive_bayes", lambda setting: GaussianNB(var_smoothing=setting)),
    ]:
        fit = BACKENDS[name].fit(train, Settings())
        scaled = fit.model.projection
        oracle = make(float(fit.notes.split()[-1])).fit(scaled(train.vectors["voice"]), train.labels)
        np.testing.assert_allclose(
            fit.model.predict(between)["probabilities"], oracle.predict_proba(scaled(between["voice"])), atol=1e-4
        )


def test_the_search_never_scores_a_speaker_it_trained_on():
    train = clusters({"a": 6, "b": 6})
    numbered = Examples(train.utterances, {"voice": train.speakers[:, None]})
    scored = []

    def classify(vectors, labels, inputs):
        assert not set(vectors[:, 0]) & set(inputs[:, 0])
        scored.extend(inputs)
        return [np.zeros(len(inputs)), inputs[:, 0] >= 6, np.ones(len(inputs))]

    assert classifiers.best_setting([1, 2, 3], classify, numbered, lambda vectors: vectors, 0) == 2
    assert len(scored) == len(train.utterances)


def test_a_sample_of_a_large_set_keeps_every_class(monkeypatch):
    monkeypatch.setattr(classifiers, "MAX_REFITTED", 5)
    train = clusters({"a": 100, "b": 1, "c": 100}, each=1)
    model = BACKENDS["tree"].fit(train, Settings()).model
    assert len(model.vectors) <= 8
    assert model.predict(train.vectors)["probabilities"].shape == (201, 3)


def test_compact_models_predict_without_scikit_learn(tmp_path):
    names = ["pnn", "pnn_tuned", "logistic", "naive_bayes"]
    for name in names:
        store.save(BACKENDS[name].fit(clusters({"a": 3, "b": 3}), Settings()).model, tmp_path / name)
    program = """
import pathlib, sys, numpy
from speaker_age.backends import BACKENDS
from speaker_age.files import store
for name in sys.argv[1:]:
    store.load(BACKENDS[name].model_type, pathlib.Path(name)).predict({"voice": numpy.ones((1, 3))})
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, *names], cwd=tmp_path, check=True)
