#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Check an experiment's data directories, and copy them to EXP/data/ with absolute paths."""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.check_data import take_in_data
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, metavar="EXP", help="an experiment folder")
    args, settings = parse_step(parser, "audio", "windows", "speakers")
    take_in_data(Experiment.at(args.exp, settings))


if __name__ == "__main__":
    run(main)
