"""Stage 6: training a back end on labelled vectors."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speaker_age import backends
from speaker_age.backends.base import Examples
from speaker_age.backends.systems import SystemSpec, labelled_for
from speaker_age.backends.trained_system import System, fit_system
from speaker_age.backends.training_data import TrainingData, describe_training
from speaker_age.data.datadir import SYNTHETIC, Utterance, label_files, read_labels, real
from speaker_age.data.keyed import write_keyed
from speaker_age.data.origin import Origin
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.model.folder import CARD_FILE
from speaker_age.model.general import read_general
from speaker_age.settings import Settings
from speaker_age.stages.input_models import weights_origin
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.vectors import KINDS
from speaker_age.vectors.general import general_folder
from speaker_age.workflow.outputs import Output

SYSTEM_FILE, ABOUT_FILE = "system.npz", "about.npz"
CALIBRATION_FILE = "calibration.npz"  # steps/calibrate.py writes it, and the general model has its own
GENERAL_KIND = "general"
# Stage 7 refuses to score on any of these.
SPEAKERS_FILE, CHECKSUMS_FILE = "training_speakers", "checksum2utt"


@dataclass(frozen=True)
class About:
    """What later steps need to know of a back end, beside the system itself."""

    training: TrainingData
    constant: str  # the guess that ignores the audio: the median age, or the most frequent class
    classes: list[str]
    origins: dict[str, Origin]  # of each kind of vector
    sizes: dict[str, int]
    summary: str
    from_general: bool = False  # so it has learnt from other speakers too


def train_backend(backend: str, data: Path, inputs: VectorInputs, out: Path, settings: Settings) -> None:
    output = backend_output(backend, data, inputs, out, settings)
    spec = SystemSpec(out.resolve().name, backend, tuple(inputs.sources))

    def build(partial: Path) -> str:
        everyone = read_labels(data)
        labelled = labelled_for(spec.backend.classifier, everyone, settings)
        truth = Examples(real(labelled), {})
        if spec.backend.learns:
            system, about = _learn(spec, data, inputs, labelled, len(everyone), partial, settings)
        else:
            system, about = _take_general(spec, partial, settings)
        guess = truth.most_frequent_class if spec.backend.classifier else f"{np.median(truth.ages):.4f}"
        store.save(system, partial / SYSTEM_FILE)
        store.save(replace(about, constant=guess), partial / ABOUT_FILE)
        return about.summary

    output.make(build)


def _learn(
    spec: SystemSpec,
    data: Path,
    inputs: VectorInputs,
    labelled: list[Utterance],
    total: int,
    partial: Path,
    settings: Settings,
) -> tuple[System, About]:
    examples, windows = inputs.examples(spec, labelled)
    used = examples.each_once().utterances
    if not real(used):
        label = "a class" if spec.backend.classifier else "an age"
        raise UserError(
            f"no utterance of {data} has both {label} and every kind of vector. Check that the ids agree, and "
            "give files that are parts of one archive the same name: NAME=FILE."
        )
    listed = (window for each in inputs.sources.values() for source in each for window in source.windows)
    if not any(window.copy for window in windows) and any(window.copy for window in listed):
        raise UserError("only some kinds of vector have degraded copies. Give them for all kinds, or for none.")
    training = describe_training(used, windows, (data / SYNTHETIC).exists(), spec.backend.knows_ranges)
    start = None
    if spec.backend.builds_on_general:
        card, start = read_general(settings)
        training = training.on_top_of(card.training_data)
    system = fit_system(spec, examples, settings, start)
    write_keyed(partial / SPEAKERS_FILE, {u.speaker: "train" for u in used})
    write_keyed(partial / CHECKSUMS_FILE, {w.checksum: w.utterance for w in windows if w.bandwidth and not w.copy})
    copies = f" with {training.degraded_copies} degraded copies" if training.degraded_copies else ""
    summary = f"{len(used)} utterances used{copies}, {total - len(used)} left out; {system.notes}"
    sizes = {kind: vectors.shape[1] for kind, vectors in examples.vectors.items()}
    return system, About(training, "", system.classes, inputs.origins, sizes, summary, bool(start))


def _take_general(spec: SystemSpec, partial: Path, settings: Settings) -> tuple[System, About]:
    """It brings its own intervals, and has not heard the training speakers."""
    card, start = read_general(settings)
    system = fit_system(replace(spec, kinds=(GENERAL_KIND,)), Examples([], {}), settings, start)
    store.save(card.held_out, partial / CALIBRATION_FILE)
    write_keyed(partial / SPEAKERS_FILE, {})
    origins, sizes = (
        {GENERAL_KIND: weights_origin(GENERAL_KIND, settings)},
        {GENERAL_KIND: KINDS[GENERAL_KIND].size(settings)},
    )
    return system, About(card.training_data, "", [], origins, sizes, system.notes, True)


def backend_output(backend: str, data: Path, inputs: VectorInputs, out: Path, settings: Settings) -> Output:
    if backend not in backends.BACKENDS:
        raise UserError(f"unknown back end {backend}. Use one of {', '.join(backends.BACKENDS)}.")
    own = backends.BACKENDS[backend]
    if (backend == "constant" or not own.learns) == bool(inputs.sources):
        missing = "VECTORS are missing: the arguments are DATA VECTORS... OUT."
        raise UserError(f"the back end {backend} takes no VECTORS. Leave them out." if inputs.sources else missing)
    if not (files := label_files(data)):
        read_labels(data)  # says what is wrong with the folder
    if own.builds_on_general:
        wanted = weights_origin(GENERAL_KIND, settings)
        if any(not wanted.items() <= origin.items() for origin in inputs.origins.values()):
            raise UserError(f"{backend} takes this general model's vectors: steps/compute_vectors.py general DATA OUT.")
        files.append(general_folder(settings) / CARD_FILE)
    values = conf.values_of(settings, [*own.settings, "classes"] if own.classifier else own.settings)
    # A kind's file also says how a back end is to scale and weigh it.
    modules = [__name__, backends.__name__, *(KINDS[kind].make.__module__ for kind in inputs.sources if kind in KINDS)]
    return Output(out, modules, values, [*files, *inputs.dependencies], [backend, out.resolve().name, *inputs.sources])


def read_about(folder: Path) -> About:
    if not (folder / ABOUT_FILE).is_file():
        raise UserError(f"{folder} is missing or incomplete: it has no {ABOUT_FILE}. Run the step that makes it.")
    return store.load(About, folder / ABOUT_FILE)


def read_system(folder: Path) -> System:
    return store.load(System, folder / SYSTEM_FILE).rebuilt()
