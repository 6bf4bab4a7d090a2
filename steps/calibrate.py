#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Measure each system's error on the held-out folds, and fit its 90% intervals: EXP/calibration/SYSTEM/."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.calibration import calibrate_system
from speaker_age.pipeline.experiment import Experiment
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    parser.add_argument("systems", nargs="+", metavar="system")
    args, settings = parse_step(parser, "held_out")
    exp = Experiment.at(args.exp, settings)
    for name in args.systems:
        calibrate_system(exp, name)


if __name__ == "__main__":
    run(main)
