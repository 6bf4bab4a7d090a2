#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make OUT/train and OUT/test from VoxCeleb2 and AgeVoxCeleb's ages.

The split is AgeVoxCeleb's, and takes audio from both dev and test. Get its lists from
https://github.com/nttcslab-sp/agevoxceleb, under its own licence.
"""

from pathlib import Path

from speaker_age.corpora.prepare import save
from speaker_age.corpora.voxceleb import AGES_LAYOUT, LAYOUT_2, read_voxceleb2
from speaker_age.data.summary import Notes
from speaker_age.program import Parser, run


def main() -> None:
    parser = Parser(f"{__doc__}\nCORPUS holds:\n{LAYOUT_2}\nAGES holds:\n{AGES_LAYOUT}")
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="the unpacked VoxCeleb2")
    parser.add_argument("ages", metavar="AGES", type=Path, help="the folder of AgeVoxCeleb's lists")
    parser.add_argument("out", metavar="OUT", type=Path, help="the folder for the two data directories")
    parser.add_argument("--meta", metavar="FILE", type=Path, help="vox2_meta.csv, if it is not in CORPUS")
    args = parser.parse_args()

    notes = Notes()
    parts = read_voxceleb2(args.corpus, args.ages, args.meta, notes)
    save({args.out / part: utterances for part, utterances in parts.items()}, notes)


if __name__ == "__main__":
    run(main)
