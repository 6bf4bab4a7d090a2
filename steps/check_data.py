#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Check an experiment's data directories, and copy them to EXP/data/ with absolute paths."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.opening import take_in_data
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("exp", type=Path, help="an experiment folder")
    args, settings = parse_step(parser, "audio")
    take_in_data(Experiment.at(args.exp, settings))


if __name__ == "__main__":
    run(main)
