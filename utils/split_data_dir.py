#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Split a data directory into OUT/train and OUT/test by speaker, balanced in age, gender and class.

Speakers whose audio overlaps stay on one side. The same audio under two speakers is refused.
"""

from pathlib import Path

from speaker_age.data.datadir import read_data_dir
from speaker_age.data.splits import hold_out, speaker_folds
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError
from speaker_age.program import positive, run
from speaker_age.tools.directory import Directory, save_directories, tool_parser
from speaker_age.tools.split import with_joint_speakers


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the data directory")
    parser.add_argument("out", metavar="OUT", type=Path, help="the folder for the two data directories")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--test-fraction", metavar="F", type=float, default=0.2, help="of the speakers (default: 0.2)")
    size.add_argument("--folds", metavar="N", type=positive, help="for cross-validation: make N folds, and ...")
    parser.add_argument("--fold", metavar="K", type=positive, help="... test on fold K, from 1 to N")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the random choice (default: 0)")
    args = parser.parse_args()
    if not 0 < args.test_fraction < 1:
        parser.error("--test-fraction must lie between 0 and 1")
    if (args.fold or args.folds) and not (args.fold and args.folds and max(args.fold, 2) <= args.folds):
        parser.error("give --folds N, at least 2, together with --fold K, at most N")

    utterances = read_data_dir(args.data, allow_pipes=args.allow_pipes)
    if len({u.speaker for u in utterances}) < 2:
        raise UserError(f"{args.data} has one speaker, who cannot be on both sides. Add speakers, or correct utt2spk.")
    notes = Notes()
    joint = with_joint_speakers(utterances, args.data, notes)
    speakers = len({u.speaker for u in joint})
    if speakers < 2:
        raise UserError(
            f"overlapping audio links all the speakers of {args.data}, so no side could be free of the other. "
            "Leave out whoever is in every recording, such as an interviewer, or trim the overlaps in segments."
        )
    if args.folds:
        chosen = speaker_folds(joint, args.folds, args.seed)[args.fold - 1]
    else:
        _, chosen = hold_out(joint, min(max(round(args.test_fraction * speakers), 1), speakers - 1), args.seed)
    tested, source = {u.id for u in chosen}, Directory.around(utterances, args.data)
    train, test = [u for u in utterances if u.id not in tested], [u for u in utterances if u.id in tested]
    save_directories({args.out / "train": source.subset(train), args.out / "test": source.subset(test)}, [args.data])
    for line in notes.lines():
        print(line)


if __name__ == "__main__":
    run(main)
