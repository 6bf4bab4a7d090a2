#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train a diagonal Gaussian mixture on a sample of the speech frames: OUT/ubm.npz."""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.input_archives import Features
from speaker_age.stages.take_given import take_ubm
from speaker_age.stages.ubm import train_ubm
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("feats", type=Path, metavar="FEATS", help="a folder with feats.scp, and perhaps vad.scp")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--from", dest="given", metavar="DIR", help="take the UBM of this model or folder instead")
    args, settings = parse_step(parser, "normalisation", "ubm", "random")
    feats = Features.at(args.feats)
    if not (args.given and take_ubm(Path(args.given), feats, args.out, settings)):
        train_ubm(feats, args.out, settings)


if __name__ == "__main__":
    run(main)
