#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Retrain the front end on folds of the training speakers, and compute these systems' vectors: EXP/held_out/."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.folds import hold_out
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    parser.add_argument("systems", nargs="+", metavar="system")
    args, settings = parse_step(parser, "held_out", "random")
    hold_out(Experiment.at(args.exp, settings), args.systems)


if __name__ == "__main__":
    run(main)
