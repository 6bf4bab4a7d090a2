#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Try classifiers on unseen speakers and on shared ones: EXP/classification/STUDY/trials.json."""

from pathlib import Path

from speaker_age.experiments.badr.studies import STUDIES, run_study
from speaker_age.program import Parser, run
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder with voice features")
    parser.add_argument("study", choices=STUDIES, help="what to compare")
    args, settings = parse_step(parser, "classification", "classes", "pnn", "random")
    run_study(Experiment.at(args.exp, settings), args.study)


if __name__ == "__main__":
    run(main)
