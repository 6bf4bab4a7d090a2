"""From run.sh's command line and what a folder remembers, to the experiment that is meant. Nothing is written."""

import json
import os
import re
from argparse import SUPPRESS, Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from speaker_age.audio.stamps import STAMPS_FILE, audio_stamps
from speaker_age.data.datadir import read_labels
from speaker_age.data.keyed import read_table
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.program import Parser
from speaker_age.settings import Settings
from speaker_age.workflow.experiment import (
    DEGRADED,
    SETTINGS_FILE,
    WHOLE_STATS,
    Experiment,
    Remembered,
    read_remembered,
)
from speaker_age.workflow.given_models import settings_from
from speaker_age.workflow.step_options import read_settings
from speaker_age.workflow.sweep import parse_sweep

LAST_MAIN_STAGE, LAST_STAGE = 8, 13
DEMO_CORPUS = "demo_corpus"
# Files that an experiment replaces without a look. In a folder that is not one yet, they are somebody else's.
LOOSE_FILES = ("results.json", "RESULTS.md", "report.html", SETTINGS_FILE)
# A further test set has a folder among the files of scores/SYSTEM/, and beside the sets that the recipe adds.
RESERVED_NAMES = re.compile(
    rf"{WHOLE_STATS}|{DEGRADED}|log|jobs|skipped|classes|same_audio|training_speakers|utt2.*|.*\.(json|npz|scp|ark)"
)


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--train", type=Path, metavar="DIR", help="a data directory: wav.scp, utt2spk, utt2age")
    parser.add_argument("--test", type=Path, metavar="DIR", action="append", default=[], help="may be repeated")
    parser.add_argument("--exp", type=Path, metavar="DIR", help="where everything goes (default: exp)")
    parser.add_argument("--conf", type=Path, metavar="DIR", action="append", default=[], help="laid over conf/")
    parser.add_argument("--stage", type=int, default=0, metavar="N", help="the first stage to run")
    parser.add_argument("--stop-stage", type=int, metavar="N", help=f"the last one (default: {LAST_MAIN_STAGE})")
    given = parser.add_mutually_exclusive_group()
    given.add_argument("--ubm", type=Path, metavar="DIR", help="use the UBM of steps/train_ubm.py or of a model")
    given.add_argument(
        "--extractor",
        type=Path,
        metavar="DIR",
        help="use the UBM and T-matrix of steps/train_extractor.py or of a model",
    )
    parser.add_argument("--recipe-conf", type=Path, help=SUPPRESS)  # an egs/ recipe's layer, under --conf
    parser.add_argument("--parent", type=Path, help=SUPPRESS)  # makes this a sub-experiment


def requested_experiment(args: Namespace, values: conf.Values) -> Experiment:
    folder = args.exp or _default_folder(args)
    run = {name: value for name, value in values.items() if conf.options()[name].group == "run"}
    if args.parent:
        return _sub_experiment(folder, args, values)
    before = read_remembered(folder)
    if before is None and (taken := [name for name in LOOSE_FILES if (folder / name).exists()]):
        raise UserError(f"{folder / taken[0]} was not written by this recipe. Move it, or choose another --exp.")
    # A first call that failed in stage 0, over a mistyped path say, binds nobody.
    kept = before if before and (folder / "data/train").exists() else Remembered()
    is_new, folds = not kept.sources, bool(values.get("folds") or values.get("corpus_folds"))
    kept = _with_data(_with_models(kept, folder, args), folder, args, folds)
    named = [str(path.resolve()) for path in (args.train, *args.test) if path] or list(kept.sources.values())
    piped = set(kept.piped) - set(named) if "allow_pipes" in run else set(kept.piped)
    kept = replace(
        kept,
        piped=sorted(piped | set(named) if run.get("allow_pipes") else piped),
        recipe_conf=str(args.recipe_conf.resolve()) if args.recipe_conf else kept.recipe_conf,
        confs=[str(path.resolve()) for path in args.conf] or kept.confs,
    )

    configured = conf.read_folders([Path(path) for path in (kept.recipe_conf, *kept.confs) if path])
    if is_new:
        values = _first_of_sweep(configured | values) | values
    as_stored = json.loads(json.dumps(configured))
    # An earlier command line holds until conf/ is edited on the same point: the later word wins.
    overrides = {name: pair for name, pair in kept.overrides.items() if pair[1] == as_stored.get(name)}
    overrides |= {name: [value, as_stored.get(name)] for name, value in values.items() if name not in run}
    chosen = {name: pair[0] for name, pair in overrides.items()}
    if given := kept.extractor or kept.ubm:
        configured |= settings_from(Path(given), chosen, with_matrix=bool(kept.extractor))
    run["allow_pipes"] = bool(set(kept.piped) & set(kept.sources.values()))
    settings = conf.with_values(Settings(), configured | chosen | run)
    return Experiment(folder, settings, replace(kept, overrides=overrides)).with_implied_settings()


def _first_of_sweep(values: conf.Values) -> conf.Values:
    """A new experiment takes a value of its sweep, so that no time goes into a default that nobody asked for."""
    sweep = parse_sweep(values.get("sweep", ""))
    return {sweep.name: sweep.values[0]} if sweep and values.get(sweep.name) not in sweep.values else {}


