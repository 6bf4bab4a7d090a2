"""From run.sh's command line and what a folder remembers, to the experiment that is meant. Nothing is written."""

import json
import os
import re
from argparse import SUPPRESS, Namespace
from dataclasses import replace
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.model.folder import ENCODER_FOLDER, read_card
from speaker_age.pipeline.arguments import read_settings
from speaker_age.pipeline.experiment import SETTINGS_FILE, WHOLE_STATS, Experiment, Memory, read_memory
from speaker_age.program import Parser
from speaker_age.settings import Settings

LAST_MAIN_STAGE, LAST_STAGE = 8, 13
DEMO_CORPUS = "demo_corpus"
# Files that an experiment replaces without a look. In a folder that is not one yet, they are somebody else's.
LOOSE_FILES = ("results.json", "RESULTS.md", "report.html", SETTINGS_FILE)
FRONT_END_GROUPS = ("features", "normalisation", "ubm", "alignment", "extractor")
SYSTEM_GROUPS = ("fusion", "encoder", "supervector", "voice")


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--train", type=Path, metavar="DIR", help="a data directory: wav.scp, utt2spk, utt2age")
    parser.add_argument("--test", type=Path, metavar="DIR", action="append", default=[], help="may be repeated")
    parser.add_argument("--exp", type=Path, metavar="DIR", help="where everything goes (default: exp)")
    parser.add_argument("--conf", type=Path, metavar="DIR", action="append", default=[], help="laid over conf/")
    parser.add_argument("--stage", type=int, default=0, metavar="N", help="the first stage to run")
    parser.add_argument("--stop-stage", type=int, metavar="N", help=f"the last one (default: {LAST_MAIN_STAGE})")
    parser.add_argument("--extractor", type=Path, metavar="MODEL", help="retrain only this model's back end")
    parser.add_argument("--recipe-conf", type=Path, help=SUPPRESS)  # an egs/ recipe's layer, under --conf
    parser.add_argument("--parent", type=Path, help=SUPPRESS)  # makes this a sub-experiment


def requested_experiment(args: Namespace, values: conf.Values) -> Experiment:
    folder = args.exp or _default_folder(args)
    run = {name: value for name, value in values.items() if conf.options()[name].group == "run"}
    if args.parent:
        return _sub_experiment(folder, args, values)
    before = read_memory(folder)
    if before is None and (taken := [name for name in LOOSE_FILES if (folder / name).exists()]):
        raise UserError(f"{folder / taken[0]} was not written by this recipe. Move it, or choose another --exp.")
    # A first call that failed in stage 0, over a mistyped path say, binds nobody.
    trained = before is not None and (folder / "data/train").exists()
    memory = _with_data(before if before and trained else Memory(), folder, args, bool(values.get("folds")))
    named = [str(path.resolve()) for path in (args.train, *args.test) if path] or list(memory.sources.values())
    piped = set(memory.piped) - set(named) if "allow_pipes" in run else set(memory.piped)
    memory = replace(
        memory,
        piped=sorted(piped | set(named) if run.get("allow_pipes") else piped),
        recipe_conf=str(args.recipe_conf.resolve()) if args.recipe_conf else memory.recipe_conf,
        confs=[str(path.resolve()) for path in args.conf] or memory.confs,
    )

    configured = conf.read_folders([Path(path) for path in (memory.recipe_conf, *memory.confs) if path])
    as_stored = json.loads(json.dumps(configured))
    # An earlier command line holds until conf/ is edited on the same point: the later word wins.
    overrides = {name: pair for name, pair in memory.overrides.items() if pair[1] == as_stored.get(name)}
    overrides |= {name: [value, as_stored.get(name)] for name, value in values.items() if name not in run}
    chosen = {name: pair[0] for name, pair in overrides.items()}
    if memory.extractor:
        configured |= _extractor_values(Path(memory.extractor), chosen)
    run["allow_pipes"] = bool(set(memory.piped) & set(memory.sources.values()))
    settings = conf.with_values(Settings(), configured | chosen | run)
    return Experiment(folder, settings, replace(memory, overrides=overrides))


