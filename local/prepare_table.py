#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from a CSV or TSV file that lists recordings.

  path,speaker,age,gender
  audio/first day.wav,Anna,34,f
  audio/take2.flac,Ben,8.5,m

Gender is optional, and other columns are ignored. Relative paths start from the table's folder or the working
directory. Rows without an age are dropped and counted.
"""

from pathlib import Path

from speaker_age.corpora.prepare import save
from speaker_age.corpora.table import TITLES, open_table, read_table
from speaker_age.data.summary import Notes
from speaker_age.program import Parser, boolean, run


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("table", metavar="TABLE", type=Path, help="the CSV or TSV file")
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    parser.add_argument("--audio-dir", metavar="DIR", type=Path, help="where relative paths start")
    parser.add_argument(
        "--one-speaker-per-file", metavar="true", type=boolean, default=False, help="in place of a speaker column"
    )
    for name in TITLES:
        parser.add_argument(f"--{name}-column", metavar="TITLE", help=f"if the {name} column has an unusual title")
    parser.add_argument("--class-column", metavar="TITLE", help="a column for utt2class; ages are then optional")
    args = parser.parse_args()

    titles = {name: title for name in [*TITLES, "class"] if (title := getattr(args, f"{name}_column"))}
    table, notes = open_table(args.table, titles), Notes()
    utterances = read_table(table, notes, one_speaker_per_file=args.one_speaker_per_file, audio_dir=args.audio_dir)
    print("columns:", ", ".join(f"{name} from {table.title(name)!r}" for name in table.columns))
    save({args.out: utterances}, notes)


if __name__ == "__main__":
    run(main)
