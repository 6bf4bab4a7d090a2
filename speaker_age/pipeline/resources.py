"""Refusing, before any long work, settings that cannot fit in memory or on the disk."""

import os
import shutil
from pathlib import Path

from speaker_age.errors import UserError
from speaker_age.pipeline.archives import read_table
from speaker_age.pipeline.data import SECONDS_FILE
from speaker_age.pipeline.experiment import Experiment
from speaker_age.workflow.shards import local_threads

FLOAT = 4
SPEECH_SHARE = 0.7
ENCODER_WIDTH = 768  # of the default encoder, and of most others
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else "max"
    return min(physical, int(limit)) if limit.isdigit() else physical


def check_resources(exp: Experiment) -> None:
    if exp.memory.parent:  # its parent's estimate covers it
        return
    counts = {name: len(read_table(exp.folder / "data" / name / "utt2spk")) for name in exp.sets}
    for remedy, needed in memory_estimates(exp, counts["train"]).items():
        if needed > memory_limit():
            raise UserError(
                f"these settings need about {needed / 1e9:.1f} GB of memory, and this machine has "
                f"{memory_limit() / 1e9:.1f} GB. Lower {remedy}."
            )
    needed, free = disk_estimate(exp, counts), shutil.disk_usage(exp.folder).free
    # What a rerun has written already is not needed again. Counting it is slow, so it comes last.
    if needed > free and needed > free + sum(path.stat().st_size for path in exp.folder.rglob("*.ark")):
        raise UserError(
            f"these settings need about {needed / 1e9:.1f} GB in {exp.folder}, where {free / 1e9:.1f} GB is free. "
            "Choose an --exp on another disk, or lower --num-gaussians."
        )


def memory_estimates(exp: Experiment, training_utterances: int) -> dict[str, float]:
    """The peak bytes of each hungry step, by the settings that would lower it."""
    settings, estimates = exp.settings, {}
    dims, gaussians, rank = 3 * settings.features.num_ceps, settings.ubm.num_gaussians, settings.extractor.ivector_dim
    if exp.needs_ubm:
        estimates["--ubm-frames"] = min(settings.ubm.ubm_frames, _frames(exp, training_utterances)) * (dims * FLOAT + 8)
    if exp.needs_extractor:
        # One shared table of T_c'T_c; each thread has its sums, a block's share of them, and the block itself.
        model = gaussians * (rank * (rank + 1) / 2 + dims * rank)
        block = 256 * (2 * gaussians * dims + rank * (rank + 1) / 2)
        threads = 1 if settings.run.cmd else local_threads(settings.run)
        estimates["--num-gaussians, --ivector-dim or --nj"] = FLOAT * (model + threads * (2 * model + block))
    support = min(settings.lssvr.max_exact, training_utterances)
    matrices = 9 if training_utterances > support else 4
    estimates["--max-exact"] = kernels = matrices * 8 * support**2
    if width := _long_vectors(exp):  # held once as they are, and once scaled, with some to spare
        remedy = "--num-gaussians or --encoder-layers, or leave the fusion out with --systems ivector_lssvr"
        estimates[remedy] = kernels + 2.3 * training_utterances * width * FLOAT
    return estimates


def disk_estimate(exp: Experiment, counts: dict[str, int]) -> float:
    settings, utterances = exp.settings, sum(counts.values())
    dims = 3 * settings.features.num_ceps
    each = settings.ubm.num_gaussians * (dims + 1) * exp.needs_stats + _long_vectors(exp)
    # Each held-out fold has statistics of its own; large corpora need fewer folds than are set.
    held_out = min(settings.held_out.held_out_folds * counts["train"], max(counts["train"], 40_000))
    repeated = (counts["train"] + held_out) * settings.systems.folds + held_out
    return FLOAT * (_frames(exp, utterances) * dims * exp.needs_feats + (utterances + repeated) * each)


def _long_vectors(exp: Experiment) -> int:
    """The numbers in an utterance's supervector and encoder vector. Other kinds are small beside these."""
    settings = exp.settings
    sizes = {
        "supervector": settings.ubm.num_gaussians * 3 * settings.features.num_ceps,
        "encoder": len(settings.encoder.encoder_layers) * 2 * ENCODER_WIDTH,
    }
    return sum(sizes.get(kind, 0) for kind in exp.kinds)


def _frames(exp: Experiment, utterances: int) -> float:
    seconds = float((exp.folder / "data/train" / SECONDS_FILE).read_text())
    return utterances * seconds * SPEECH_SHARE * 1000 / exp.settings.features.frame_shift
