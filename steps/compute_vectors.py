#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute one kind of utterance vector for an experiment's data sets: EXP/vectors/KIND/SET/vectors.scp."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.vectors import compute_vectors
from speaker_age.program import Parser, run
from speaker_age.vectors import KINDS


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    parser.add_argument("kind", help=f"{', '.join(KINDS)}, or a name from --archives")
    args, settings = parse_step(parser, "own", *(group for kind in KINDS.values() for group in kind.groups))
    exp = Experiment.at(args.exp, settings)
    for name in exp.sets:
        compute_vectors(exp, args.kind, name)


if __name__ == "__main__":
    run(main)
