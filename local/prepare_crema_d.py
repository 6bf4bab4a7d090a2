#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from CREMA-D.

The corpus has no split; utils/split_data_dir.py makes one.
"""

from pathlib import Path

from speaker_age.corpora.crema_d import LAYOUT, read_crema_d
from speaker_age.corpora.prepare import save
from speaker_age.data.summary import Notes
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(f"{__doc__}\nCORPUS holds:\n{LAYOUT}")
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="the unpacked corpus")
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    args = parser.parse_args()

    notes = Notes()
    save({args.out: read_crema_d(args.corpus, notes)}, notes)


if __name__ == "__main__":
    run(main)
