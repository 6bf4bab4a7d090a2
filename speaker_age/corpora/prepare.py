"""What all preparers share: finding their way in a corpus, and saving what they found."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from speaker_age.data.backups import editable_folders
from speaker_age.data.datadir import Utterance, write_data_dir
from speaker_age.data.extras import Tables, extras_of, write_tables
from speaker_age.data.fields import parse_age
from speaker_age.data.keyed import is_command
from speaker_age.data.sheets import read_sheets
from speaker_age.data.splits import cap_speakers
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.summary import Notes, describe
from speaker_age.errors import UserError
from speaker_age.files.text import Problems, shown
from speaker_age.program import Parser, positive

LEVELS_ABOVE_ROOT = 2  # archives unpack into a folder or two of their own
YOUNGEST_PROMPTED = 4  # nobody younger reads out a sentence or counts to twenty for a website


def entries(folder: Path) -> list[Path]:
    """A folder's files and folders in a fixed order, without hidden ones such as macOS's `._` copies."""
    if not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
        return []
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if os.access(path, os.X_OK) and path.is_dir()]


def folders_within(
    folder: Path, levels: int = LEVELS_ABOVE_ROOT, stop_at: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """`folder` and those up to `levels` below it, the nearest first, but none inside one that passes `stop_at`."""
    level = [folder.resolve()]
    for _ in range(levels):
        yield from level
        level = [path for parent in level if not stop_at(parent) for path in subfolders(parent)]
    yield from level


def child(folder: Path, relative: str) -> Path:
    """`folder / relative`, in whatever letter case this copy of the corpus has."""
    for name in relative.split("/"):
        exact = folder / name
        folder = (
            exact if exact.exists() else next((p for p in entries(folder) if p.name.lower() == name.lower()), exact)
        )
    return folder


def wrong_folder(folder: Path, fault: str, layout: str) -> UserError:
    fault = fault if folder.exists() else "does not exist"
    return UserError(f"{folder} {fault}. Name the folder that is laid out like this:\n{layout}")


def find_root(folder: Path, marks: Sequence[str], layout: str) -> Path:
    """The folder that holds all of `marks`: `folder` itself, or the only one a little below it."""
    level = [folder.resolve()]
    for _ in range(LEVELS_ABOVE_ROOT + 1):
        roots = [root for root in level if all(child(root, mark).exists() for mark in marks)]
        if len(roots) > 1:
            raise UserError(f"{folder} holds several corpora. Name one, such as {roots[0]} or {roots[1]}.")
        if roots:
            return roots[0]
        level = [path for parent in level for path in subfolders(parent)]
    missing = [mark for mark in marks if not child(folder, mark).exists()]
    raise wrong_folder(folder, f"has no {' or '.join(missing)}", layout)


def table_rows(
    path: Path, columns: Sequence[str], optional: Sequence[str] = (), quoted: bool = True
) -> Iterator[tuple[str, dict[str, str]]]:
    """The place (file:line) and these cells of each row of a corpus's table. Broken rows are raised after the last."""
    names = {name: [name] for name in (*columns, *optional)}
    problems = Problems()
    yield from Spreadsheet(read_sheets(path)[0], names, columns, "Use the corpus's own table.", quoted).rows(problems)
    problems.raise_any(path, "Correct these rows, or unpack the corpus again.")


def stated_age(text: str) -> float | None:
    """The age that a volunteer gave, unless it is missing or impossible."""
    try:
        age = parse_age(text)
    except ValueError:
        return None
    return age if age >= YOUNGEST_PROMPTED else None


def whole_file(
    key: str, path: Path | str, speaker: str, age: float | None, gender: str | None, label: str | None = None
) -> Utterance:
    """An utterance that is all of one audio file."""
    if is_command(str(path)):
        raise UserError(f"{shown(str(path))} ends in '|', which wav.scp would take for a command. Rename the file.")
    return Utterance(key, key, str(path), speaker, age=age, gender=gender, label=label)


def save(parts: Mapping[Path, Sequence[Utterance]], notes: Notes, labels: Tables | None = None) -> None:
    """Write each data directory whole, and say what is in it and what is not."""
    for folder, utterances in parts.items():
        if not utterances:
            reasons = "".join(f"\n  {line}" for line in notes.lines())
            raise UserError(f"found no usable utterance for {folder}. Check the input against --help.{reasons}")
    with editable_folders(parts) as partials:
        for folder, utterances in parts.items():
            write_data_dir(utterances, partials[folder])
            write_tables(extras_of(labels or {}, utterances), partials[folder])
    for folder, utterances in parts.items():
        print(f"{folder}: {describe(utterances)}")
    print("\n".join(notes.lines()) or "nothing dropped")


def sampling_parser(description: str | None, layout: str) -> Parser:
    """The arguments of a preparer that ends in `save_sample`."""
    parser = Parser(f"{description}\nCORPUS holds:\n{layout}")
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="the unpacked corpus")
    parser.add_argument("out", metavar="OUT", type=Path, help="the data directory to write")
    parser.add_argument("--per-speaker", metavar="N", type=positive, help="keep at most N clips of each speaker")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the random choice (default: %(default)s)")
    return parser


def save_sample(utterances: Sequence[Utterance], args: Namespace, notes: Notes) -> None:
    """Write one data directory, with no more of each speaker than --per-speaker allows."""
    save({args.out: cap_speakers(utterances, args.per_speaker, args.seed) if args.per_speaker else utterances}, notes)
