"""What the process behind run.sh loads while the first step is at work, so that no later step loads it again."""

import gc
import pkgutil
from collections.abc import Iterator
from importlib import import_module

import numpy as np

from speaker_age import stages
from speaker_age.models.arrays import CPU
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.fingerprints import code_digest


def preload(exp: Experiment, stop_stage: int) -> Iterator[object]:
    """A piece at a time, so that the caller can stop. A rerun may need none of the libraries, and gets none."""
    modules = [each.name for each in pkgutil.iter_modules(stages.__path__, "speaker_age.stages.")]
    yield from map(import_module, modules)
    # So an output records the code that made it, even if a file is edited during the run.
    yield code_digest([*modules, *(kind.make.__module__ for kind in KINDS.values())])
    if stop_stage > 1 and exp.needs_feats and not (exp.folder / "backends").exists():
        yield from map(import_module, ["scipy.fft", "scipy.linalg"])
        # With numba, it is the first call that takes the time.
        if exp.needs_ubm:
            yield CPU.exponentiate(np.zeros((1, 1), np.float32), 0.0)
        if "pitch" in exp.kinds:
            yield import_module("speaker_age.dsp.pitch").track_pitch(np.zeros(160, np.float32), 16000)
    gc.freeze()
