#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from one language of Common Voice.

The corpus gives only decades. Each becomes its midpoint (twenties: 25), and utt2age_kind marks it as inexact.
"""

from pathlib import Path

from speaker_age.corpora.common_voice import LAYOUT, read_common_voice
from speaker_age.corpora.prepare import save
from speaker_age.data.splits import cap_speakers
from speaker_age.data.summary import Notes
from speaker_age.program import Parser, positive, run


def main() -> None:
    parser = Parser(f"{__doc__}\nCORPUS holds:\n{LAYOUT}")
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="the unpacked corpus")
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    parser.add_argument("--table", metavar="NAME", default="validated.tsv", help="in CORPUS (default: %(default)s)")
    parser.add_argument("--per-speaker", metavar="N", type=positive, help="keep at most N clips of each speaker")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the random choice (default: %(default)s)")
    args = parser.parse_args()

    notes = Notes()
    utterances = read_common_voice(args.corpus, args.table, notes)
    if args.per_speaker:
        utterances = cap_speakers(utterances, args.per_speaker, args.seed)
    save({args.out: utterances}, notes)


if __name__ == "__main__":
    run(main)
