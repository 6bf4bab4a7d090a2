#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute each utterance's Baum-Welch statistics: OUT/stats.scp.

An entry has a row for each Gaussian: the occupancy, then the centred and whitened first-order sums.
"""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.ubm import compute_stats
from speaker_age.program import Parser, boolean, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("feats", type=Path)
    parser.add_argument("ubm", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", nargs="+", default=[""], metavar="SET", help="do FEATS/SET into OUT/SET for each")
    parser.add_argument("--whole", type=boolean, default=False, metavar="true|false", help="ignore --max-frames")
    args, settings = parse_step(parser, "normalisation", "alignment", "crop")
    for name in args.sets:
        compute_stats(args.feats / name, args.ubm, args.out / name, settings, args.whole)


if __name__ == "__main__":
    run(main)
