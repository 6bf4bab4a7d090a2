#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Predict each training utterance from other speakers, by --folds or --corpus-folds: EXP/scores/SYSTEM/utt2pred."""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.cross_validate import cross_validate
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, metavar="EXP", help="an experiment folder")
    args, settings = parse_step(parser, "systems", "random")
    cross_validate(Experiment.at(args.exp, settings))


if __name__ == "__main__":
    run(main)
