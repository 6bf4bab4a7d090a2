#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Join data directories, with their labels. The output comes first, as in Kaldi's combine_data.sh.

A speaker id that two of them use is refused, since only you know whether it is one person or two.
"""

from pathlib import Path

from speaker_age.data.extras import is_label
from speaker_age.data.keyed import read_keyed
from speaker_age.errors import UserError
from speaker_age.files.text import Problems
from speaker_age.program import run
from speaker_age.tools.combine import combine, refuse_lookalikes
from speaker_age.tools.directory import Directory, save_directories, tool_parser


def refuse_to_lose(out: Path, combined: Directory) -> None:
    """An input named first by mistake must not be replaced. An earlier output holds nothing that the inputs lack."""
    audio = read_keyed(out / "wav.scp", str, Problems()).values.values()
    if set(audio) - {u.audio for u in combined.utterances}:
        raise UserError(f"{out} lists audio that the inputs lack. The output comes first: name a new folder there.")


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    parser.add_argument("data", metavar="DATA", type=Path, nargs="+", help="the data directories to join")
    parser.add_argument(
        "--shared-speakers",
        choices=["refuse", "merge", "rename"],
        default="refuse",
        help="merge: one id is one person; rename: put each folder's name before its ids",
    )
    parser.add_argument(
        "--similar-speakers",
        choices=["refuse", "distinct"],
        default="refuse",
        help="distinct: ids such as S01 and S1 are different people",
    )
    args = parser.parse_args()

    if len(set(args.data)) < len(args.data):
        raise UserError("a data directory is named twice. Name each once.")
    if not args.data[-1].exists() and args.out.exists():
        raise UserError(f"{args.data[-1]} does not exist. If it is the output, put it first.")
    sources = {folder: Directory.read(folder, args.allow_pipes) for folder in args.data}
    if args.similar_speakers == "refuse" and args.shared_speakers != "rename":
        refuse_lookalikes(sources)
    combined = combine(sources, args.shared_speakers, args.allow_pipes)
    refuse_to_lose(args.out, combined)
    save_directories({args.out: combined}, args.data)
    names = {name for source in sources.values() for name in source.extras if not is_label(name)}
    if left_out := sorted(names - set(combined.extras)):
        print(f"  left out, because only some inputs have them: {', '.join(left_out)}")


if __name__ == "__main__":
    run(main)
