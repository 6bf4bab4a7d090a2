#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from the sentence recordings of the Saarbruecken Voice Database.

A speaker's age is the time from birth to recording, in years. Vowels and EGG signals are left out.
"""

from pathlib import Path

from speaker_age.corpora.prepare import sampling_parser, save_sample
from speaker_age.corpora.saarbruecken import LAYOUT, read_saarbruecken
from speaker_age.data.summary import Notes
from speaker_age.program import run


def main() -> None:
    parser = sampling_parser(__doc__, LAYOUT)
    parser.add_argument("--table", metavar="FILE", type=Path, help="the table of recordings, if it is not in CORPUS")
    args = parser.parse_args()

    notes = Notes()
    save_sample(read_saarbruecken(args.corpus, args.table, notes), args, notes)


if __name__ == "__main__":
    run(main)
