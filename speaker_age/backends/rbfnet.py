"""The paper's RBF network, with its width and number of epochs chosen on training speakers."""

from itertools import product

import numpy as np

from speaker_age.backends.base import Backend, Examples, Fit, joined
from speaker_age.backends.lssvr import Lssvr
from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.models.lssvr import Kernel, Machine
from speaker_age.models.projection import fit_projection
from speaker_age.models.rbfnet import descend, kmeans_centres
from speaker_age.settings import Settings

WIDTHS = (0.7, 0.5, 1.0)  # for vectors of unit length
MAX_SEARCHED = 5000


def fit(examples: Examples, settings: Settings) -> Fit:
    seed, most = settings.random.seed, settings.rbfnet.rbf_max_epochs
    projection = fit_projection(joined(examples.vectors), examples.mixed_units, length_norm=True)
    candidates = list(product(WIDTHS, sorted({most, -(-most // 4), -(-most // 16)}, reverse=True)))
    errors = np.zeros(len(candidates))
    sample = examples.at_most(MAX_SEARCHED, seed)
    vectors, ages, folds = projection(joined(sample.vectors)), sample.ages, sample.tuning_folds(seed, 3)
    if folds is not None:
        for out in (folds == fold for fold in np.unique(folds)):
            networks = _train(vectors[~out], ages[~out], candidates, settings)
            errors += [np.abs(network.predict(vectors[out])[:, 0] - ages[out]).sum() for network in networks]
    width, epochs = candidates[errors.argmin()]
    [network] = _train(projection(joined(examples.vectors)), examples.ages, [(width, epochs)], settings)
    return Fit(Lssvr(projection, network), f"{len(network.support)} units of width {width:g}, {epochs} epochs")


def _train(vectors: Array, ages: Array, candidates: list[tuple[float, int]], settings: Settings) -> list[Machine]:
    """A network for each (width, epochs). Once trained, it has the form of a kernel machine."""
    rate, seed = settings.rbfnet.rbf_learning_rate, settings.random.seed
    centres = kmeans_centres(vectors, settings.rbfnet.rbf_units, seed)
    networks = []
    for width, epochs in candidates:
        kernel = Kernel("rbf", width)
        activations = kernel(vectors, centres)
        if rate * (np.vecdot(activations, activations).mean() + 1) >= 2:  # each step would overshoot
            raise UserError(f"--rbf-learning-rate={rate:g} diverges with {len(centres)} units. Lower either.")
        weights, bias = descend(activations, ages, rate, epochs, seed)
        networks.append(Machine(kernel, centres, np.vecdot(centres, centres), weights[:, None], np.array([bias])))
    return networks


RBFNET = Backend(fit, Lssvr, settings=("rbfnet", "gender", "random"))
