"""What happens before run.sh's first stage: the lock, the check that earlier stages still hold, and the plan."""

import fcntl
import json
import shlex
import sys
import time
from collections import Counter
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from speaker_age.backends.systems import labelled_for, own_archives
from speaker_age.data.classes import parse_classes
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.dsp.cepstra import FEATURE_TYPES
from speaker_age.errors import UserError
from speaker_age.files.atomic import write_text
from speaker_age.files.conf import spelled
from speaker_age.files.records import require_current, stale
from speaker_age.pipeline.data import check_separate, copy_data, source_digest
from speaker_age.pipeline.experiment import SETTINGS_FILE, Experiment
from speaker_age.pipeline.outputs import EXPERIMENT_FILE
from speaker_age.pipeline.resources import check_resources

LOCK_DESCRIPTOR = 9  # run.sh opens it, and every step inherits it: the lock lasts while any of them lives


def lock(folder: Path) -> None:
    for _ in range(20):  # the steps of a run that was just killed need a moment to go
        try:
            return fcntl.flock(LOCK_DESCRIPTOR, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise UserError(f"another run is at work in {folder}. Wait for it, or choose another --exp.")


def check_settings(exp: Experiment, with_grid: bool = False) -> None:
    """Mistakes that would otherwise show only after long work."""
    settings = exp.settings
    for name in (settings.features.feature_type, *settings.grid.grid_features):
        if name not in FEATURE_TYPES:
            raise UserError(f"unknown feature type {name}. Use one of {', '.join(FEATURE_TYPES)}.")
    parse_classes(settings.classes.classes)
    for kind, paths in own_archives(settings).items():
        if kind in exp.kinds and (missing := [path for path in paths if not path.is_file()]):
            raise UserError(f"--archives: {missing[0]} does not exist. Check the path.")
    if "encoder" in exp.kinds and not (find_spec("torch") and find_spec("transformers")):
        raise UserError("a pretrained encoder needs torch and transformers. Install them: utils/install.sh encoder")
    if settings.run.device != "cpu" and not find_spec("torch"):
        raise UserError(f"--device {settings.run.device} needs torch. Install it: utils/install.sh encoder")
    if settings.systems.folds == 1 or (settings.systems.folds and exp.test_sets):
        raise UserError("--folds takes 2 or more, with --train alone. Use --folds 0 to score a test set instead.")
    if with_grid and not exp.test_sets:
        raise UserError("stages 9 to 13 need a test set. Add --test DIR; utils/split_data_dir.py makes one.")
    if with_grid and exp.memory.extractor:
        raise UserError("stages 9 to 13 train their own extractors. Use a new --exp, without --extractor.")
    if with_grid and not settings.grid.grid_features:
        raise UserError("--grid-features is empty. Name at least one feature type, such as mfcc.")


def check_earlier_stages(exp: Experiment, stage: int) -> None:
    """Refuse to start at `stage` on outputs that are missing or stale, naming the earliest stage at fault."""
    for made_in, folder in exp.outputs():
        if made_in >= stage:
            break
        record = require_current(folder, exp.settings, made_in)
        if made_in == 0:
            source = Path(exp.memory.sources[folder.name])
            if source.exists() and source_digest(_read_source(exp, folder.name)) != record.extra:
                raise stale(folder, f"no longer matches {source} or its audio", 0)
        # After a change of --max-frames, the statistics that T was made from are no longer among those checked here.
        if made_in == 4 and not exp.memory.extractor and Path(next(iter(record.inputs))).name != exp.extractor_stats:
            raise stale(folder, "was made under another --max-frames", 4)
    if stage > 0:
        check_resources(exp)


def remember(exp: Experiment, stated: set[str]) -> None:
    write_text(exp.folder / EXPERIMENT_FILE, json.dumps(asdict(exp.memory), indent=1) + "\n")
    write_text(exp.folder / SETTINGS_FILE, json.dumps(asdict(exp.settings), indent=1) + "\n")
    earlier = [f"--conf={folder}" for folder in exp.memory.confs if "conf" not in stated]
    earlier += [spelled(name, pair[0]) for name, pair in exp.memory.overrides.items() if name not in stated]
    if earlier:
        print(f"{exp.folder} remembers: {' '.join(earlier)}", file=sys.stderr)


def plan(exp: Experiment, stage: int, stop_stage: int) -> str:
    """The shell variables of run.sh."""
    variables = {
        "stage": stage,
        "stop_stage": stop_stage,
        "demo": exp.memory.demo,
        "sets": exp.sets,
        "systems": list(exp.designs),
        "kinds": exp.kinds,
        "need_feats": exp.needs_feats,
        "need_ubm": exp.needs_ubm,
        "need_stats": exp.needs_stats,
        "need_extractor": exp.needs_extractor,
        "extractor_stats": exp.extractor_stats,
        "given_model": exp.memory.extractor or "",
        "fusions": exp.fusions,
        "folds": exp.settings.systems.folds,
        "exported": exp.exported or "",
    }
    words = {
        name: " ".join(value) if isinstance(value, list) else str(value).lower() if isinstance(value, bool) else value
        for name, value in variables.items()
    }
    return "\n".join(f"{name}={shlex.quote(str(word))}" for name, word in words.items())


def take_in_data(exp: Experiment) -> None:
    """Stage 0. The problems of all the data directories are reported together."""
    sets, failures = {}, []
    for name in exp.sets:
        try:
            sets[name] = _read_source(exp, name)
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))
    if not exp.memory.parent:  # a sub-experiment's data is its parent's, split by speaker
        _check_labels(exp, sets)
        for name in exp.test_sets:
            check_separate(sets["train"], sets[name], Path(exp.memory.sources[name]))
    data = exp.folder / "data"
    for name, utterances in sets.items():
        copy_data(utterances, Path(exp.memory.sources[name]), data / name, data / "train", exp.settings)
    check_resources(exp)


def _read_source(exp: Experiment, name: str) -> list[Utterance]:
    source = exp.memory.sources[name]
    return read_data_dir(Path(source), allow_pipes=source in exp.memory.piped)


def _check_labels(exp: Experiment, sets: dict[str, list[Utterance]]) -> None:
    source, train = exp.memory.sources["train"], sets["train"]
    genders = Counter({utterance.speaker: utterance.gender for utterance in train}.values())
    if exp.settings.gender.by_gender and sum(count >= 2 for count in genders.values()) < 2:
        raise UserError(f"--by-gender=true needs two speakers of each gender in {source}. Add spk2gender, or unset it.")
    if exp.settings.systems.folds > genders.total():
        raise UserError(f"{source} has {genders.total()} speakers. Lower --folds to that or less.")
    for name, design in exp.designs.items():
        usable = labelled_for(design, train, exp.settings)
        if not usable and design.backend.classifier:
            raise UserError(f"{source} has no classes for {name}. Add utt2class or spk2gender, or edit --classes.")
        if not usable:
            raise UserError(f"{source} has no ages for {name}. Add utt2age, or name a classifier: --systems pnn_tuned.")
        if design.kinds and len({utterance.speaker for utterance in usable}) < 2:
            raise UserError(
                f"{source} has one speaker, and {name} cannot learn age from one voice. "
                "Check utt2spk, or add speakers; --systems constant needs only one."
            )
        for test in exp.test_sets if design.backend.classifier else ():
            known, found = (
                {u.label for u in each} for each in (usable, labelled_for(design, sets[test], exp.settings))
            )
            if found and not found & known:
                raise UserError(
                    f"{exp.memory.sources[test]} has other classes than {source}, such as {min(map(str, found))}. "
                    "Give both a utt2class with the same names, or edit --classes."
                )
