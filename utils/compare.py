#!/usr/bin/env -S sh -c 'exec "${0%/*}/python" "$0" "$@"'
"""Put the systems of several experiments in one table, and test their differences in pairs.

  utils/compare.py exp_mfcc exp_lfcc --out comparison

The experiments have to share a test set. The report names each by the settings that set it apart, or by a letter;
NAME=EXP gives it a name of your own.
"""

from pathlib import Path

from speaker_age.files import conf
from speaker_age.program import Parser, named_folder, run
from speaker_age.reports.document import print_summary
from speaker_age.reports.setup import Setup
from speaker_age.stages.compare import compare
from speaker_age.stages.score import REPORT_SETTINGS
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("experiments", type=named_folder, nargs="+", metavar="[NAME=]EXP", help="an --exp of run.sh")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder for the report")
    parser.add_argument("--systems", default="", metavar='"SYSTEM ..."', help="compare only these (default: all)")
    args, settings = parse_step(parser, "scoring", "study")
    only = args.systems.replace(",", " ").split()
    words = [f"{name}=EXP" if name else "EXP" for name, _ in args.experiments]
    narrowed = ["--systems", ",".join(only)] if only else []
    setup = Setup(["utils/compare.py", *words, "--out", "DIR", *narrowed], conf.values_of(settings, REPORT_SETTINGS))
    compare(args.experiments, args.out, settings, setup, only)
    print_summary(args.out)


if __name__ == "__main__":
    run(main)
