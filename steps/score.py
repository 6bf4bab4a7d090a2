#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Predict with every system (EXP/scores/SYSTEM/utt2pred), print the errors, and write the report."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.predictions import gather_folds, predict_test_sets
from speaker_age.pipeline.scores import score
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    args, settings = parse_step(parser, "scoring", "skip", "classes")
    exp = Experiment.at(args.exp, settings)
    if not (exp.test_sets or settings.systems.folds):
        print("Nothing to score: add --test DIR, or --folds 5 to cross-validate.")
        return
    for name in exp.designs:
        (gather_folds if settings.systems.folds else predict_test_sets)(exp, name)
    if not exp.memory.parent:  # nobody reads a fold's own report
        print(f"\n{score(exp)}\n\nThe full report: {exp.folder / 'report.html'}\n")


if __name__ == "__main__":
    run(main)
