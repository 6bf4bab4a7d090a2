#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute cepstra with deltas for each utterance's speech frames: OUT/feats.scp.

Normalisation and --max-frames apply when later steps read them.
"""

from pathlib import Path

from speaker_age.pipeline.arguments import parse_step
from speaker_age.pipeline.from_audio import FEATURES, compute_from_audio
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, help="a data directory; wav.scp is enough")
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", nargs="+", default=[""], metavar="SET", help="do DATA/SET into OUT/SET for each")
    args, settings = parse_step(parser, "audio", "features", "skip")
    for name in args.sets:
        compute_from_audio(FEATURES, args.data / name, args.out / name, settings)


if __name__ == "__main__":
    run(main)
