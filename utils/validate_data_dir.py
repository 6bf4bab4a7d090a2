#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Check a data directory as stage 0 does, and say what it holds.

Lists all problems with their file and line. Looks whether the audio exists, but opens none and changes nothing.
"""

from pathlib import Path

from speaker_age.data.datadir import read_data_dir
from speaker_age.program import boolean, run
from speaker_age.tools.directory import Directory, report, tool_parser
from speaker_age.tools.repair import untidy_files


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the data directory")
    parser.add_argument("--labelled", metavar="false", type=boolean, default=True, help="false: wav.scp is enough")
    args = parser.parse_args()

    utterances = read_data_dir(args.data, labelled=args.labelled, allow_pipes=args.allow_pipes)
    directory = Directory.around(utterances, args.data)
    untidy = ", ".join(untidy_files(args.data, directory.files()))
    report(args.data, directory, [f"{untidy} untidy or missing; run utils/fix_data_dir.py"] if untidy else [])


if __name__ == "__main__":
    run(main)
