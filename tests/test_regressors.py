"""LSSVR against its linear system, and the back ends that are built on it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from speaker_age.backends.base import Examples
from speaker_age.backends.systems import spec_of
from speaker_age.backends.trained_system import System, age_if, fit_system
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.files.conf import with_values
from speaker_age.models import projection, rbfnet
from speaker_age.models.lssvr import Exact, FixedSize, Kernel, solver
from speaker_age.settings import Settings

KERNELS = [
    (Kernel("linear"), lambda a, b: a @ b.T),
    (Kernel("polynomial", degree=3), lambda a, b: (1 + a @ b.T) ** 3),
    (Kernel("rbf", 0.7), lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / (2 * 0.7**2))),
]


def problem(count=60, seed=0):
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((count, 5)) / np.sqrt(5)
    return vectors, 30 + 10 * np.sin(3 * vectors[:, :1]) + 8 * vectors[:, 1:2] + rng.standard_normal((count, 1))


@pytest.mark.parametrize(("kernel", "formula"), KERNELS)
def test_lssvr_solves_the_bordered_system(kernel, formula):
    (vectors, ages), (new, _) = problem(), problem(9, seed=1)
    predicted = solver(vectors, ages, kernel, 100).fit([0.1, 2]).predict(new)
    for column, ridge in enumerate([0.1, 2]):
        system = np.block([[0, np.ones((1, 60))], [np.ones((60, 1)), formula(vectors, vectors) + ridge * np.eye(60)]])
        bias, *weights = np.linalg.solve(system, np.append(0, ages))
        np.testing.assert_allclose(predicted[:, column], formula(new, vectors) @ weights + bias, atol=1e-6)


@pytest.mark.parametrize("max_exact", [100, 20])
def test_held_out_predictions_are_those_of_a_refit(max_exact):
    (vectors, ages), folds = problem(), np.random.default_rng(0).integers(3, size=60)
    kernel = Kernel("rbf", 0.7)
    solved = solver(vectors, ages, kernel, max_exact, folds)
    predicted = solved.held_out([0.5])
    for fold in range(3):
        kept = folds != fold
        support = solved.support if isinstance(solved, FixedSize) else vectors[kept]
        design = np.column_stack([kernel(vectors, support), np.ones(60)])
        penalty = np.pad(kernel(support, support), (0, 1))
        weights = np.linalg.solve(design[kept].T @ design[kept] + 0.5 * penalty, design[kept].T @ ages[kept])
        np.testing.assert_allclose(predicted[~kept], design[~kept] @ weights, atol=0.02)


@pytest.mark.parametrize("kernel", [kernel for kernel, _ in KERNELS])
def test_the_fixed_size_form_takes_over_and_stays_within_two_per_cent(kernel):
    (vectors, ages), (new, truth) = problem(1200), problem(600, seed=1)
    vectors[600:700] = vectors[:100]
    exact, fixed = (solver(vectors.astype(np.float32), ages, kernel, size) for size in (1200, 600))
    assert (type(exact), type(fixed)) == (Exact, FixedSize)
    errors = [np.abs(each.fit([0.1]).predict(new.astype(np.float32)) - truth).mean() for each in (exact, fixed)]
    assert errors[1] == pytest.approx(errors[0], rel=0.02)


def test_wccn_whitens_the_variation_within_speakers(monkeypatch):
    monkeypatch.setattr(projection, "WCCN_SHRINKAGE", 0)
    rng = np.random.default_rng(0)
    speakers = rng.integers(20, size=500)
    vectors = 5 + rng.standard_normal((20, 4))[speakers] + rng.standard_normal((500, 4)) @ rng.standard_normal((4, 4))
    projected = projection.fit_projection(vectors, False, speakers)(vectors)
    within = np.vstack([projected[speakers == s] - projected[speakers == s].mean(axis=0) for s in range(20)])
    np.testing.assert_allclose(within.T @ within / (within**2).sum() * 4, np.eye(4), atol=1e-3)
    np.testing.assert_allclose(projected.mean(axis=0), 0, atol=1e-5)
    assert (projected**2).sum(axis=1).mean() == pytest.approx(1, rel=1e-3)


def test_length_normalisation_and_constant_dimensions():
    vectors = np.column_stack([problem()[0] * [1, 10, 100, 1000, 1e-3], np.full(60, 7.1)])
    standard = projection.fit_projection(vectors, True)(vectors)
    np.testing.assert_allclose(standard.var(axis=0), [0.2] * 5 + [0], atol=1e-5)
    unit = projection.fit_projection(vectors, True, length_norm=True)(vectors)
    np.testing.assert_allclose(np.linalg.norm(unit, axis=1), 1, atol=1e-5)


def test_the_network_takes_the_papers_steps():
    activations, targets = np.array([[0.9, 0.2], [0.1, 0.8]]), np.array([10.0, 30.0])
    weights, bias = rbfnet.descend(activations, targets, 0.01, 4000, 0)
    # From w = 0 and b = mean(y), the steps stay in the span of the rows [phi, 1], and end at the nearest solution.
    design = np.column_stack([activations, np.ones(2)])
    np.testing.assert_allclose([*weights, bias - 20], np.linalg.pinv(design) @ (targets - 20), atol=0.01)
    slow, _ = rbfnet.descend(activations, targets, 1e-5, 1, 0)
    assert 0 < np.abs(slow).max() < 1e-5 * 10 * 1.1


def examples(speakers, seed, each=5):
    """Age moves the first dimension, in opposite directions for the two genders, which the second shows."""
    rng = np.random.default_rng(seed)
    ages, female = np.repeat(rng.uniform(10, 70, speakers), each), np.repeat(np.arange(speakers) % 2, each)
    vectors = np.repeat(rng.standard_normal((speakers, 8)), each, axis=0) + rng.standard_normal((len(ages), 8)) / 3
    vectors[:, 0], vectors[:, 1] = (ages - 40) / 6 * (female - 0.3), 6 * female + vectors[:, 1] / 3
    utterances = [
        Utterance(f"u{n:04d}", "", "", f"s{seed}-{n // each}", age=age, gender="mf"[gender])
        for n, (age, gender) in enumerate(zip(ages, female, strict=True))
    ]
    return Examples(utterances, {"ivector": vectors.astype(np.float32)})


def fitted(name, training, **values):
    settings = with_values(Settings(), values)
    return fit_system(spec_of(name, settings), training, settings)


def routed(system, test, genders):
    outputs = system.predict(test.vectors)
    return np.array([outputs[age_if(gender)][row] for row, gender in enumerate(genders)])


def error(system, test):
    return np.abs(system.predict(test.vectors)["age"] - test.ages).mean()


@pytest.mark.parametrize("name", ["ivector_lssvr", "ivector_rbfnet"])
@pytest.mark.parametrize("by_gender", [False, True])
def test_regressors_beat_the_constant_and_survive_storage(name, by_gender, tmp_path):
    training, test = examples(100, 0), examples(40, 1)
    system = fitted(name, training, by_gender=by_gender)
    assert error(system, test) < 0.6 * error(fitted("constant", training), test)
    assert list(system.models) == (["f", "m"] if by_gender else ["all"])
    store.save(system, tmp_path / "system.npz")
    loaded = store.load(System, tmp_path / "system.npz").rebuilt()
    assert np.array_equal(loaded.predict(test.vectors)["age"], system.predict(test.vectors)["age"])


def test_gender_is_predicted_unless_it_is_given():
    system, test = fitted("ivector_lssvr", examples(60, 0), by_gender=True), examples(20, 1)
    genders = [utterance.gender for utterance in test.utterances]
    swapped = [{"f": "m", "m": "f"}[gender] for gender in genders]
    assert np.array_equal(system.predict(test.vectors)["age"], routed(system, test, genders))
    assert np.abs(routed(system, test, swapped) - test.ages).mean() > 2 * error(system, test)


def test_with_ages_shuffled_among_speakers_lssvr_lands_beside_the_constant():
    training, test = examples(100, 0), examples(100, 1)
    shuffled = np.repeat(np.random.default_rng(0).permutation(training.ages[::5]), 5)
    training = replace(
        training, utterances=[replace(u, age=a) for u, a in zip(training.utterances, shuffled, strict=True)]
    )
    assert error(fitted("ivector_lssvr", training), test) == pytest.approx(
        error(fitted("constant", training), test), rel=0.1
    )


def test_fixed_settings_are_obeyed():
    system = fitted("ivector_lssvr", examples(20, 0), kernel="polynomial", ridge=0.5, wccn=True, length_norm=False)
    assert system.notes == "kernel polynomial of degree 2, WCCN, ridge 0.5"


@pytest.mark.parametrize("name", ["ivector_lssvr", "ivector_rbfnet"])
def test_one_speaker_gives_that_age(name):
    training = examples(1, 0)
    np.testing.assert_allclose(fitted(name, training).predict(examples(3, 1).vectors)["age"], training.ages[0])


def test_a_learning_rate_that_diverges_is_named():
    with pytest.raises(UserError, match="--rbf-learning-rate"):
        fitted("ivector_rbfnet", examples(30, 0), rbf_learning_rate=0.9)


def test_tuning_folds_and_samples_respect_speakers():
    training = examples(23, 0)
    assert len(set(zip(training.speakers, training.tuning_folds(0), strict=True))) == 23
    assert np.bincount(training.at_most(46, 0).speakers).tolist() == [2] * 23
