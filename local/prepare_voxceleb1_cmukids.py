#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make the data directory of Badr and Abdul-Hassan (2022) from VoxCeleb1 and CMU Kids.

utt2class holds male and female kids, youths, adults and seniors (MK FK MY FY MA FA MS FS). Only the children have
ages. The paper does not say which utterances and children it used, so they are drawn at random.
"""

from pathlib import Path

from speaker_age.corpora import cmu_kids, voxceleb
from speaker_age.corpora.prepare import save
from speaker_age.data.summary import Notes
from speaker_age.program import Parser, positive, run


def main() -> None:
    parser = Parser(f"{__doc__}\nVOXCELEB holds:\n{voxceleb.LAYOUT_1}\nCMU_KIDS holds:\n{cmu_kids.LAYOUT}")
    parser.add_argument("voxceleb", metavar="VOXCELEB", type=Path, help="the unpacked VoxCeleb1")
    parser.add_argument("cmu_kids", metavar="CMU_KIDS", type=Path, help="the unpacked CMU Kids")
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    parser.add_argument("--speakers", metavar="LIST", type=Path, required=True, help="lines of <VoxCeleb1 id> <class>")
    for option, default, meaning in [
        ("--per-speaker", 25, "utterances of each VoxCeleb1 speaker"),
        ("--children", 18, "boys, and as many girls"),
        ("--per-child-class", 250, "utterances of all boys, and as many of all girls"),
    ]:
        parser.add_argument(option, metavar="N", type=positive, default=default, help=f"{meaning} (default: {default})")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the random choice (default: %(default)s)")
    args = parser.parse_args()

    notes = Notes()
    classes = voxceleb.read_speaker_list(args.speakers)
    adults = voxceleb.read_voxceleb1(args.voxceleb, classes, args.per_speaker, args.seed, notes)
    children = cmu_kids.read_cmu_kids(args.cmu_kids, args.children, args.per_child_class, args.seed, notes)
    save({args.out: adults + children}, notes)


if __name__ == "__main__":
    run(main)
