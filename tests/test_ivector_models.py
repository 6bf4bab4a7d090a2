"""The UBM against scikit-learn and i-vectors against the dense formulae, on NumPy, torch and any GPU."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from speaker_age.models import gmm, subspace, total_variability
from speaker_age.models.gmm import Aligner, Gmm
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.models.total_variability import Extractor


@pytest.fixture(params=["cpu", "torch-cpu", "cuda"])
def xp(request):
    if request.param != "cpu":
        torch = pytest.importorskip("torch")
        if request.param == "cuda" and not torch.cuda.is_available():
            pytest.skip("no GPU")
    return arrays_for(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mixture(rng):
    """Far from the origin, where a careless x^2 in float32 would fail."""
    model = Gmm(rng.dirichlet(np.full(6, 5)), 300 + 2 * rng.standard_normal((6, 4)), rng.uniform(0.5, 2, (6, 4)))
    chosen = rng.choice(6, 3000, p=model.weights)
    frames = model.means[chosen] + rng.standard_normal((3000, 4)) * np.sqrt(model.variances[chosen])
    return model, frames.astype(np.float32)


def as_sklearn(model):
    oracle = GaussianMixture(len(model.weights), covariance_type="diag")
    oracle.weights_, oracle.means_, oracle.precisions_cholesky_ = model.weights, model.means, model.variances**-0.5
    return oracle


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_agrees_with_scikit_learn(mixture, xp, rng):
    model, frames = mixture
    oracle = GaussianMixture(
        6, covariance_type="diag", max_iter=3, tol=0, reg_covar=0,
        weights_init=model.weights, means_init=model.means, precisions_init=1 / model.variances,
    ).fit(frames.astype(np.float64))  # fmt: skip
    for _ in range(3):
        sums = Aligner(model, xp).accumulate([frames])
        assert sums.per_frame == pytest.approx(as_sklearn(model).score(frames.astype(np.float64)), abs=1e-4)
        model = gmm.maximise(model, sums, np.zeros(4), rng)
    np.testing.assert_allclose(model.weights, oracle.weights_, atol=1e-5)
    np.testing.assert_allclose(model.means, oracle.means_, atol=1e-4)
    np.testing.assert_allclose(model.variances, oracle.covariances_, rtol=1e-3)


def test_statistics_are_posterior_weighted_sums(mixture, xp):
    model, frames = mixture
    posteriors = as_sklearn(model).predict_proba(frames.astype(np.float64))
    first = np.einsum("tc,tcd->cd", posteriors, (frames[:, None] - model.means) / np.sqrt(model.variances))
    expected = np.column_stack([posteriors.sum(axis=0), first])
    np.testing.assert_allclose(Aligner(model, xp).statistics(frames), expected, atol=1e-2)


def test_sums_add(mixture):
    model, frames = mixture
    aligner = Aligner(model)
    whole, parts = aligner.accumulate([frames]), aligner.accumulate([frames[:700]]) + aligner.accumulate([frames[700:]])
    np.testing.assert_allclose(parts.moments, whole.moments, rtol=1e-4, atol=1e-2)
    assert parts.log_likelihood == pytest.approx(whole.log_likelihood, rel=1e-6)


def test_the_likelihood_never_falls(mixture, rng):
    _, frames = mixture
    model, history = gmm.split(gmm.single_gaussian(frames), 11, rng), []
    for _ in range(25):
        sums = Aligner(model).accumulate([frames])
        history.append(sums.per_frame)
        model = gmm.maximise(model, sums, np.full(4, 1e-3), rng)
    assert len(model.weights) == 11
    assert np.diff(history).min() > -1e-6
    assert history[-1] > history[0] + 0.3


def test_a_dead_gaussian_is_replaced_and_variances_are_floored(mixture, rng):
    model, frames = mixture
    model.means[0] += 50
    frames[:, 3] = 300
    updated = gmm.maximise(model, Aligner(model).accumulate([frames]), np.full(4, 0.01), rng)
    assert updated.variances[:, 3].tolist() == [0.01] * 6
    assert Aligner(updated).statistics(frames)[:, 0].min() > 20
    assert updated.weights.sum() == pytest.approx(1)


def planted(rng, count=300, components=8, dims=5, rank=3):
    matrix, counts = rng.standard_normal((components, dims, rank)) / 2, rng.uniform(0, 30, (count, components, 1))
    shifts = np.einsum("cdr,ur->ucd", matrix, rng.standard_normal((count, rank)))
    first = counts * shifts + np.sqrt(counts) * rng.standard_normal(shifts.shape)
    return matrix, np.concatenate([counts, first], axis=2).astype(np.float32)


def dense_posterior(matrix, statistics):
    flat = matrix.reshape(-1, matrix.shape[2]).astype(np.float64)
    counts = np.diag(np.repeat(statistics[:, 0], matrix.shape[1]))
    covariance = np.linalg.inv(np.eye(flat.shape[1]) + flat.T @ counts @ flat)
    return covariance @ flat.T @ statistics[:, 1:].ravel(), covariance


@pytest.mark.parametrize("rank", [1, 2, 7, 12])  # the packed layout differs for odd and even sizes
def test_ivectors_and_one_iteration_agree_with_the_dense_formulae(rank, xp, rng):
    matrix, statistics = planted(rng, count=40, rank=rank)
    means, covariances = map(np.array, zip(*(dense_posterior(matrix, each) for each in statistics), strict=True))
    extractor = Extractor(matrix, xp)
    np.testing.assert_allclose(extractor.ivectors(xp.put(statistics)), means, atol=1e-4)

    moments = covariances + means[:, :, None] * means[:, None]
    systems = np.einsum("uc,urs->crs", statistics[:, :, 0], moments)
    expected = np.einsum("ucd,ur->cdr", statistics[:, :, 1:], means) @ np.linalg.inv(systems)
    expected = expected @ np.linalg.cholesky(moments.mean(axis=0))
    sums = extractor.accumulate([xp.put(statistics[:25])]) + extractor.accumulate([xp.put(statistics[25:])])
    np.testing.assert_allclose(xp.get(total_variability.maximise(sums, xp)), expected, atol=1e-3)


def test_the_objective_is_the_marginal_likelihood(rng):
    matrix, statistics = planted(rng, count=3)
    flat, gain = matrix.reshape(-1, 3), 0
    for each in statistics.astype(np.float64):
        noise, means = np.diag(np.repeat(1 / each[:, 0], 5)), (each[:, 1:] / each[:, :1]).ravel()
        gain += multivariate_normal.logpdf(means, cov=noise + flat @ flat.T) - multivariate_normal.logpdf(
            means, cov=noise
        )
    assert Extractor(matrix).accumulate([statistics]).log_likelihood == pytest.approx(gain, rel=1e-4)


def test_em_rises_and_recovers_a_planted_subspace(xp, rng):
    truth, statistics = planted(rng)
    statistics[:, 0] = 0  # a Gaussian that no utterance reaches
    matrix, history = total_variability.random_matrix(8, 5, 3, rng), []
    for _ in range(8):
        sums = Extractor(matrix, xp).accumulate([xp.put(statistics)])
        history.append(sums.log_likelihood / sums.frames)
        matrix = xp.get(total_variability.maximise(sums, xp))
    assert np.diff(history).min() > -1e-5
    assert np.degrees(subspace_angles(matrix[1:].reshape(-1, 3), truth[1:].reshape(-1, 3))).max() < 5
    ivectors = Extractor(matrix, xp).ivectors(xp.put(statistics))
    np.testing.assert_allclose(ivectors.T @ ivectors / 300, np.eye(3), atol=0.05)  # minimum divergence


def principal_start(statistics, rank, xp, rng, passes=subspace.PASSES):
    matrix, usual = total_variability.random_matrix(8, 5, rank, rng), subspace.usual_occupancy(statistics)
    for _ in range(passes):
        one, other = (subspace.accumulate(matrix, usual, [xp.put(half)], xp) for half in np.array_split(statistics, 2))
        matrix = subspace.loadings(one + other, 8, xp)
    return xp.get(matrix)


def test_with_equal_occupancies_the_start_is_a_pca(xp, rng):
    _, statistics = planted(rng)
    statistics[:, :, 0] = 15
    _, values, axes = np.linalg.svd(statistics[:, :, 1:].reshape(300, -1) / 15, full_matrices=False)
    flat = principal_start(statistics, 3, xp, rng, passes=30).reshape(-1, 3)
    np.testing.assert_allclose(flat @ flat.T, axes[:3].T * values[:3] ** 2 / 300 @ axes[:3], atol=1e-3)


def test_one_iteration_from_the_start_beats_three_from_noise(xp, rng):
    _, statistics = planted(rng, count=600)
    statistics[:, 0] = 0
    train, unseen = np.split(statistics, 2)

    def likelihood(matrix, iterations):
        for _ in range(iterations):
            matrix = total_variability.maximise(Extractor(matrix).accumulate([train]))
        return Extractor(matrix).accumulate([unseen]).log_likelihood

    from_noise = likelihood(total_variability.random_matrix(8, 5, 3, rng), 3)
    assert likelihood(principal_start(train, 3, xp, rng), 1) > from_noise


def test_fewer_utterances_than_the_rank_give_a_usable_start(xp, rng):
    _, statistics = planted(rng, count=4)
    sums = Extractor(principal_start(statistics, 12, xp, rng)).accumulate([statistics])
    assert sums.log_likelihood > 0 and np.isfinite(total_variability.maximise(sums)).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (64, 203)])
def test_the_exponentials_are_numpys(shape, xp, rng):
    scores = (30 * rng.standard_normal(shape) - 100).astype(np.float32)
    expected = np.exp(np.maximum(scores - scores.max(axis=0), -40), dtype=float)
    best, total = xp.exponentiate(changed := xp.put(scores.copy()), -40.0)
    np.testing.assert_array_equal(xp.get(best), scores.max(axis=0))
    np.testing.assert_allclose(xp.get(changed), expected, rtol=1e-5)
    np.testing.assert_allclose(xp.get(total), expected.sum(axis=0), rtol=1e-5)
