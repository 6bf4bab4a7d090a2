"""Stage 6: training a system on an experiment's vectors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from speaker_age.backends.base import Examples
from speaker_age.backends.systems import Design, System, design_of, fit_system, labelled_for
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.files.records import require_record
from speaker_age.hints import Array
from speaker_age.model.estimator import speech_seconds
from speaker_age.pipeline.archives import read_table
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.outputs import produce

SYSTEM_FILE = "system.npz"


def vector_folders(exp: Experiment, design: Design, *sets: str) -> list[Path]:
    return [exp.folder / "vectors" / kind / name for kind in design.kinds for name in sets]


def example_blocks(
    exp: Experiment, name: str, design: Design, utterances: list[Utterance], size: int | None = None
) -> Iterator[Examples]:
    """Those of `utterances` that have all the system's vectors in the set `name`, `size` at a time or all at once."""
    folders, stand_ins = vector_folders(exp, design, name), design.stand_ins
    archives = {kind: Archive.of_output(f / "vectors.scp") for kind, f in zip(design.kinds, folders, strict=True)}
    required = [archive.places for kind, archive in archives.items() if kind not in stand_ins]
    usable = [u for u in utterances if all(u.id in places for places in required)]

    def stack(kind: str, keys: list[str]) -> Array:
        if kind not in stand_ins:
            return archives[kind].stack(keys)
        found = archives[kind].read([key for key in keys if key in archives[kind].places])
        return np.stack([next(found) if key in archives[kind].places else stand_ins[kind] for key in keys])

    for start in range(0, len(usable), size or len(usable) + 1):
        block = usable[start : start + size if size else None]
        yield Examples(block, {kind: stack(kind, [u.id for u in block]) for kind in archives})


def load_examples(exp: Experiment, name: str, design: Design) -> Examples:
    """The utterances of a set that have the system's label and vectors."""
    for examples in example_blocks(exp, name, design, labelled_for(design, exp.utterances(name), exp.settings)):
        return examples
    raise UserError(f"no utterance of {exp.folder / 'data' / name} has both a label and vectors for {design.name}.")


def load_system(exp: Experiment, name: str) -> System:
    require_record(exp.folder / "backends" / name)
    return store.load(System, exp.folder / "backends" / name / SYSTEM_FILE).rebuilt()


def train_backend(exp: Experiment, name: str) -> None:
    design = design_of(name, exp.settings)

    def build(partial: Path) -> str:
        examples = load_examples(exp, "train", design)
        system = fit_system(design, examples, exp.settings)
        store.save(system, partial / SYSTEM_FILE)
        left_out = len(exp.utterances("train")) - len(examples.utterances)
        return f"{len(examples.utterances)} utterances used, {left_out} left out; {system.notes}"

    inputs = [exp.folder / "data/train", *vector_folders(exp, design, "train")]
    groups = design.backend.groups + ("classes",) * design.backend.classifier
    produce(exp.folder / "backends" / name, build, exp.settings, groups, inputs, extra=name)


def seconds_of_speech(exp: Experiment, name: str, utterances: list[Utterance]) -> Array:
    """1 for each where the audio was never opened, as with a user's own vectors."""
    frames = read_table(exp.folder / "feats" / name / "utt2num_frames") if exp.needs_feats else {}
    return np.array([speech_seconds(int(frames[u.id]), exp.settings) if u.id in frames else 1.0 for u in utterances])
