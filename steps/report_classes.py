#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Lay out the studies of steps/study_classes.py as the tables and figures of Badr and Abdul-Hassan 2022."""

from pathlib import Path

from speaker_age.experiments.badr.report import report
from speaker_age.program import Parser, run
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    args, settings = parse_step(parser)
    print(f"\n{report(Experiment.at(args.exp, settings))}\n\nThe full report: {args.exp / 'report.html'}")


if __name__ == "__main__":
    run(main)
