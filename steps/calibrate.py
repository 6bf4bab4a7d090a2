#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Measure systems on held-out training speakers, and fit their 90% intervals: EXP/calibration/SYSTEM/.

It runs the whole pipeline on folds of the training speakers, in EXP/held_out/.
"""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.calibrate import calibrate_systems
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, metavar="EXP", help="an experiment folder")
    parser.add_argument("systems", nargs="+", metavar="SYSTEM")
    args, settings = parse_step(parser, "held_out", "random")
    exp = Experiment.at(args.exp, settings)
    if unknown := [name for name in args.systems if name not in exp.specs]:
        parser.error(f"{unknown[0]} is not among --systems")
    calibrate_systems(exp, args.systems)


if __name__ == "__main__":
    run(main)
