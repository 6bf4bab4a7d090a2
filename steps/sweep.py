#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Score an experiment again for each value of --sweep, and compare the results in EXP/sweep/SETTING/."""

from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.program import Parser, run
from speaker_age.reports.document import print_summary
from speaker_age.stages.sweep import run_sweep
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import only_checking
from speaker_age.workflow.step_options import parse_step
from speaker_age.workflow.sweep import USAGE, parse_sweep


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, metavar="EXP", help="an experiment folder")
    args, settings = parse_step(parser, "study")
    if not (sweep := parse_sweep(settings.study.sweep)):
        raise UserError(f"there is nothing to sweep. {USAGE}")
    if not only_checking():  # no later stage builds on it
        print_summary(run_sweep(Experiment.at(args.exp, settings), sweep))


if __name__ == "__main__":
    run(main)
