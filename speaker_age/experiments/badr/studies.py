"""Stages 9 to 11. A study is a list of contenders, and each is tried on the same splits under both protocols."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import numpy as np

from speaker_age import backends
from speaker_age.backends.base import Examples
from speaker_age.backends.classifiers import BASELINES
from speaker_age.backends.systems import SystemSpec
from speaker_age.data.classes import parse_classes, with_classes
from speaker_age.data.datadir import Utterance, label_files
from speaker_age.data.windows import Window
from speaker_age.dsp.centroids import BANDS
from speaker_age.errors import UserError
from speaker_age.experiments.badr.protocols import PROTOCOLS, Trial, run_trial
from speaker_age.files import conf, store
from speaker_age.settings import Settings
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.threads import parallel
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.outputs import Output, stale
from speaker_age.workflow.shards import progress_bar

FOLDER, TRIALS_FILE = "classification", "trials.json"
VOICE, PNNS = "voice", ("pnn", "pnn_tuned")
FEATURE_GROUPS = {"F0": range(2), "jitter": range(2, 3), "shimmer": range(3, 4), "centroids": range(4, 4 + BANDS)}


@dataclass(frozen=True)
class Contender:
    backend: str
    percent: int
    kind: str = VOICE
    features: str = "all"  # or a name from `feature_sets`


@dataclass(frozen=True)
class Outcome:
    contender: Contender
    trials: dict[str, list[Trial]]  # protocol -> one for each split


def feature_sets() -> dict[str, list[int]]:
    """The columns of each group alone, and of all the others."""
    every = [column for columns in FEATURE_GROUPS.values() for column in columns]
    alone = {f"{name} alone": list(columns) for name, columns in FEATURE_GROUPS.items()}
    return alone | {f"without {name}": sorted({*every} - {*columns}) for name, columns in FEATURE_GROUPS.items()}


def _training_shares(percents: tuple[int, ...], kinds: list[str]) -> list[Contender]:
    return [Contender(backend, percent) for percent in dict.fromkeys(percents) for backend in PNNS]


def _classifiers(percents: tuple[int, ...], kinds: list[str]) -> list[Contender]:
    """The paper's width is in Hz, and means nothing for other vectors."""
    pairs = product(kinds, (*PNNS, *BASELINES))
    return [Contender(backend, percents[0], kind) for kind, backend in pairs if kind == VOICE or backend != "pnn"]


def _feature_groups(percents: tuple[int, ...], kinds: list[str]) -> list[Contender]:
    return [Contender(backend, percents[0], features=name) for backend in PNNS for name in ("all", *feature_sets())]


# Each one's stage, and its contenders given --train-percents and the kinds of vector.
STUDIES: dict[str, tuple[int, Callable[[tuple[int, ...], list[str]], list[Contender]]]] = {
    "training_shares": (9, _training_shares),
    "classifiers": (10, _classifiers),
    "feature_groups": (11, _feature_groups),
}


def classed_utterances(exp: Experiment) -> list[Utterance]:
    return with_classes(exp.utterances("train"), exp.settings.classes.classes)


def class_order(utterances: list[Utterance], settings: Settings) -> list[str]:
    """The classes that occur: those of --classes in its order, then any others."""
    present, listed = {str(u.label) for u in utterances}, [c.name for c in parse_classes(settings.classes.classes)]
    return [name for name in dict.fromkeys([*listed, *sorted(present)]) if name in present]


def examples_of(exp: Experiment, kind: str) -> tuple[Examples, list[Window]]:
    inputs = VectorInputs([exp.folder / "vectors" / kind / "train"])
    return inputs.examples(SystemSpec(kind, "pnn", (kind,)), classed_utterances(exp))


def run_study(exp: Experiment, name: str) -> None:
    contenders, settings = _contenders(exp, name), exp.settings
    kinds = list(dict.fromkeys(contender.kind for contender in contenders))
    seeds = range(settings.random.seed, settings.random.seed + settings.classification.num_splits)

    def build(partial: Path) -> str:
        utterances, examples = classed_utterances(exp), {kind: examples_of(exp, kind) for kind in kinds}
        classes = class_order(utterances, settings)
        splits = {
            (protocol, percent, seed): PROTOCOLS[protocol](utterances, percent, seed)
            for protocol, percent, seed in product(PROTOCOLS, {c.percent for c in contenders}, seeds)
        }
        tasks = list(product(contenders, PROTOCOLS, seeds))
        with progress_bar(name, len(tasks), "trials") as bar:

            def attempt(task: tuple[Contender, str, int]) -> Trial:
                contender, protocol, seed = task
                (own, windows), tested = examples[contender.kind], splits[protocol, contender.percent, seed]
                spec = SystemSpec(contender.backend, contender.backend, (contender.kind,))
                trial = run_trial(spec, _columns(own, contender), windows, tested, classes, settings, seed)
                bar.update()
                return trial

            trials = dict(zip(tasks, parallel(attempt, tasks), strict=True))
        outcomes = [Outcome(c, {p: [trials[c, p, seed] for seed in seeds] for p in PROTOCOLS}) for c in contenders]
        (partial / TRIALS_FILE).write_text(json.dumps(outcomes, default=asdict), encoding="utf-8")
        return f"{len(tasks)} trials"

    _output(exp, name).make(build)


def read_study(exp: Experiment, name: str) -> list[Outcome]:
    """What `run_study` left, if that still holds."""
    output = _output(exp, name)
    if reason := output.why_stale():
        raise stale(output.folder, reason, STUDIES[name][0])
    return store.rebuild(list[Outcome], json.loads((output.folder / TRIALS_FILE).read_bytes()))


def _output(exp: Experiment, name: str) -> Output:
    contenders = _contenders(exp, name)
    vectors = [exp.folder / "vectors" / kind / "train" for kind in dict.fromkeys(c.kind for c in contenders)]
    values = conf.values_of(exp.settings, ["classification", "classes", "pnn", "random"])
    inputs, modules = [*label_files(exp.folder / "data/train"), *vectors], [__name__, backends.__name__]
    return Output(exp.folder / FOLDER / name, modules, values, inputs, list(map(asdict, contenders)))


def _contenders(exp: Experiment, name: str) -> list[Contender]:
    if VOICE not in exp.kinds:
        raise UserError("these experiments need the voice features. Add pnn to --systems, and run with --stage 5.")
    return STUDIES[name][1](exp.settings.classification.train_percents, exp.kinds)


def _columns(examples: Examples, contender: Contender) -> Examples:
    if contender.features == "all":
        return examples
    columns = np.take(examples.vectors[VOICE], feature_sets()[contender.features], axis=1)
    return Examples(examples.utterances, {VOICE: columns})
