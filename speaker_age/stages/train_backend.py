"""Stage 6: training a back end on labelled vectors."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speaker_age import backends
from speaker_age.backends.base import Examples
from speaker_age.backends.systems import SystemSpec, labelled_for
from speaker_age.backends.trained_system import System, fit_system
from speaker_age.backends.training_data import TrainingData, describe_training
from speaker_age.data.datadir import SYNTHETIC, label_files, read_labels
from speaker_age.data.keyed import write_keyed
from speaker_age.data.origin import Origin
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.settings import Settings
from speaker_age.stages.input_vectors import VectorInputs
from speaker_age.vectors import KINDS
from speaker_age.workflow.outputs import Output

SYSTEM_FILE, ABOUT_FILE = "system.npz", "about.npz"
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


def train_backend(backend: str, data: Path, inputs: VectorInputs, out: Path, settings: Settings) -> None:
    output = backend_output(backend, data, inputs, out, settings)
    spec = SystemSpec(out.resolve().name, backend, tuple(inputs.sources))

    def build(partial: Path) -> str:
        everyone = read_labels(data)
        labelled = labelled_for(spec.backend.classifier, everyone, settings)
        examples, windows = inputs.examples(spec, labelled)
        if not windows:
            label = "a class" if spec.backend.classifier else "an age"
            raise UserError(
                f"no utterance of {data} has both {label} and every kind of vector. Check that the ids agree, and "
                "give files that are parts of one archive the same name: NAME=FILE."
            )
        if not any(w.copy for w in windows) and any(
            w.copy for each in inputs.sources.values() for s in each for w in s.windows
        ):
            raise UserError("only some kinds of vector have degraded copies. Give them for all kinds, or for none.")
        system, used = fit_system(spec, examples, settings), examples.each_once().utterances
        training = describe_training(used, windows, (data / SYNTHETIC).exists())
        truth = Examples(labelled, {})
        guess = truth.most_frequent_class if spec.backend.classifier else f"{np.median(truth.ages):.4f}"
        copies = f" with {training.degraded_copies} degraded copies" if training.degraded_copies else ""
        summary = f"{len(used)} utterances used{copies}, {len(everyone) - len(used)} left out; {system.notes}"
        sizes = {kind: vectors.shape[1] for kind, vectors in examples.vectors.items()}
        store.save(system, partial / SYSTEM_FILE)
        store.save(About(training, guess, system.classes, inputs.origins, sizes, summary), partial / ABOUT_FILE)
        write_keyed(partial / SPEAKERS_FILE, {u.speaker: "train" for u in used})
        write_keyed(partial / CHECKSUMS_FILE, {w.checksum: w.utterance for w in windows if w.bandwidth and not w.copy})
        return summary

    output.make(build)


def backend_output(backend: str, data: Path, inputs: VectorInputs, out: Path, settings: Settings) -> Output:
    if backend not in backends.BACKENDS:
        raise UserError(f"unknown back end {backend}. Use one of {', '.join(backends.BACKENDS)}.")
    if backend == "constant" and inputs.sources:
        raise UserError("the constant guess takes no VECTORS. Leave them out.")
    if backend != "constant" and not inputs.sources:
        raise UserError("VECTORS are missing: the arguments are DATA VECTORS... OUT.")
    if not (files := label_files(data)):
        read_labels(data)  # says what is wrong with the folder
    own = backends.BACKENDS[backend]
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
