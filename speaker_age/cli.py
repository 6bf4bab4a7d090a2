"""speaker-age: predict ages for recordings, or lay out the recipes that train models."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import speaker_age
from speaker_age import program
from speaker_age.errors import UserError
from speaker_age.files import conf

if TYPE_CHECKING:
    from speaker_age.model.table import TableWriter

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
    from tqdm import tqdm

    from speaker_age.model import timeline_plot
    from speaker_age.model.model import OPTIONS

    if args.plot:
        timeline_plot.check_plot_file(args.plot)
    thresholds = conf.checked_values({"at_least": " ".join(args.at_least)}, "predict")["at_least"]
    model = speaker_age.load_model(args.model, args.device)
    if model.card.held_out.measure != "mae" and (thresholds or args.plot):
        raise UserError(f"{args.model} predicts classes, and --at-least and --plot need ages. Use another model.")
    options = {name: getattr(args, name) for name in (*OPTIONS, "by_speaker", "turns")}
    options["timeline"] = args.timeline or bool(args.plot)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a file's name can be any bytes
    table, windows = _table_for(args.format, options, thresholds), []
    layout = "{desc}{n:.0f} s of speech in {elapsed}"
    with tqdm(bar_format=layout, delay=1, leave=False, disable=not sys.stderr.isatty()) as bar:
        for prediction in model.stream(args.inputs, on_progress=bar.update, **options):
            if sys.stdout.isatty():
                bar.clear()
            table.write(prediction)
            bar.desc = f"{table.rows} rows done, "
            windows += [prediction] if args.plot else []
    table.finish()
    if args.plot:
        timeline_plot.plot_timeline(windows, args.plot)
    if table.refused:
        print(
            f"speaker-age: {table.refused} of {table.rows} got no answer; the column 'refused' says why",
            file=sys.stderr,
        )
    return 1 if table.refused else 0


def _table_for(form: str, options: dict[str, Any], thresholds: tuple[int, ...]) -> TableWriter:
    from speaker_age.model.parts import are_several
    from speaker_age.model.table import TableWriter

    wanted = {"channel": are_several(options["channel"]) or options["turns"], "speaker": options["turns"]}
    wanted |= dict.fromkeys(("start", "end"), options["timeline"])
    return TableWriter(sys.stdout, form, [name for name in wanted if not wanted[name]], thresholds)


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
    command.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="an audio file, a folder, a data directory, or - for standard input"
    )
    command.add_argument("--model", type=Path, metavar="DIR", help="such as exp/model (default: the general model)")
    command.add_argument("--format", choices=("tsv", "csv", "json", "jsonl"), type=str.lower, default="tsv")
    meaning = "add the probability of each age or more; it is no proof"
    command.add_argument("--at-least", action="append", default=[], metavar='"18 65"', help=meaning)
    meaning = "which channel to use, counted from 0; all, or several, give a row for each"
    command.add_argument("--channel", action="append", metavar="N|all", help=meaning)
    command.add_argument("--turns", type=Path, metavar="FILE", help="an RTTM or a TextGrid: a row for each speaker")
    command.add_argument("--plot", type=Path, metavar="FILE", help="draw the timeline, as .png, .svg or .pdf")
    for flag, value, meaning in (
        ("--track", "N", "which audio track of a video to use, counted from 0"),
        ("--raw-rate", "HZ", "the sample rate of .raw files, or of bare samples on standard input"),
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
        ("--timeline", "a row for each window of speech, with its start and end"),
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
