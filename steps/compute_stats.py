#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute Baum-Welch statistics for each entry of FEATS: OUT/stats.scp.

An entry has a row for each Gaussian: the occupancy, then the centred and whitened first-order sums.
"""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.input_archives import Features
from speaker_age.stages.input_models import TrainedModel
from speaker_age.stages.statistics import compute_stats
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("feats", type=Path, metavar="FEATS", help="a folder with feats.scp, and perhaps vad.scp")
    parser.add_argument("ubm", type=Path, metavar="UBM", help="the output of train_ubm.py")
    parser.add_argument("out", type=Path, metavar="OUT")
    args, settings = parse_step(parser, "alignment", "crop")
    compute_stats(Features.at(args.feats), TrainedModel.ubm(args.ubm), args.out, settings)


if __name__ == "__main__":
    run(main)
