#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Tidy a data directory in place, after saving its files in DATA/.backup.

Sorts the files, rebuilds spk2utt, and drops utterances whose audio, speaker or label is missing or in doubt.
"""

from pathlib import Path

from speaker_age.data.datadir import has_labels, scan_data_dir
from speaker_age.data.ids import prefix_speakers
from speaker_age.files.text import counted
from speaker_age.program import boolean, run
from speaker_age.tools.directory import Directory, report, tool_parser
from speaker_age.tools.repair import faults, fixed_files, rewrite


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the data directory")
    parser.add_argument(
        "--prefix-speakers", metavar="true", type=boolean, default=False, help="begin each id with its speaker"
    )
    args = parser.parse_args()

    data = args.data
    utterances, problems = scan_data_dir(
        data, labelled=has_labels(data), allow_pipes=args.allow_pipes, check_audio=True
    )
    if not utterances:
        problems.raise_any(data, "No utterance would be left, so nothing was changed. Correct these lines.")
    found = Directory.around(utterances, data)
    fixed = found.renamed(prefix_speakers(utterances)) if args.prefix_speakers else found
    backup = rewrite(data, fixed_files(data, found, fixed))

    if problems:
        print(f"removed the lines behind {counted(len(problems), 'problem')}:\n{faults(problems)}")
    print(f"the files as they were are in {backup}" if backup else "nothing to fix")
    if problems and backup:
        print("the line numbers refer to those; to keep an utterance, copy them back and correct them")
    report(data, fixed)


if __name__ == "__main__":
    run(main)
