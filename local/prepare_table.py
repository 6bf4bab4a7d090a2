#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from a CSV or TSV file that lists recordings, or turns within them.

  path,speaker,age,gender,start,end
  audio/first day.wav,Anna,34,f,0:12,0:19.5
  audio/first day.wav,Ben,8.5,m,0:20,0:26

Gender, times and a channel are optional. Relative paths start from the table's folder or the working directory.
Rows without an age are dropped and counted. docs/data.md has the details.
"""

from argparse import Namespace
from pathlib import Path

from speaker_age.corpora.prepare import save
from speaker_age.corpora.table import TableOptions, open_table, read_table
from speaker_age.data.columns import TITLES
from speaker_age.data.speakers import MAX_AGE_SPREAD
from speaker_age.data.summary import Notes
from speaker_age.data.time_columns import TIMES
from speaker_age.files.text import shown
from speaker_age.program import Parser, boolean, run

COLUMNS = [*TITLES, *TIMES, "channel"]


def arguments() -> Namespace:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("table", metavar="TABLE", type=Path, help="the CSV or TSV file")
    add("out", metavar="OUT", type=Path, help="the data directory to write")
    add("--audio-dir", metavar="DIR", type=Path, help="where relative paths start")
    add("--one-speaker-per-file", metavar="true", type=boolean, default=False, help="in place of a speaker column")
    for name in COLUMNS:
        add(f"--{name}-column", metavar="TITLE", help=f"if the {name} column has an unusual title")
    add("--class-column", metavar="TITLE", help="a column for utt2class; ages are then optional")
    add("--ignore-column", metavar="TITLE", action="append", default=[], help="do not read it; may be repeated")
    add("--first-channel", type=int, choices=[0, 1], help="the number that the table gives to the left channel")
    add(
        "--max-age-spread",
        metavar="YEARS",
        type=float,
        default=MAX_AGE_SPREAD,
        help="how far one speaker's ages may lie apart (default: %(default)g)",
    )
    add(
        "--similar-speakers",
        choices=["refuse", "distinct"],
        default="refuse",
        help="distinct: ids such as S01 and S1 are different people",
    )
    args = parser.parse_args()
    if not args.max_age_spread >= 0:
        parser.error("--max-age-spread must be 0 or more")
    return args


def main() -> None:
    args = arguments()
    titles = {name: title for name in [*COLUMNS, "class"] if (title := getattr(args, f"{name}_column"))}
    options = TableOptions(
        audio_dir=args.audio_dir,
        one_speaker_per_file=args.one_speaker_per_file,
        max_age_spread=args.max_age_spread,
        similar_are_distinct=args.similar_speakers == "distinct",
        first_channel=args.first_channel,
        duration_cuts="duration" in titles,
    )
    table, notes = open_table(args.table, titles, args.ignore_column, args.audio_dir), Notes()
    utterances = read_table(table, notes, options)
    print("columns:", ", ".join(f"{name} from {table.title(name)!r}" for name in table.columns))
    if unread := [title for index, title in enumerate(table.header) if title and index not in table.columns.values()]:
        print("columns not read:", shown(", ".join(map(repr, unread))))
    save({args.out: utterances}, notes)


if __name__ == "__main__":
    run(main)
