#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory from a workbook or a text table that lists recordings, turns or speakers.

  path,speaker,age,gender,start,end
  audio/first day.wav,Anna,34,f,0:12,0:19.5
  audio/first day.wav,Ben,8.5,m,0:20,0:26

Gender, times and a channel are optional. Relative paths start from the table's folder or the working directory.
Dates of birth and of recording can replace the age. Without a path, each speaker needs a folder, a file-name prefix or
turns in RTTM or TextGrid files. Other columns become utt2* files.
Rows without an age are dropped and counted. docs/data.md has the details.
"""

from argparse import Namespace
from pathlib import Path

from speaker_age.corpora.prepare import save
from speaker_age.corpora.table import TableOptions, read_table
from speaker_age.corpora.table_sheets import open_table
from speaker_age.data.columns import DETAILS, TITLES
from speaker_age.data.dates import ORDERS
from speaker_age.data.kept_columns import keep_columns
from speaker_age.data.speakers import MAX_AGE_SPREAD
from speaker_age.data.summary import Notes
from speaker_age.data.time_columns import TIMES
from speaker_age.files.text import shown
from speaker_age.program import Parser, boolean, run

COLUMNS = [*TITLES, *DETAILS, *TIMES, "channel"]


def arguments() -> Namespace:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("table", metavar="TABLE", type=Path, help="a workbook (.xlsx, .xls, .ods), or text such as CSV")
    add("out", metavar="OUT", type=Path, help="the data directory to write")
    add("--audio-dir", metavar="DIR", type=Path, help="where relative paths start, and audio is searched for")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, if several could be the table")
    add("--speakers", metavar="TABLE", type=Path, help="a second table, with a row for each speaker")
    add("--turns", metavar="PATH", action="append", help="an RTTM or TextGrid file, a folder of them, or none")
    add("--files", metavar="PATTERN", help="of the audio that is searched for, only such as '*_mic1.flac'")
    add("--speakers-by", choices=["folder", "prefix"], help="what tells whose a file is, if the two disagree")
    add("--missing-audio", choices=["refuse", "drop"], default="refuse", help="for a row whose file is missing")
    add("--date-order", choices=ORDERS, help="of day, month and year, if the dates do not show it")
    add("--recorded", metavar="DATE", help="the date or year of recording, for rows that give none")
    add("--one-speaker-per-file", metavar="true", type=boolean, default=False, help="in place of a speaker column")
    for name in COLUMNS:
        add(f"--{name}-column", metavar="TITLE", help=f"if the {name} column has an unusual title")
    add("--class-column", metavar="TITLE", help="a column for utt2class; ages are then optional")
    add("--ignore-column", metavar="TITLE", action="append", default=[], help="do not read it; may be repeated")
    add("--keep-column", metavar="TITLE", action="append", default=[], help="keep it even if it is personal")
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
        date_order=args.date_order,
        recorded=args.recorded,
        files=args.files,
        speakers_by=args.speakers_by,
        turns=args.turns and [Path(path) for path in args.turns if path != "none"],
        drop_missing=args.missing_audio == "drop",
    )
    table, notes = (
        open_table(args.table, titles, args.ignore_column, args.audio_dir, args.sheet, args.speakers),
        Notes(),
    )
    keep_columns(table, args.keep_column)
    utterances, labels = read_table(table, notes, options)
    print("columns:", ", ".join(f"{name} from {table.title(name)!r}" for name in table.columns))
    if kept := [name for name in table.kept if labels.get(name, True)]:
        print("further labels:", ", ".join(kept))
    if personal := [title for index, title in table.unused().items() if title and index not in table.kept.values()]:
        print("not kept, as they may identify a person (see --keep-column):", shown(", ".join(map(repr, personal))))
    save({args.out: utterances}, notes, labels)


if __name__ == "__main__":
    run(main)
