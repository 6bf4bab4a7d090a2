#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Pool corpora into one training directory, with a simulated child for each utterance of a woman of 16 to 35.

A corpus has the name in its utt2corpus, or else NAME, or else that of its folder. The children's ages are marked
`simulated` in OUT/utt2age_kind: back ends learn from them, and no report scores them.
"""

from pathlib import Path

from speaker_age.program import Parser, named_folder, positive, run
from speaker_age.stages.pool import pool_corpora
from speaker_age.workflow.step_options import parse_step


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("corpora", type=named_folder, nargs="+", metavar="[NAME=]DATA", help="data directories")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--per-speaker", type=positive, metavar="N", help="at most N utterances of each speaker")
    parser.add_argument("--exclude", type=Path, metavar="FILE", help="lines of <corpus> <speaker> to leave out")
    args, settings = parse_step(parser, "random")
    pool_corpora(args.corpora, args.out, settings, args.per_speaker, args.exclude)


if __name__ == "__main__":
    run(main)
