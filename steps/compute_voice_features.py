#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute 30 voice features for each utterance: OUT/vectors.scp.

They are F0 mean, F0 deviation, jitter, shimmer and 26 sub-band centroids. OUT/skipped lists the utterances
that have none, such as those without voicing.
"""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.from_audio import compute_from_audio
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, help="a data directory; wav.scp is enough")
    parser.add_argument("out", type=Path)
    args, settings = parse_step(parser, "audio", "voice", "skip")
    compute_from_audio("voice", args.data, args.out, settings)


if __name__ == "__main__":
    run(main)
