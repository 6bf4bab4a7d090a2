#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute 30 voice features for each utterance: OUT/vectors.scp.

They are F0 mean, F0 deviation, jitter, shimmer and 26 sub-band centroids. OUT/skipped lists the utterances
that have none, such as those without voicing.

This measures each utterance whole and unfiltered, whatever sound it holds, as Praat would. For the vectors that a
system learns from, use `compute_vectors.py voice DATA OUT`.
"""

from pathlib import Path

from speaker_age.files import conf
from speaker_age.program import Parser, run
from speaker_age.settings import SOUNDS
from speaker_age.stages.from_audio import Product, compute_from_audio
from speaker_age.workflow.step_options import parse_step

AS_RECORDED = {"high_pass": 0, "background_gap": 0, "window_seconds": 0, "sounds": SOUNDS, "min_speech": 0}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory; wav.scp is enough")
    parser.add_argument("out", type=Path, metavar="OUT")
    args, settings = parse_step(parser, "audio", "voice", "skip")
    compute_from_audio(args.data, Product("voice", False, args.out), conf.with_values(settings, AS_RECORDED))


if __name__ == "__main__":
    run(main)
