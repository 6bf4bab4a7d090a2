#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from the Speech Accent Archive.

Its licence, CC BY-NC-SA, rules out commercial use.
"""

from speaker_age.corpora.accent_archive import LAYOUT, read_accent_archive
from speaker_age.corpora.prepare import sampling_parser, save_sample
from speaker_age.data.summary import Notes
from speaker_age.program import boolean, run


def main() -> None:
    parser = sampling_parser(__doc__, LAYOUT)
    parser.add_argument(
        "--segments", metavar="true", type=boolean, default=False, help="cut the first 20 s into segments of 5 s"
    )
    args = parser.parse_args()

    notes = Notes()
    save_sample(read_accent_archive(args.corpus, args.segments, notes), args, notes)


if __name__ == "__main__":
    run(main)
