#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Copy the vectors of DATA's utterances out of the files that --archives gives for NAME: OUT/vectors.scp."""

from pathlib import Path

from speaker_age.backends.systems import own_archives
from speaker_age.program import Parser, run
from speaker_age.stages.vectors import import_vectors
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory; utt2spk is enough")
    parser.add_argument("out", type=Path, metavar="OUT")
    args, settings = parse_step(parser, "own", "skip")
    if args.name not in (archives := own_archives(settings)):
        parser.error(f"add --archives {args.name}=FILE")
    import_vectors(args.name, archives[args.name], args.data, args.out, settings)


if __name__ == "__main__":
    run(main)
