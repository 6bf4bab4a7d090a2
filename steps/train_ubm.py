#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train a diagonal Gaussian mixture on a sample of the speech frames: OUT/ubm.npz."""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.ubm import train_ubm
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("feats", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--from-model", default="", metavar="DIR", help="take it from an exported model that has one")
    args, settings = parse_step(parser, "normalisation", "ubm", "random")
    if args.from_model:
        from speaker_age.pipeline.borrowed import import_ubm

        if import_ubm(Path(args.from_model), args.feats, args.out, settings):
            return
    train_ubm(args.feats, args.out, settings)


if __name__ == "__main__":
    run(main)
