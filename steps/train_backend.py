#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Train a back end on the labels of DATA: OUT/system.npz.

VECTORS of one kind are taken together, as a training set and its degraded copies are. Different kinds lie side by
side, which suits --backend fusion.
"""

from pathlib import Path

from speaker_age.backends import BACKENDS
from speaker_age.program import Parser, run
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.stages.train_backend import train_backend
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory; utt2spk and its labels are enough")
    parser.add_argument(
        "vectors", nargs="*", metavar="VECTORS", help="a folder with vectors.scp, an scp or ark file, or NAME=FILE"
    )
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--backend", default="lssvr", help=f"{', '.join(BACKENDS)} (default: lssvr)")
    args, settings = parse_step(parser, "classes", *(name for each in BACKENDS.values() for name in each.settings))
    train_backend(args.backend, args.data, VectorInputs(args.vectors), args.out, settings)


if __name__ == "__main__":
    run(main)
