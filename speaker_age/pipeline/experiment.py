"""An experiment folder: what it remembers, what its systems need, and where each output lies."""

import json
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from speaker_age.backends.systems import Design, design_of
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.errors import UserError
from speaker_age.files.records import require_record
from speaker_age.pipeline.data import RATE_FILE, SYNTHETIC_FILE
from speaker_age.pipeline.outputs import EXPERIMENT_FILE
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS

SETTINGS_FILE = "settings.json"
WHOLE_STATS = "train_whole"  # uncropped statistics for the T-matrix, where --max-frames crops the others


@dataclass(frozen=True)
class Memory:
    """What later calls of run.sh need not repeat. All paths but `parent` are absolute."""

    sources: dict[str, str] = field(default_factory=dict)  # train, test and further sets -> the user's folders
    piped: list[str] = field(default_factory=list)  # the sources that were named with --allow-pipes true
    recipe_conf: str | None = None
    confs: list[str] = field(default_factory=list)
    overrides: dict[str, list[Any]] = field(default_factory=dict)  # setting -> its value, and conf's at the time
    extractor: str | None = None  # an exported model whose UBM and T-matrix are used
    parent: str | None = None  # of a sub-experiment
    demo: bool = False


def read_memory(folder: Path) -> Memory | None:
    path = folder / EXPERIMENT_FILE
    try:
        return Memory(**json.loads(path.read_bytes())) if path.exists() else None
    except (ValueError, TypeError):
        raise UserError(f"{path} was not written by this recipe, or is damaged. Choose another --exp.") from None


@lru_cache(maxsize=4)
def _read_copy(folder: Path, fingerprint: str) -> list[Utterance]:
    return read_data_dir(folder, allow_pipes=True, check_audio=False)  # no command is run here


@dataclass(frozen=True)
class Experiment:
    folder: Path
    settings: Settings
    memory: Memory

    @classmethod
    def at(cls, folder: Path, settings: Settings) -> "Experiment":
        if memory := read_memory(folder):
            return cls(folder, settings, memory)
        raise UserError(f"{folder} is not an experiment. Stage 0 of run.sh makes one.")

    @property
    def sets(self) -> list[str]:
        return list(self.memory.sources)

    @property
    def test_sets(self) -> list[str]:
        return [name for name in self.sets if name != "train"]

    @cached_property
    def designs(self) -> dict[str, Design]:
        """The systems. Every error stands beside the constant guess, so a regressor brings that along."""
        designs = {name: design_of(name, self.settings) for name in self.settings.systems.systems}
        if not designs:
            raise UserError("--systems is empty. Name at least one, such as fusion.")
        if not any(design.kinds and not design.backend.classifier for design in designs.values()):
            # A classifier's baseline is the most frequent class, which needs no system and no ages.
            return {name: design for name, design in designs.items() if design.kinds} or designs
        return designs | {"constant": design_of("constant", self.settings)}

    @property
    def fusions(self) -> list[str]:
        """These get intervals in stage 6. Any other system gets them only if it is exported."""
        return [name for name, design in self.designs.items() if design.backend_name == "fusion"]

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(kind for design in self.designs.values() for kind in design.kinds))

    @property
    def needs_feats(self) -> bool:
        """Stage 1 also finds how much speech and bandwidth each utterance has, which any use of audio needs."""
        return any(kind in KINDS for kind in self.kinds)

    @property
    def needs_ubm(self) -> bool:
        return any(KINDS[kind].needs_ubm for kind in self.kinds if kind in KINDS)

    @property
    def needs_stats(self) -> bool:
        return any(KINDS[kind].source == "stats" for kind in self.kinds if kind in KINDS)

    @property
    def needs_extractor(self) -> bool:
        return any(KINDS[kind].needs_extractor for kind in self.kinds if kind in KINDS)

    @property
    def extractor_stats(self) -> str:
        return WHOLE_STATS if self.settings.crop.max_frames else "train"

    @property
    def exported(self) -> str | None:
        """The system for stage 8: the one asked for, else the richest fusion, else the first that can be."""
        possible = [name for name, d in self.designs.items() if d.kinds and set(d.kinds) <= KINDS.keys()]
        wanted = self.settings.systems.export
        if wanted and wanted not in possible:
            raise UserError(f"--export={wanted} must be one of --systems, and use no vectors from --archives.")
        return wanted or next((name for name in ("fusion_encoder", "fusion", *possible) if name in possible), None)

    def outputs(self) -> list[tuple[int, Path]]:
        """What stages 0 to 6 leave for these systems, each with its stage, in order."""
        stats = dict.fromkeys([*self.sets, *[self.extractor_stats] * self.needs_extractor])
        by_stage = [
            [f"data/{name}" for name in self.sets],
            [f"feats/{name}" for name in self.sets] * self.needs_feats,
            ["ubm"] * self.needs_ubm,
            [f"stats/{name}" for name in stats] * self.needs_stats,
            ["extractor"] * self.needs_extractor,
            [f"vectors/{kind}/{name}" for kind in self.kinds for name in self.sets],
            [f"backends/{name}" for name in self.designs] + [f"calibration/{name}" for name in self.fusions],
        ]
        return [(stage, self.folder / path) for stage, paths in enumerate(by_stage) for path in paths]

    def utterances(self, name: str) -> list[Utterance]:
        folder = self.folder / "data" / name
        return list(_read_copy(folder.absolute(), require_record(folder).fingerprint))

    @property
    def rate(self) -> int:
        return int((self.folder / "data/train" / RATE_FILE).read_text())

    @property
    def synthetic(self) -> bool:
        return (self.folder / "data/train" / SYNTHETIC_FILE).exists()
