#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Export one system as a self-contained folder for `speaker-age predict`: EXP/model/."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.export import export_model
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    parser.add_argument("system")
    args, settings = parse_step(parser, "systems")
    export_model(Experiment.at(args.exp, settings), args.system)


if __name__ == "__main__":
    run(main)