def _default_folder(args: Namespace) -> Path:
    return Path("exp" if args.train or (Path("exp/data/train").exists() and read_memory(Path("exp"))) else "exp_demo")


def _with_data(memory: Memory, folder: Path, args: Namespace, folds: bool) -> Memory:
    """--train with --test or --folds names all the data; --test alone adds to what is remembered."""
    train = str(args.train.resolve()) if args.train else memory.sources.get("train")
    extractor = str(args.extractor.resolve()) if args.extractor else memory.extractor
    if memory.sources and (train, extractor) != (memory.sources["train"], memory.extractor):
        origin = memory.sources["train"] + (f" over {memory.extractor}" if memory.extractor else "")
        raise UserError(f"{folder} was trained on {origin}. For other data or another --extractor, add --exp NEW_DIR.")
    if train is None:
        if args.test or args.extractor or args.recipe_conf or args.stage:
            raise UserError(f"{folder} holds no experiment. Check --exp, or start at stage 0, with --train DIR.")
        corpus = folder.resolve() / DEMO_CORPUS
        return Memory({name: str(corpus / name) for name in ("train", "test")}, demo=True)

    tests = [str(path.resolve()) for path in args.test]
    # Past stage 0, the outputs of an earlier test set would pass for those of a mistyped one.
    if mistyped := [path for path in args.test if not (path / "wav.scp").exists() and memory.sources]:
        raise UserError(f"--test {mistyped[0]} is not a data directory: it has no wav.scp. Check the path.")
    replaced = bool(args.train and (tests or folds))
    sources = {"train": train} | {
        name: source
        for name, source in memory.sources.items()
        if name != "train" and (source in tests or (not replaced and (folder / "data" / name).exists()))
    }
    for source in dict.fromkeys(tests):
        if source not in list(sources.values())[1:]:
            sources[_set_name(Path(source), sources)] = source
    for source in sources.values():
        if folder.resolve().is_relative_to(source) or Path(source).is_relative_to(folder.resolve() / "data"):
            raise UserError(f"--exp {folder} would write into the data directory {source}. Choose another --exp.")
    return replace(memory, sources=sources, extractor=extractor)


def _set_name(source: Path, taken: dict[str, str]) -> str:
    """`test` for the first test set; after that the folder's name, with its parent's if that is in use."""
    candidates = ["test", source.name, f"{source.parent.name}_{source.name}"]
    candidates += [f"{source.name}_{number}" for number in range(2, len(taken) + 4)]
    plain = (re.sub(r"^[.-]|[^\w.-]", "_", name) for name in candidates)
    return next(name for name in plain if name not in (*taken, WHOLE_STATS, "log", "skipped", "utt2pred"))


def _extractor_values(model: Path, chosen: conf.Values) -> conf.Values:
    """The settings that an exported extractor fixes, and its system as the default one."""
    card = read_card(model)
    fixed = {name: value for group in FRONT_END_GROUPS for name, value in card.settings[group].items()}
    fixed["sample_rate"] = card.sample_rate
    if clash := next((name for name in fixed if chosen.get(name, fixed[name]) != fixed[name]), None):
        raise UserError(f"--extractor {model} was made with {conf.spelled(clash, fixed[clash])}. Leave that as it is.")
    system = {name: value for group in SYSTEM_GROUPS for name, value in card.settings[group].items()}
    if (model / ENCODER_FOLDER).is_dir():
        system["encoder"] = str(model / ENCODER_FOLDER)
    return fixed | system | {"systems": (card.system,)}


def _sub_experiment(folder: Path, args: Namespace, values: conf.Values) -> Experiment:
    """It has its parent's settings and data, except where the command line says otherwise, and remembers nothing."""
    parent = Experiment.at(args.parent, read_settings(args.parent / SETTINGS_FILE))
    sources = {name: str((parent.folder / "data" / name).resolve()) for name in parent.sets}
    if args.train:
        sources = {"train": str(args.train.resolve()), "test": str(args.test[0].resolve())}
    link = os.path.relpath(args.parent.resolve(), folder.resolve())
    memory = Memory(sources, list(sources.values()), extractor=parent.memory.extractor, parent=link)
    return Experiment(folder, conf.with_values(parent.settings, {"folds": 0, "export": None} | values), memory)
