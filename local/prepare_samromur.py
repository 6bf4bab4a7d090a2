#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from Samrómur, Samrómur Children or both (OpenSLR 112 and 117).

Ages in years stay exact. A range such as 20-29 goes to utt2age_range, and its middle to utt2age.
"""

from speaker_age.corpora.prepare import sampling_parser, save_sample
from speaker_age.corpora.samromur import LAYOUT, read_samromur
from speaker_age.data.summary import Notes
from speaker_age.program import run


def main() -> None:
    args = sampling_parser(__doc__, LAYOUT).parse_args()
    notes = Notes()
    save_sample(read_samromur(args.corpus, notes), args, notes)


if __name__ == "__main__":
    run(main)
