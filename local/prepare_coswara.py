#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from the counting recordings of Coswara.

Ages are as the volunteers gave them. Impossible ages and empty files are dropped and counted.
"""

from speaker_age.corpora.coswara import LAYOUT, read_coswara
from speaker_age.corpora.prepare import sampling_parser, save_sample
from speaker_age.data.summary import Notes
from speaker_age.program import run


def main() -> None:
    args = sampling_parser(__doc__, LAYOUT).parse_args()
    notes = Notes()
    save_sample(read_coswara(args.corpus, notes), args, notes)


if __name__ == "__main__":
    run(main)
