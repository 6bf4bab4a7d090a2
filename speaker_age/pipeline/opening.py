"""What happens before run.sh's first stage: the lock, the check that earlier stages still hold, and the plan."""

import fcntl
import json
import shlex
import sys
import time
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from speaker_age.backends.systems import labelled_for
from speaker_age.corpora.classes import parse_classes
from speaker_age.dsp.cepstra import FEATURE_TYPES
from speaker_age.errors import UserError
from speaker_age.files.conf import spelled
from speaker_age.files.datadir import Utterance, read_data_dir
from speaker_age.files.records import read_record, why_stale
from speaker_age.files.whole import write_text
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
        record = read_record(folder)
        reason = why_stale(folder, record, exp.settings) if record else "is missing or incomplete"
        if record and made_in == 0 and not reason:
            source = Path(exp.memory.sources[folder.name])
            if source.exists() and source_digest(_read_source(exp, folder.name)) != record.extra:
                reason = f"no longer matches {source} or its audio"
        if reason:
            raise UserError(f"{folder} {reason}. Stage {made_in} makes it: run with --stage {made_in}.")
    if stage > 0:
        check_resources(exp)


def remember(exp: Experiment, stated: set[str]) -> None:
    write_text(exp.folder / EXPERIMENT_FILE, json.dumps(asdict(exp.memory), indent=1) + "\n")
    write_text(exp.folder / SETTINGS_FILE, json.dumps(asdict(exp.settings), indent=1) + "\n")
    if earlier := [spelled(name, pair[0]) for name, pair in exp.memory.overrides.items() if name not in stated]:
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
    if not exp.memory.parent:  # a sub-experiment's data has been through this
        _check_labels(exp, sets["train"])
        for name in exp.test_sets:
            check_separate(sets["train"], sets[name], Path(exp.memory.sources[name]))
    data = exp.folder / "data"
    for name, utterances in sets.items():
        copy_data(utterances, Path(exp.memory.sources[name]), data / name, data / "train", exp.settings)
    check_resources(exp)


def _read_source(exp: Experiment, name: str) -> list[Utterance]:
    source = exp.memory.sources[name]
    return read_data_dir(Path(source), allow_pipes=source in exp.memory.piped)


def _check_labels(exp: Experiment, train: list[Utterance]) -> None:
    source = exp.memory.sources["train"]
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
