#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Predict an age or a class for each utterance that has vectors: OUT/utt2pred."""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.apply_backend import apply_backend
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("backend", type=Path, metavar="BACKEND", help="the output of train_backend.py")
    parser.add_argument(
        "vectors", nargs="*", metavar="VECTORS", help="a folder with vectors.scp, an scp or ark file, or NAME=FILE"
    )
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--data", type=Path, metavar="DATA", help="predict for just the utterances of its utt2spk")
    parser.add_argument("--calibration", metavar="DIR", help="the output of calibrate.py, for OUT/utt2interval")
    args, settings = parse_step(parser, "skip")
    calibration = Path(args.calibration) if args.calibration else None
    apply_backend(args.backend, VectorInputs(args.vectors), args.out, settings, args.data, calibration)


if __name__ == "__main__":
    run(main)
