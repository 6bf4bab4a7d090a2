"""speaker-age: predict ages for recordings, or lay out the recipes that train models."""

import csv
import json
import shutil
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import speaker_age
from speaker_age import program
from speaker_age.errors import UserError
from speaker_age.files.formulas import as_text

RECIPE = ("run.sh", "path.sh", "README.md", "CHANGELOG.md", "conf", "docs", "egs", "local", "steps", "utils")

PREDICT_HELP = """Print an age, its 90% interval and more for each utterance; docs/prediction.md explains the columns.

The exit status is 1 if any input got no answer. An estimate holds for speakers and recordings like the
model's training data, and is no proof of anyone's age."""


def init(args: Namespace) -> None:
    if args.folder.exists() and (args.folder.is_file() or any(args.folder.iterdir())):
        raise UserError(f"{args.folder} exists and is not empty. Name a new folder.")
    package = Path(speaker_age.__file__).parent
    source = package / "recipe" if (package / "recipe").exists() else package.parent  # a wheel, or a checkout
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in RECIPE:
        if (source / name).is_dir():
            ignored = shutil.ignore_patterns("__pycache__", "exp", "exp_*", "data")
            shutil.copytree(source / name, args.folder / name, ignore=ignored)
        else:
            shutil.copy(source / name, args.folder / name)
    for path in args.folder.rglob("*"):
        if path.is_file() and path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)  # not every installer keeps the mode
    (args.folder / ".python").write_text(sys.executable, encoding="utf-8")
    print(f"The recipes are in {args.folder}. Go there and start with ./run.sh")


def save_model(args: Namespace) -> None:
    from speaker_age.model.general import save_general

    save_general(args.folder)
    print(f"Copy {args.folder} anywhere, and use it with: speaker-age predict --model DIR recording.wav")


def predict(args: Namespace) -> int:
    from speaker_age.model.model import OPTIONS

    model = speaker_age.load_model(args.model, args.device)
    options = {name: getattr(args, name) for name in OPTIONS}
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a file's name can be any bytes
    writer = csv.writer(sys.stdout, delimiter="," if args.format == "csv" else "\t", lineterminator="\n")
    rows: list[dict[str, Any]] = []
    for prediction in model.stream(args.inputs, by_speaker=args.by_speaker, **options):
        rows.append({name: _rounded(value) for name, value in asdict(prediction).items()})
        if args.format != "json":
            if len(rows) == 1:
                writer.writerow(rows[0])
            writer.writerow(map(_cell, rows[-1].values()))
    if args.format == "json":
        print(json.dumps(rows, indent=1))
    if refused := sum(row["refused"] is not None for row in rows):
        print(f"speaker-age: {refused} of {len(rows)} got no answer; the column 'refused' says why", file=sys.stderr)
    return 1 if refused else 0


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: round(share, 4) for name, share in value.items()}
    return round(value, 2) if isinstance(value, float) else value


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}:{share}" for name, share in value.items())
    return "" if value is None else str(value).lower() if isinstance(value, bool) else as_text(str(value))


def _dispatch() -> int | None:
    parser = program.Parser(__doc__, "speaker-age")
    parser.add_argument("--version", action="version", version=speaker_age.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("init", help="lay out a working copy of the recipes")
    command.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    command.set_defaults(function=init)

    command = commands.add_parser(
        "predict", help="ages for files, folders or data directories", description=PREDICT_HELP
    )
    command.add_argument("inputs", nargs="+", metavar="INPUT", help="an audio file, a folder, or a data directory")
    command.add_argument("--model", type=Path, metavar="DIR", help="such as exp/model (default: the general model)")
    command.add_argument("--format", choices=("tsv", "csv", "json"), type=str.lower, default="tsv")
    for flag, value, meaning in (
        ("--channel", "N", "which channel to use, counted from 0"),
        ("--track", "N", "which audio track of a video to use, counted from 0"),
        ("--raw-rate", "HZ", "the sample rate of .raw files"),
        ("--raw-encoding", "NAME", "their samples: s16le, s16be, s24le, s32le, f32le, u8, ulaw or alaw"),
        ("--raw-channels", "N", "their number of channels"),
        ("--background-gap", "DB", "sound this far under the main voice is background; 0 keeps all"),
        ("--sounds", '"speech held"', "the kinds of sound to answer for: speech, held, tone, noise, click"),
        ("--age-bands", '"13 18 65"', "the first age of each age_group after the youngest"),
    ):
        command.add_argument(flag, metavar=value, help=meaning)
    command.add_argument("--device", default="cpu", help="cuda runs a pretrained encoder on the GPU")
    for flag, meaning in (
        ("--by-speaker", "one answer for each speaker of utt2spk, or for each folder of files"),
        ("--allow-narrowband", "answer for audio of much less bandwidth than the training data"),
        ("--allow-pipes", "let wav.scp run commands"),
    ):
        command.add_argument(flag, type=program.boolean, default=False, metavar="true|false", help=meaning)
    command.set_defaults(function=predict)

    command = commands.add_parser("save-model", help="write the general model for a machine without a network")
    command.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    command.set_defaults(function=save_model)

    args = parser.parse_args()
    return args.function(args)


def main() -> None:
    program.run(_dispatch)
