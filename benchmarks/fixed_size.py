#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""The fixed-size kernel machine: its error beside the exact one's, or its cost on very many vectors.

fixed_size.py EXP SYSTEM --vectors 8192      both errors, on a sample of a finished experiment's vectors
fixed_size.py EXP SYSTEM --vectors 200000    with more than it has, noisy copies of them
"""

import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.backends.base import AGE, Examples
from speaker_age.backends.systems import labelled_for, spec_of
from speaker_age.backends.trained_system import fit_system
from speaker_age.files.conf import with_values
from speaker_age.program import Parser, positive, run
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.workflow.experiment import SETTINGS_FILE, Experiment
from speaker_age.workflow.step_options import parse_with_settings, read_settings

MAX_COMPARED = 12_000


def noisy_copies(examples: Examples, count: int) -> Examples:
    """Each copy keeps its speaker, so that cross-validation still holds voices out."""
    rng, copies = np.random.default_rng(0), examples.subset(np.arange(count) % len(examples.utterances))
    for kind, vectors in copies.vectors.items():
        vectors += 0.3 * examples.vectors[kind].std(axis=0) * rng.standard_normal(vectors.shape, np.float32)
    return Examples([replace(u, id=f"{u.id}-{row}") for row, u in enumerate(copies.utterances)], copies.vectors)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path)
    parser.add_argument("system")
    parser.add_argument("--vectors", type=positive, required=True)
    args, values = parse_with_settings(parser, ("lssvr",))
    exp = Experiment.at(args.exp, with_values(read_settings(args.exp / SETTINGS_FILE), values))
    spec = spec_of(args.system, exp.settings)

    def examples(name: str) -> Examples:
        inputs = VectorInputs([exp.folder / "vectors" / kind / name for kind in spec.kinds])
        return inputs.examples(spec, labelled_for(False, exp.utterances(name), exp.settings))[0]

    train, test = examples("train"), examples("test")
    train = (
        noisy_copies(train, args.vectors) if args.vectors > len(train.utterances) else train.at_most(args.vectors, 0)
    )
    constant = np.abs(np.median(train.ages) - test.ages).mean()
    print(f"{len(train.utterances)} vectors; the constant guess has {constant:.3f}")
    for size in [exp.settings.lssvr.max_exact] + [args.vectors] * (args.vectors <= MAX_COMPARED):
        began = time.perf_counter()
        system = fit_system(spec, train, with_values(exp.settings, {"max_exact": size}))
        seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        error = np.abs(system.predict(test.vectors)[AGE] - test.ages).mean()
        print(f"{size} support vectors: MAE {error:.3f}, {seconds:.1f} s, at most {peak:.2f} GB so far; {system.notes}")


if __name__ == "__main__":
    run(main)
