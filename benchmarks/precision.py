#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""How far a finished experiment's statistics and i-vectors are from float64, on whatever --device made them."""

from pathlib import Path

import numpy as np
from scipy.special import softmax

from speaker_age.data.archive import Archive
from speaker_age.dsp.features import model_input
from speaker_age.files import store
from speaker_age.hints import Array
from speaker_age.models.gmm import Gmm
from speaker_age.program import Parser, run
from speaker_age.workflow.experiment import SETTINGS_FILE
from speaker_age.workflow.step_options import read_settings

UTTERANCES = 20


def exact_statistics(frames: Array, ubm: Gmm, scale: float) -> Array:
    """(frames, dims) -> (components, 1 + dims)."""
    offsets = (frames[:, None].astype(np.float64) - ubm.means) / np.sqrt(ubm.variances)
    joint = np.log(ubm.weights) - 0.5 * (offsets**2 + np.log(ubm.variances)).sum(axis=2)
    posteriors = softmax(scale * joint, axis=1)
    return np.column_stack([posteriors.sum(axis=0), np.einsum("tc,tcd->cd", posteriors, offsets)])


def exact_ivector(statistics: Array, matrix: Array) -> Array:
    """(components, 1 + dims), (components, dims, rank) -> (rank,)."""
    flat = matrix.reshape(-1, matrix.shape[2]).astype(np.float64)
    precision = np.eye(flat.shape[1]) + flat.T * np.repeat(statistics[:, 0], matrix.shape[1]) @ flat
    return np.linalg.solve(precision, flat.T @ statistics[:, 1:].ravel())


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path)
    exp = parser.parse_args().exp
    settings = read_settings(exp / SETTINGS_FILE)
    ubm, matrix = store.load(Gmm, exp / "ubm/ubm.npz"), store.load(Array, exp / "extractor/matrix.npz")
    feats = Archive.of_output(exp / "feats/train/feats.scp")
    keys, scale = feats.keys[:: -(-len(feats.keys) // UTTERANCES)], settings.alignment.posterior_scale
    statistics = [exact_statistics(model_input(features, settings), ubm, scale) for features in feats.read(keys)]
    ivectors = [exact_ivector(own, matrix) for own in statistics]
    for scp, exact in ("stats/train/stats.scp", statistics), ("vectors/ivector/train/vectors.scp", ivectors):
        pairs = zip(Archive.of_output(exp / scp).read(keys), exact, strict=True)
        print(f"{scp}: relative error at most {max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs):.1e}")


if __name__ == "__main__":
    run(main)
