#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Time a command, and each stage that it announces: benchmarks/time_stages.py ./run.sh --train ... --exp NEW"""

from argparse import REMAINDER

from measure import measure

from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=REMAINDER)
    args = parser.parse_args()
    costs = measure(args.command, *args.arguments)
    for stage in [*list(costs)[1:], "total"]:
        print(f"{stage:>6} {costs[stage]}")


if __name__ == "__main__":
    run(main)
