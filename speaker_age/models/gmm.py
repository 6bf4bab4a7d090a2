"""A Gaussian mixture with diagonal covariances: posteriors, statistics, and the steps of EM."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.arrays import CPU, Arrays, Tensor

LOG_POSTERIOR_FLOOR = -40.0  # far below float32's precision, yet far above the denormals, which are slow
MIN_OCCUPANCY = 3.0  # a Gaussian with fewer frames is dead


@dataclass(frozen=True)
class Gmm:
    weights: Array  # (components,)
    means: Array  # (components, dims)
    variances: Array  # (components, dims)

    @cached_property
    def centre(self) -> Array:
        """The overall mean. Frames are taken relative to it, since float32 loses x^2 far from the origin."""
        return (self.weights @ self.means).astype(np.float32)

    @cached_property
    def natural_parameters(self) -> Array:
        """Rows whose product with [1, x, x^2] is log(weight * density). -> (components, 1 + 2 dims)."""
        means, precisions = self.means - self.centre, 1 / self.variances
        constant = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + means**2 * precisions).sum(1)
        return np.column_stack([constant, means * precisions, -0.5 * precisions]).astype(np.float32)


@dataclass(frozen=True)
class GmmSums:
    """What one pass of EM gathers. Sums over different frames add."""

    moments: Array  # (components, 1 + 2 dims): posterior-weighted sums of [1, x, x^2], x taken from the centre
    log_likelihood: float

    def __add__(self, other: GmmSums) -> GmmSums:
        return GmmSums(self.moments + other.moments, self.log_likelihood + other.log_likelihood)

    @property
    def per_frame(self) -> float:
        return float(self.log_likelihood / self.moments[:, 0].sum())


class Aligner:
    """A mixture on a device, ready to share frames out among its Gaussians. A `scale` under 1 spreads them wider."""

    def __init__(self, gmm: Gmm, xp: Arrays = CPU, scale: float = 1) -> None:
        self.xp = xp
        self.parameters, self.centre = xp.put(scale * gmm.natural_parameters), xp.put(gmm.centre)
        self.means, self.scales = xp.put(gmm.means - gmm.centre), xp.put(gmm.variances**-0.5)

    def accumulate(self, batches: Iterable[Array]) -> GmmSums:
        """The E-step over batches of (frames, dims): float32 within a block, float64 across blocks."""
        moments, log_likelihood = np.zeros(self.parameters.shape), 0.0
        for frames in batches:
            for start in range(0, len(frames), self.xp.frames_per_block):
                block = self._block(frames[start : start + self.xp.frames_per_block], moments.shape[1])
                moments += self.xp.get(block[0])
                log_likelihood += float(block[1])
        return GmmSums(moments, log_likelihood)

    def statistics(self, frames: Array) -> Array:
        """An utterance's Baum-Welch statistics. (frames, dims) -> (components, 1 + dims).

        Column 0 is the occupancy; the rest is the first order, centred on each mean and divided by its deviation.
        """
        step, columns = self.xp.frames_per_block, 1 + frames.shape[1]
        sums = self._block(frames[:step], columns)[0]
        for start in range(step, len(frames), step):
            sums += self._block(frames[start : start + step], columns)[0]
        sums[:, 1:] = (sums[:, 1:] - sums[:, :1] * self.means) * self.scales
        return self.xp.get(sums)

    def _block(self, frames: Array, columns: int) -> tuple[Tensor, Tensor]:
        """The weighted sums of the first `columns` of [1, x, x^2], and the log-likelihood: two matrix products."""
        xp, lib, dims = self.xp, self.xp.lib, frames.shape[1]
        # Frames run along the last axis throughout, which is the fast one for the reductions over components.
        powers = xp.empty(1 + 2 * dims, len(frames))
        powers[0] = 1
        lib.subtract(xp.put(frames).T, self.centre[:, None], out=powers[1 : 1 + dims])
        lib.square(powers[1 : 1 + dims], out=powers[1 + dims :])
        scores = self.parameters @ powers
        best, total = xp.exponentiate(scores, LOG_POSTERIOR_FLOOR)
        return scores @ (powers[:columns] / total).T, (best + lib.log(total)).sum()


def single_gaussian(frames: Array) -> Gmm:
    """(frames, dims) -> a mixture of one."""
    frames = frames.astype(np.float64)
    return Gmm(np.ones(1), frames.mean(axis=0)[None], np.maximum(frames.var(axis=0), 1e-8)[None])


def maximise(gmm: Gmm, sums: GmmSums, variance_floor: Array, rng: np.random.Generator, step: float = 1) -> Gmm:
    """The M-step. Each dead Gaussian is dropped, and a heavy one split to take its place.

    A `step` over 1 goes further in the same direction: faster, but the likelihood is no longer sure to rise.
    """
    occupancy = sums.moments[:, 0]
    alive = occupancy >= min(MIN_OCCUPANCY, occupancy.max())
    first, second = np.split(sums.moments[alive, 1:] / occupancy[alive, None], 2, axis=1)
    weights, means, variances = occupancy[alive], first + gmm.centre, np.maximum(second - first**2, variance_floor)
    weights = weights * (weights / gmm.weights[alive]) ** (step - 1)
    means += (step - 1) * (means - gmm.means[alive])
    variances *= (variances / gmm.variances[alive]) ** (step - 1)
    return split(Gmm(weights / weights.sum(), means, np.maximum(variances, variance_floor)), len(alive), rng)


def split(gmm: Gmm, size: int, rng: np.random.Generator) -> Gmm:
    """Grow to `size` by halving the heaviest Gaussians, whose halves move one deviation apart in a random direction."""
    while len(gmm.weights) < size:
        # Only the heavier half at a time: a light Gaussian has too few frames for two.
        count = min(size - len(gmm.weights), (len(gmm.weights) + 1) // 2)
        chosen = np.argsort(-gmm.weights, kind="stable")[:count]
        direction = rng.standard_normal(gmm.means[chosen].shape)
        offset = direction / np.linalg.norm(direction, axis=1, keepdims=True) * np.sqrt(gmm.variances[chosen])
        weights, means = gmm.weights.copy(), gmm.means.copy()
        weights[chosen] /= 2
        means[chosen] -= offset
        gmm = Gmm(
            np.concatenate([weights, weights[chosen]]),
            np.concatenate([means, gmm.means[chosen] + offset]),
            np.concatenate([gmm.variances, gmm.variances[chosen]]),
        )
    return gmm
