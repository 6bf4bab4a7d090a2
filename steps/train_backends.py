#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train each system's back end on the training vectors: EXP/backends/SYSTEM/."""

from pathlib import Path

from speaker_age.backends import BACKENDS
from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.training import train_backend
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    parser.add_argument("systems", nargs="+", metavar="system")
    args, settings = parse_step(
        parser, "classes", *(group for backend in BACKENDS.values() for group in backend.groups)
    )
    exp = Experiment.at(args.exp, settings)
    for name in args.systems:
        train_backend(exp, name)


if __name__ == "__main__":
    run(main)
