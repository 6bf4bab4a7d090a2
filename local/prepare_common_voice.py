#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from Common Voice: one language, a release of many, or the first release of 2017.

The corpus gives only decades. Each becomes its midpoint (twenties: 25), and utt2age_kind marks it as inexact.
The release of 2017 has no speaker ids, so its data must never be split.
"""

from speaker_age.corpora.common_voice import LAYOUT, read_common_voice
from speaker_age.corpora.prepare import sampling_parser, save_sample
from speaker_age.data.summary import Notes
from speaker_age.program import run


def main() -> None:
    parser = sampling_parser(__doc__, LAYOUT)
    parser.add_argument("--table", metavar="NAME", help="in each language (default: validated.tsv, or cv-valid-*.csv)")
    args = parser.parse_args()

    notes = Notes()
    save_sample(read_common_voice(args.corpus, args.table, notes), args, notes)


if __name__ == "__main__":
    run(main)
