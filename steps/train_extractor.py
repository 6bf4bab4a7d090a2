#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train the total-variability matrix T on Baum-Welch statistics: OUT/matrix.npz, with a copy of the UBM."""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.extractor import train_extractor
from speaker_age.stages.input_archives import Input
from speaker_age.stages.take_given import take_matrix
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("stats", type=Path, metavar="STATS", help="the output of compute_stats.py")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--from", dest="given", metavar="DIR", help="take the T-matrix of this model or folder instead")
    args, settings = parse_step(parser, "extractor", "random")
    stats = Input.named(args.stats, "stats")
    if not (args.given and take_matrix(Path(args.given), stats, args.out, settings)):
        train_extractor(stats, args.out, settings)


if __name__ == "__main__":
    run(main)
