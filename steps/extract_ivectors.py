#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute the i-vector for each entry of STATS: OUT/vectors.scp."""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.input_archives import Input
from speaker_age.stages.input_models import TrainedModel
from speaker_age.stages.vectors import vectors_from_stats
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("stats", type=Path, metavar="STATS", help="the output of compute_stats.py")
    parser.add_argument("extractor", type=Path, metavar="EXTRACTOR", help="the output of train_extractor.py")
    parser.add_argument("out", type=Path, metavar="OUT")
    args, settings = parse_step(parser)
    stats, extractor = Input.named(args.stats, "stats"), TrainedModel.extractor(args.extractor)
    vectors_from_stats("ivector", stats, extractor, args.out, settings)


if __name__ == "__main__":
    run(main)
