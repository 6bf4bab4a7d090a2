#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train the total-variability matrix T on Baum-Welch statistics: OUT/matrix.npz."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.extractor import train_extractor
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("stats", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--from-model", default="", metavar="DIR", help="take it from an exported model that has one")
    args, settings = parse_step(parser, "extractor", "random")
    if args.from_model:
        from speaker_age.pipeline.borrowed import import_matrix

        if import_matrix(Path(args.from_model), args.out, settings):
            return
    train_extractor(args.stats, args.out, settings)


if __name__ == "__main__":
    run(main)
