#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compute one kind of vector from features or from audio: OUT/vectors.scp.

  compute_vectors.py pooled FEATS OUT
  compute_vectors.py --ubm UBM supervector FEATS OUT
  compute_vectors.py spectrum DATA OUT                 likewise pitch, voice and encoder

For i-vectors, see extract_ivectors.py.
"""

from pathlib import Path

from speaker_age.program import Parser, boolean, run
from speaker_age.stages.from_audio import Product, compute_from_audio
from speaker_age.stages.input_archives import Features
from speaker_age.stages.vectors import vectors_from_feats
from speaker_age.vectors import KINDS
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    kinds = {name: kind for name, kind in KINDS.items() if kind.source != "stats"}
    parser.add_argument("kind", choices=kinds, metavar="KIND", help=", ".join(kinds))
    parser.add_argument("source", type=Path, metavar="FEATS|DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--ubm", type=Path, metavar="UBM", help="the output of train_ubm.py")
    parser.add_argument("--degraded", type=boolean, default=False, metavar="true", help="of degraded copies instead")
    args, settings = parse_step(parser, *(name for kind in kinds.values() for name in kind.settings))
    if kinds[args.kind].source == "audio":
        compute_from_audio(args.source, Product(args.kind, args.degraded, args.out), settings)
    elif args.degraded:
        parser.error(f"{args.kind} is made from features, so give --degraded to compute_features.py instead")
    else:
        vectors_from_feats(args.kind, Features.at(args.source), args.ubm, args.out, settings)


if __name__ == "__main__":
    run(main)
