"""Refusing, before any long work, settings that cannot fit in memory or on the disk."""

import shutil
from collections.abc import Iterable

from speaker_age.data.keyed import read_table
from speaker_age.errors import UserError
from speaker_age.vectors import KINDS
from speaker_age.workflow.experiment import DEGRADED, Experiment
from speaker_age.workflow.memory import memory_limit
from speaker_age.workflow.shards import local_threads

FLOAT = 4
SPEECH_SHARE = 0.7
MOST_FRAMES = 3000  # of speech, in a usual utterance


def check_resources(exp: Experiment, mean_seconds: float) -> None:
    counts = {name: len(read_table(exp.folder / "data" / name / "utt2spk")) for name in exp.sets}
    limit = memory_limit(exp.settings.run)
    for remedy, needed in memory_estimates(exp, counts["train"]).items():
        if needed > limit:
            raise UserError(
                f"these settings need about {needed / 1e9:.1f} GB of memory, and this run has {limit / 1e9:.1f} GB. "
                f"Lower {remedy}. If you know better, give the gigabytes to assume with --memory."
            )
    needed, free = disk_estimate(exp, counts, mean_seconds), shutil.disk_usage(exp.folder).free
    # What a rerun has written already is not needed again. Counting it is slow, so it comes last.
    if needed > free and needed > free + sum(path.stat().st_size for path in exp.folder.rglob("*.ark")):
        raise UserError(
            f"these settings need about {needed / 1e9:.1f} GB in {exp.folder}, where {free / 1e9:.1f} GB is free. "
            "Choose an --exp on another disk, or lower --num-gaussians."
        )


def memory_estimates(exp: Experiment, training_utterances: int) -> dict[str, float]:
    """The peak bytes of each hungry step, by the settings that would lower it."""
    settings, estimates = exp.settings, dict[str, float]()
    dims, gaussians, rank = 3 * settings.features.num_ceps, settings.ubm.num_gaussians, settings.extractor.ivector_dim
    if exp.needs_ubm:
        estimates["--ubm-frames"] = min(settings.ubm.ubm_frames, MOST_FRAMES * training_utterances) * (dims * FLOAT + 8)
    if exp.needs_extractor:
        # One shared table of T_c'T_c; each thread has its sums, a block's share of them, and the block itself.
        model = gaussians * (rank * (rank + 1) / 2 + dims * rank)
        block = 256 * (2 * gaussians * dims + rank * (rank + 1) / 2)
        threads = 1 if settings.run.cmd or settings.run.on_gpu else local_threads(settings.run)
        estimates["--num-gaussians, --ivector-dim or --nj"] = FLOAT * (model + threads * (2 * model + block))
    examples = _with_copies(exp, training_utterances)
    support = min(settings.lssvr.max_exact, examples)
    matrices = 9 if examples > support else 4
    estimates["--max-exact"] = kernels = matrices * 8 * support**2
    held = [
        (support if spec.backend.streams else examples if DEGRADED in exp.training_sets(spec) else training_utterances)
        * _vector_size(exp, spec.kinds)
        for spec in exp.specs.values()
    ]
    # They are held as they are and scaled, with some to spare.
    estimates["--num-gaussians or --degraded-copies"] = kernels + 2.3 * max(held) * FLOAT
    return estimates


def disk_estimate(exp: Experiment, counts: dict[str, int], mean_seconds: float) -> float:
    settings, training = exp.settings, _with_copies(exp, counts["train"])
    utterances, dims = sum(counts.values()) - counts["train"] + training, 3 * settings.features.num_ceps
    each = _vector_size(exp, exp.kinds) + (settings.ubm.num_gaussians * (dims + 1) if exp.needs_extractor else 0)
    frames = mean_seconds * SPEECH_SHARE * 1000 / settings.features.frame_shift if exp.needs_feats else 0
    # Each held-out fold has statistics of its own; large corpora need fewer folds than are set.
    held_out = min(settings.held_out.held_out_folds * training, max(training, 40_000))
    repeated = (training + held_out) * settings.systems.folds + held_out
    return FLOAT * (utterances * frames * dims + (utterances + repeated) * each)


def _with_copies(exp: Experiment, utterances: int) -> int:
    return utterances * (1 + exp.settings.degradation.degraded_copies) if exp.degraded_kinds else utterances


def _vector_size(exp: Experiment, kinds: Iterable[str]) -> int:
    return sum(KINDS[kind].size(exp.settings) for kind in kinds if kind in KINDS)
