#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Generate a small corpus of synthetic voices: the data directories OUT/train and OUT/test."""

from collections.abc import Callable
from pathlib import Path

from speaker_age.corpora.demo import Take, demo_corpus
from speaker_age.program import Parser, positive, run
from speaker_age.settings import RunSettings
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.shards import Shard, progress_bar


def recorder(takes: list[Take]) -> Callable[[Shard], int]:
    def record(shard: Shard) -> int:
        for block in shard.blocks():
            takes[block.start].record()
        return 0

    return record


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--train-speakers", type=positive, default=120)
    parser.add_argument("--test-speakers", type=positive, default=40)
    parser.add_argument("--utterances-each", type=positive, default=6)
    parser.add_argument("--nj", type=positive, default=RunSettings().nj, help="processes (default: one for each core)")
    args = parser.parse_args()
    with (
        demo_corpus(args.out, args.train_speakers, args.test_speakers, args.utterances_each) as takes,
        progress_bar(str(args.out), len(takes), "utterances") as bar,
    ):
        Jobs(RunSettings(nj=args.nj), args.out, bar, fork=True).sum(recorder, len(takes), 1, takes=takes)
    print(f"{args.out}: synthetic voices of {args.train_speakers} training and {args.test_speakers} test speakers")


if __name__ == "__main__":
    run(main)
