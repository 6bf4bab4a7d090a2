"""What the process behind run.sh loads while the first step is at work, so that no later step loads it again."""

import gc
import pkgutil
from importlib import import_module

import numpy as np

from speaker_age import stages
from speaker_age.models.arrays import CPU
from speaker_age.workflow.experiment import Experiment
from speaker_age.workflow.fingerprints import code_digest


def preload(exp: Experiment) -> None:
    """The libraries are loaded only for an experiment with most of its work ahead: a rerun may need none of them."""
    modules = [
        import_module(each.name).__name__ for each in pkgutil.iter_modules(stages.__path__, "speaker_age.stages.")
    ]
    code_digest(modules)  # so an output records the code that made it, even if a file is edited during the run
    if exp.needs_feats and not (exp.folder / "backends").exists():
        import_module("scipy.fft")
        import_module("scipy.linalg")
        if exp.needs_ubm:
            CPU.exponentiate(np.zeros((1, 1), np.float32), 0.0)  # numba's first call takes the time, not its import
        if "pitch" in exp.kinds:
            import_module("speaker_age.dsp.pitch").track_pitch(np.zeros(160, np.float32), 16000)
    gc.freeze()
