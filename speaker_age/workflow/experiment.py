"""An experiment folder: what it remembers, and what its systems need."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from speaker_age.backends.systems import SystemSpec, is_augmented, spec_of
from speaker_age.data.datadir import SYNTHETIC, Utterance, read_labels
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.files.atomic import write_text
from speaker_age.reports.setup import Setup
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS
from speaker_age.vectors.general import general_settings
from speaker_age.workflow.parents import EXPERIMENT_FILE
from speaker_age.workflow.step_options import SETTINGS_FILE

# Beside the data sets, under feats/, stats/ and vectors/KIND/:
DEGRADED = "train_degraded"  # the degraded copies of the training set
WHOLE_STATS = "train_whole"  # uncropped statistics for the T-matrix, where --max-frames crops the others
ADAPTERS = "adapters"  # the folder


@dataclass(frozen=True)
class Remembered:
    """What later calls of run.sh need not repeat. All paths but `parent` are absolute."""

    sources: dict[str, str] = field(default_factory=dict)  # train, test and further sets -> the user's folders
    piped: list[str] = field(default_factory=list)  # the sources that were named with --allow-pipes true
    recipe_conf: str | None = None
    confs: list[str] = field(default_factory=list)
    overrides: dict[str, list[Any]] = field(default_factory=dict)  # setting -> its value, and conf's at the time
    extractor: str | None = None  # an exported model or a trained extractor, whose UBM and T-matrix are used
    ubm: str | None = None  # the same for a UBM alone
    parent: str | None = None  # of a sub-experiment
    is_fold: bool = False  # a sub-experiment on a part of its parent's data
    demo: bool = False


def read_remembered(folder: Path) -> Remembered | None:
    path = folder / EXPERIMENT_FILE
    try:
        return Remembered(**json.loads(path.read_bytes())) if path.exists() else None
    except ValueError, TypeError:
        raise UserError(f"{path} was not written by this recipe, or is damaged. Choose another --exp.") from None


@dataclass(frozen=True)
class Experiment:
    folder: Path
    settings: Settings
    remembered: Remembered
    _utterances: dict[str, list[Utterance]] = field(default_factory=dict, compare=False)

    @classmethod
    def at(cls, folder: Path, settings: Settings) -> Experiment:
        if remembered := read_remembered(folder):
            return cls(folder, settings, remembered)
        raise UserError(f"{folder} is not an experiment. Stage 0 of run.sh makes one.")

    def save(self) -> None:
        write_text(self.folder / EXPERIMENT_FILE, json.dumps(asdict(self.remembered), indent=1) + "\n")
        write_text(self.folder / SETTINGS_FILE, json.dumps(asdict(self.settings), indent=1) + "\n")

    @property
    def sets(self) -> list[str]:
        return list(self.remembered.sources)

    @property
    def test_sets(self) -> list[str]:
        return [name for name in self.sets if name != "train"]

    @property
    def scored_set(self) -> str | None:
        """The set whose labels the report is about. Nobody reads a fold's own report."""
        if self.remembered.is_fold:
            return None
        return "train" if self.settings.systems.cross_validates else next(iter(self.test_sets), None)

    @cached_property
    def specs(self) -> dict[str, SystemSpec]:
        """The systems. Every error stands beside the constant guess, so a regressor brings that along."""
        specs = {name: spec_of(name, self.settings) for name in self.settings.systems.systems}
        if not specs:
            raise UserError("--systems is empty. Name at least one, such as fusion.")
        if not any(spec.kinds and not spec.backend.classifier for spec in specs.values()):
            # A classifier's baseline is the most frequent class, which needs no system and no ages.
            return {name: spec for name, spec in specs.items() if spec.kinds} or specs
        return specs | {"constant": spec_of("constant", self.settings)}

    def training_sets(self, spec: SystemSpec) -> list[str]:
        if not spec.backend.learns:
            return []
        return ["train", DEGRADED] if is_augmented(spec, self.settings) else ["train"]

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(kind for spec in self.specs.values() for kind in spec.kinds))

    @property
    def degraded_kinds(self) -> list[str]:
        augmented = [spec for spec in self.specs.values() if DEGRADED in self.training_sets(spec)]
        return list(dict.fromkeys(kind for spec in augmented for kind in spec.kinds))

    @property
    def vector_sets(self) -> list[tuple[str, str]]:
        """The kind and the data set of each folder in vectors/."""
        learnt = {kind for spec in self.specs.values() if spec.backend.learns for kind in spec.kinds}
        pairs = [(kind, name) for kind in self.kinds for name in (self.sets if kind in learnt else self.test_sets)]
        return pairs + [(kind, DEGRADED) for kind in self.degraded_kinds]

    @property
    def needs_feats(self) -> bool:
        """A model judges from the features whether audio is unlike its training data, so any use of audio does."""
        return any(kind in KINDS for kind in self.kinds)

    @property
    def needs_ubm(self) -> bool:
        return any(KINDS[kind].needs_ubm for kind in self.kinds if kind in KINDS)

    @property
    def needs_extractor(self) -> bool:
        return any(KINDS[kind].source == "stats" for kind in self.kinds if kind in KINDS)

    @property
    def needs_adapters(self) -> bool:
        tunable = (own.tunable for kind in self.kinds if kind in KINDS and (own := KINDS[kind].pretrained))
        return self.settings.tuning.tuning_steps > 0 and any(tunable)

    def with_implied_settings(self) -> Experiment:
        """An encoder that it tunes gets the adapters of stage 4, and the general model alone gets its own windows."""
        values: conf.Values = {"encoder_adapters": str(self.folder.resolve() / ADAPTERS)} if self.needs_adapters else {}
        builds_on_general = {spec.backend.builds_on_general for spec in self.specs.values() if spec.kinds}
        if builds_on_general == {True} and self.settings.windows.window_seconds is None:
            values["window_seconds"] = general_settings(self.settings)["window_seconds"]
        return self.with_values(values)

    def with_values(self, values: conf.Values) -> Experiment:
        return replace(self, settings=conf.with_values(self.settings, values))

    def setup(self, *more: str) -> Setup:
        """What a report says of it: the settings of stages 0 to 7, and `more` of them."""
        groups = {option.group for option in conf.options().values()} - {"run", "grid", "classification"}
        values = conf.values_of(self.settings, [*groups, *more])
        for name in "sweep", "export", "export_encoder":  # changing these must not make a report stale
            del values[name]
        if self.needs_adapters:  # stage 4 makes them
            values["encoder_adapters"] = ""
        data = ["--train TRAIN", *["--test TEST"] * len(self.test_sets)]
        given = [f"--{name} DIR" for name in ("ubm", "extractor") if getattr(self.remembered, name)]
        return Setup(["./run.sh"] if self.remembered.demo else ["./run.sh", *data, *given], values)

    @property
    def exported(self) -> str | None:
        """The system for stage 8: the one asked for, else the richest fusion, else the first that can be."""
        possible = [spec for spec in self.specs.values() if spec.works_from_audio and spec.backend.learns]
        wanted = self.settings.systems.export
        if wanted and wanted not in [spec.name for spec in possible]:
            raise UserError(f"--export={wanted} must be among --systems, learn from the data, and use no --archives.")
        if self.remembered.parent or not possible or not self.settings.held_out.held_out_folds:
            return None
        return wanted or max(possible, key=lambda spec: (spec.backend.fuses, len(spec.kinds))).name

    @property
    def calibrated(self) -> list[str]:
        """The systems that are measured on held-out speakers, and so get intervals. `general` brings its own."""
        chosen = [name for name, spec in self.specs.items() if spec.backend.always_calibrated or name == self.exported]
        return chosen if self.settings.held_out.held_out_folds else []

    def utterances(self, name: str) -> list[Utterance]:
        if name not in self._utterances:
            self._utterances[name] = read_labels(self.folder / "data" / name)
        return self._utterances[name]

    @property
    def synthetic(self) -> bool:
        return (self.folder / "data/train" / SYNTHETIC).exists()
