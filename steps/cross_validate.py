#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Run the whole pipeline on each of --folds folds of the training speakers: EXP/folds/."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.folds import cross_validate
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    args, settings = parse_step(parser, "systems", "random")
    cross_validate(Experiment.at(args.exp, settings))


if __name__ == "__main__":
    run(main)