def _default_folder(args: Namespace) -> Path:
    in_use = Path("exp/data/train").exists() and read_remembered(Path("exp"))
    return Path("exp" if args.train or in_use else "exp_demo")


def _with_models(kept: Remembered, folder: Path, args: Namespace) -> Remembered:
    named = {name: str(path.resolve()) for name in ("extractor", "ubm") if (path := getattr(args, name))}
    if kept.sources and any(getattr(kept, name) != path for name, path in named.items()):
        origin = kept.extractor or kept.ubm or "its own UBM"
        raise UserError(f"{folder} was trained over {origin}. For another --extractor or --ubm, add --exp NEW_DIR.")
    return replace(kept, extractor=named.get("extractor", kept.extractor), ubm=named.get("ubm", kept.ubm))


def _with_data(kept: Remembered, folder: Path, args: Namespace, folds: bool) -> Remembered:
    """--train with --test or --folds names all the data; --test alone adds to what is remembered."""
    train = str(args.train.resolve()) if args.train else kept.sources.get("train")
    if train is None:
        if args.test or args.extractor or args.ubm or args.recipe_conf or args.stage:
            raise UserError(f"{folder} holds no experiment. Check --exp, or start at stage 0, with --train DIR.")
        corpus = folder.resolve() / DEMO_CORPUS
        return Remembered({name: str(corpus / name) for name in ("train", "test")}, demo=True)
    if (
        kept.sources
        and train != kept.sources["train"]
        and not _has_moved("train", kept.sources["train"], train, folder)
    ):
        raise UserError(f"{folder} was trained on {kept.sources['train']}. For other data, add --exp NEW_DIR.")

    tests = [str(path.resolve()) for path in args.test]
    # Past stage 0, the outputs of an earlier test set would pass for those of a mistyped one.
    if mistyped := [path for path in args.test if not (path / "wav.scp").exists() and kept.sources]:
        raise UserError(f"--test {mistyped[0]} is not a data directory: it has no wav.scp. Check the path.")
    replaced, sources = bool(args.train and (tests or folds)), {"train": train}
    for name, source in kept.sources.items():
        if name != "train" and not Path(source).exists():
            source = next((test for test in tests if _has_moved(name, source, test, folder)), source)
        if name != "train" and (source in tests or (not replaced and (folder / "data" / name).exists())):
            sources[name] = source
    for source in dict.fromkeys(tests):
        if source not in list(sources.values())[1:]:
            sources[_set_name(Path(source), sources)] = source
    for source in sources.values():
        if folder.resolve().is_relative_to(source) or Path(source).is_relative_to(folder.resolve() / "data"):
            raise UserError(f"--exp {folder} would write into the data directory {source}. Choose another --exp.")
    if "test" not in sources and len(sources) > 1:  # the first test set is always called so
        sources = dict(zip(["train", "test", *list(sources)[2:]], sources.values(), strict=True))
    return replace(kept, sources=sources)


def _has_moved(name: str, before: str, now: str, folder: Path) -> bool:
    """Whether `now` has the utterances and labels of the experiment's set `name`, and is not other audio for them."""
    with suppress(UserError):
        old, new = read_labels(folder / "data" / name), read_labels(Path(now))
        if [replace(u, audio="") for u in old] == [replace(u, audio="") for u in new]:
            return not Path(before).exists() or audio_stamps(new) == read_table(folder / "data" / name / STAMPS_FILE)
    return False


def _set_name(source: Path, taken: dict[str, str]) -> str:
    """`test` for the first test set; after that the folder's name, with its parent's if that is in use."""
    candidates = ["test", source.name, f"{source.parent.name}_{source.name}"]
    candidates += [f"test_{number}" for number in range(2, len(taken) + 4)]
    plain = (re.sub(r"^[.-]|[^\w.-]", "_", name) for name in candidates)
    return next(name for name in plain if name not in taken and not RESERVED_NAMES.fullmatch(name))


def _sub_experiment(folder: Path, args: Namespace, values: conf.Values) -> Experiment:
    """It has its parent's settings and data, except where the command line says otherwise, and remembers nothing."""
    parent = Experiment.at(args.parent, read_settings(args.parent / SETTINGS_FILE))
    sources = {name: str((parent.folder / "data" / name).resolve()) for name in parent.sets}
    if args.train:
        sources = {"train": str(args.train.resolve()), "test": str(args.test[0].resolve())}
    link = os.path.relpath(args.parent.resolve(), folder.resolve())
    given = parent.remembered
    kept = Remembered(sources, list(sources.values()), extractor=given.extractor, ubm=given.ubm, parent=link)
    kept = replace(kept, is_fold=bool(args.train))
    not_inherited: conf.Values = {"folds": 0, "corpus_folds": False, "sweep": "", "export": None}
    if parent.needs_adapters:  # it tunes its own, or none
        not_inherited["encoder_adapters"] = ""
    settings = conf.with_values(parent.settings, not_inherited | values)
    return Experiment(folder, settings, kept).with_implied_settings()
