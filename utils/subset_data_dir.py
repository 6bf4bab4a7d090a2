#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Copy part of a data directory, with its labels. Options narrow the choice in the order listed below."""

from collections.abc import Collection
from pathlib import Path

from speaker_age.data.splits import cap_speakers, hold_out
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, numbered_lines, shown
from speaker_age.program import positive, run
from speaker_age.tools.directory import Directory, save_directories, tool_parser


def listed(path: Path, known: Collection[str]) -> set[str]:
    """The first word of each line, so that a file such as spk2gender serves as a list."""
    ids = {line.split()[0]: number for number, line in numbered_lines(path)}
    problems = Problems()
    for key, number in ids.items():
        if key not in known:
            problems.add("unknown", f"{path}:{number}: {shown(key)} is not in the data directory.")
    problems.raise_any(path, "Correct or delete these lines.")
    return set(ids)


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the data directory")
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    parser.add_argument("--utt-list", metavar="FILE", type=Path, help="only these utterances, one a line")
    parser.add_argument("--spk-list", metavar="FILE", type=Path, help="only these speakers, one a line")
    parser.add_argument("--gender", choices=["f", "m"], help="only this gender")
    parser.add_argument("--min-age", metavar="YEARS", type=float, help="only this age and above")
    parser.add_argument("--max-age", metavar="YEARS", type=float, help="only this age and below")
    parser.add_argument("--num-speakers", metavar="N", type=positive, help="N speakers, balanced in age and gender")
    parser.add_argument("--per-speaker", metavar="N", type=positive, help="at most N utterances of each speaker")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the random choices (default: 0)")
    args = parser.parse_args()

    source = Directory.read(args.data, args.allow_pipes)
    kept = source.utterances
    if args.utt_list:
        ids = listed(args.utt_list, {u.id for u in source.utterances})
        kept = [u for u in kept if u.id in ids]
    if args.spk_list:
        speakers = listed(args.spk_list, {u.speaker for u in source.utterances})
        kept = [u for u in kept if u.speaker in speakers]
    if args.gender:
        kept = [u for u in kept if u.gender == args.gender]
    if args.min_age is not None:
        kept = [u for u in kept if u.age is not None and u.age >= args.min_age]
    if args.max_age is not None:
        kept = [u for u in kept if u.age is not None and u.age <= args.max_age]
    if not kept:
        raise UserError(f"no utterance of {args.data} meets these conditions. Loosen them.")
    if args.num_speakers:
        _, kept = hold_out(kept, args.num_speakers, args.seed)
    if args.per_speaker:
        kept = cap_speakers(kept, args.per_speaker, args.seed)
    save_directories({args.out: source.subset(kept)}, [args.data])


if __name__ == "__main__":
    run(main)
