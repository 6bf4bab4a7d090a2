#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make OUT/train and OUT/test from TIMIT.

A speaker's age is the time from birth to recording, in years.
"""

from pathlib import Path

from speaker_age.corpora.prepare import save
from speaker_age.corpora.timit import LAYOUT, read_timit
from speaker_age.data.summary import Notes
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(f"{__doc__}\nCORPUS holds:\n{LAYOUT}")
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="the unpacked corpus")
    parser.add_argument("out", metavar="OUT", type=Path, help="the folder for the two data directories")
    args = parser.parse_args()

    notes = Notes()
    parts = read_timit(args.corpus, notes)
    save({args.out / part: utterances for part, utterances in parts.items()}, notes)


if __name__ == "__main__":
    run(main)
