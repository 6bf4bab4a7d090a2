"""What run.sh has to know about an experiment, as shell variables, once its settings have been checked."""

import shlex
from importlib.util import find_spec
from pathlib import Path

from speaker_age.backends.systems import own_archives
from speaker_age.data.classes import parse_classes
from speaker_age.data.weights import corpus_factors
from speaker_age.dsp.cepstra import FEATURE_TYPES
from speaker_age.errors import UserError
from speaker_age.reports.labels import label_names, require_labels
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import DEGRADED, WHOLE_STATS, Experiment
from speaker_age.workflow.given_models import settings_from
from speaker_age.workflow.shards import local_threads
from speaker_age.workflow.sweep import parse_sweep

VECTORS_STAGE = 5
LAST_CHECKED_STAGE = 7  # nothing builds on the model, and each of the papers' experiments stands alone


def check_settings(exp: Experiment, with_grid: bool = False) -> None:
    """Mistakes that would otherwise show only after long work."""
    settings = exp.settings
    for name in (settings.features.feature_type, *settings.grid.grid_features):
        if name not in FEATURE_TYPES:
            raise UserError(f"unknown feature type {name}. Use one of {', '.join(FEATURE_TYPES)}.")
    parse_classes(settings.classes.classes)
    corpus_factors(settings.weights)
    for kind, paths in own_archives(settings).items():
        if kind in exp.kinds and (missing := [path for path in paths if not path.is_file()]):
            raise UserError(f"--archives: {missing[0]} does not exist. Check the path.")
    for kind in exp.kinds:
        if kind in KINDS and (pretrained := KINDS[kind].pretrained):
            pretrained.check(settings)
    if settings.run.device != "cpu" and not find_spec("torch"):
        raise UserError(f"--device {settings.run.device} needs torch. Install it: utils/install.sh encoder")
    if exp.needs_adapters and not find_spec("torch"):
        raise UserError("--tuning-steps needs torch. Install it: utils/install.sh encoder")
    if settings.systems.corpus_folds and (settings.systems.folds or exp.test_sets):
        raise UserError("--corpus-folds takes --train alone, without --folds. Use --corpus-folds false for those.")
    if settings.systems.folds == 1 or (settings.systems.folds and exp.test_sets):
        raise UserError("--folds takes 2 or more, with --train alone. Use --folds 0 to score a test set instead.")
    if with_grid and not exp.test_sets:
        raise UserError("stages 9 to 13 need a test set. Add --test DIR; utils/split_data_dir.py makes one.")
    if with_grid and (exp.remembered.extractor or exp.remembered.ubm):
        raise UserError("stages 9 to 13 train their own extractors. Use a new --exp, without --extractor or --ubm.")
    if with_grid and not settings.grid.grid_features:
        raise UserError("--grid-features is empty. Name at least one feature type, such as mfcc.")
    _check_study(exp)


def _check_study(exp: Experiment) -> None:
    scored = exp.test_sets or ["train"]
    sources = [Path(exp.remembered.sources[name]) for name in scored]
    if not exp.remembered.is_fold and all(source.is_dir() for source in sources):  # stage 0 speaks of the others
        require_labels(sources, label_names(exp.settings.study.by_label))
    if sweep := parse_sweep(exp.settings.study.sweep):
        if not exp.scored_set:
            raise UserError("--sweep needs something to score. Add --test DIR, or --folds 5 to cross-validate.")
        for value in sweep.values:
            check_settings(exp.with_values({sweep.name: value, "sweep": ""}))
            if given := exp.remembered.extractor or exp.remembered.ubm:  # refuses a value that it was not made with
                settings_from(Path(given), {sweep.name: value}, with_matrix=bool(exp.remembered.extractor))


def plan(exp: Experiment, stage: int, stop_stage: int) -> str:
    folder = exp.folder.absolute() if str(exp.folder).startswith("-") else exp.folder
    sources = {KINDS[kind].source for kind in exp.degraded_kinds}
    variables = {
        "exp": folder,
        "stage": stage,
        "stop_stage": stop_stage,
        "first_checked": 0,
        "last_checked": LAST_CHECKED_STAGE,
        "cores": local_threads(exp.settings.run),
        "demo": exp.remembered.demo,
        "sets": exp.sets,
        "test_sets": exp.test_sets,
        "need_feats": exp.needs_feats,
        "need_ubm": exp.needs_ubm,
        "need_extractor": exp.needs_extractor,
        "need_adapters": exp.needs_adapters,
        "ahead": folder if stop_stage >= VECTORS_STAGE and not exp.needs_adapters else "",
        "given_ubm": exp.remembered.ubm or exp.remembered.extractor or "",
        "given_extractor": exp.remembered.extractor or "",
        "extractor_stats": WHOLE_STATS if exp.settings.crop.max_frames else "train",
        # An exported model also judges from them what is unlike its training audio.
        "degraded_feats": bool(sources if exp.exported else sources - {"audio"}),
        "degraded_stats": "stats" in sources,
        "vectors": [f"{_source(kind, name)}:{kind}:{name}" for kind, name in exp.vector_sets],
        "systems": [
            f"{name}:{spec.backend_name}:{','.join(spec.kinds)}:{','.join(exp.training_sets(spec))}"
            for name, spec in exp.specs.items()
        ],
        "calibrated": exp.calibrated,
        "cross_validate": exp.settings.systems.cross_validates,
        "sweep": bool(exp.settings.study.sweep),
        "scored_set": exp.scored_set or "",
        "further_sets": [name for name in exp.test_sets if name != exp.scored_set],
    }
    return "\n".join(f"{name}={shlex.quote(_word(value))}" for name, value in variables.items())


def _source(kind: str, data_set: str) -> str:
    if kind not in KINDS:
        return "archives"
    return "degraded_audio" if (KINDS[kind].source, data_set) == ("audio", DEGRADED) else KINDS[kind].source


def _word(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(value) if isinstance(value, list) else str(value)
