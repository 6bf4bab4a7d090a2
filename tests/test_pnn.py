import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from sklearn.neighbors import KernelDensity
from sklearn.utils.estimator_checks import check_estimator

from speaker_age.models import pnn
from speaker_age.models.pnn_estimator import PNNClassifier


def exact(vectors, labels, point, std):
    """The definition, in decimals that neither underflow nor cancel."""
    squares = (
        sum((Decimal(float(a)) - Decimal(float(b))) ** 2 for a, b in zip(v, point, strict=True)) for v in vectors
    )
    kernels = np.array([(-square / Decimal(std) ** 2).exp() for square in squares])
    means = [kernels[labels == label].mean() for label in np.unique(labels)]
    return [float(mean / sum(means)) for mean in means]


@pytest.mark.parametrize("distance", [0, 3000])
def test_precise_for_unscaled_features_in_hertz(distance):
    rng = np.random.default_rng(0)
    vectors = (np.linspace(100, 7500, 30) + rng.normal(0, 3, (23, 30))).astype(np.float32)
    labels, inputs = rng.choice(["MK", "FK", "FS"], 23), vectors[:4] + np.float32(1 + distance / 30**0.5)
    found = pnn.probabilities(pnn.arrange(vectors, labels), inputs, 25)
    np.testing.assert_allclose(found, [exact(vectors, labels, point, 25) for point in inputs], rtol=1e-9)


def test_std_is_a_sigma_times_root_two_and_blocks_change_nothing(monkeypatch):
    monkeypatch.setattr(pnn, "BLOCK_CELLS", 300)
    rng = np.random.default_rng(1)
    vectors, labels, inputs = rng.normal(size=(90, 4)), rng.choice(3, 90, p=[0.7, 0.2, 0.1]), rng.normal(size=(20, 4))
    estimates = [KernelDensity(bandwidth=1.5 / 2**0.5).fit(vectors[labels == label]) for label in range(3)]
    densities = np.exp([estimate.score_samples(inputs) for estimate in estimates]).T
    found = PNNClassifier(1.5).fit(vectors, labels).predict_proba(inputs)
    np.testing.assert_allclose(found, densities / densities.sum(axis=1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize("distance", [1e4, 1e18, 1e200])
def test_a_distant_input_goes_to_the_nearest_class(distance):
    model = PNNClassifier(25).fit([[0, 0], [100, 0], [0, 100]], ["a", "b", "c"])
    found = model.predict_proba([[distance, 0], [0, distance], [-distance, -distance]])
    np.testing.assert_allclose(found, [[0, 1, 0], [0, 0, 1], [1, 0, 0]], atol=1e-12)


def test_memory_does_not_grow_with_the_product_of_the_counts():
    vectors = np.random.default_rng(2).normal(size=(6000, 2))
    patterns = pnn.arrange(vectors, vectors[:, 0] > 0)
    tracemalloc.start()
    pnn.probabilities(patterns, vectors, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # the whole matrix would take 288 MB


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_is_a_scikit_learn_estimator():
    check_estimator(PNNClassifier())


@pytest.mark.parametrize("std", [0, -1, float("nan"), "wide"])
def test_refuses_a_width_that_is_none(std):
    with pytest.raises(ValueError, match="std"):
        PNNClassifier(std).fit([[0], [1]], [0, 1])
