#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Generate a small corpus of synthetic voices: the data directories OUT/train and OUT/test."""

from pathlib import Path

from speaker_age.corpora.demo import write_demo
from speaker_age.program import Parser, positive, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--train-speakers", type=positive, default=120)
    parser.add_argument("--test-speakers", type=positive, default=40)
    parser.add_argument("--utterances-each", type=positive, default=6)
    args = parser.parse_args()
    write_demo(args.out, args.train_speakers, args.test_speakers, args.utterances_each)
    print(f"{args.out}: synthetic voices of {args.train_speakers} training and {args.test_speakers} test speakers")


if __name__ == "__main__":
    run(main)
