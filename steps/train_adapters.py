#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Tune Whisper to the ages and genders of DATA, with low-rank adapters: OUT/adapters.safetensors. It needs torch.

Use them with: compute_vectors.py --encoder-adapters OUT encoder DATA VECTORS
"""

from pathlib import Path

from speaker_age.program import Parser, run
from speaker_age.stages.adapters import train_adapters
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory with ages")
    parser.add_argument("out", type=Path, metavar="OUT")
    args, settings = parse_step(parser, "encoder", "tuning", "weights", "random")
    train_adapters(args.data, args.out, settings)


if __name__ == "__main__":
    run(main)
