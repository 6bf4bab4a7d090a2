"""Stage 2: the universal background model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from speaker_age.data.origin import write_origin
from speaker_age.dsp.frames import normalise
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.models import gmm
from speaker_age.models.gmm import Aligner, Gmm, GmmSums
from speaker_age.models.torch_arrays import arrays_for, block_sizes
from speaker_age.settings import Settings
from speaker_age.stages.input_archives import Features
from speaker_age.stages.input_models import UBM_FILE
from speaker_age.workflow.checkpoints import iterate
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.outputs import Output, log
from speaker_age.workflow.shards import Shard, progress_bar

MIN_FRAMES_PER_GAUSSIAN = 10
EARLY_STEP = 1.8  # of EM's own step, which is cautious; from 2 upwards it would not converge


def schedule(gaussians: int, frames: int, full_passes: int) -> list[tuple[int, int]]:
    """The number of Gaussians and of frames in each iteration.

    Early iterations only find the layout, which a part of the frames does as well as all of them. The mixture
    grows by halves on 100 frames for each Gaussian, settles on 200 and 400, and only then sees the whole sample.
    Each iteration takes another part, so its likelihood can be compared with the last one's only in the full passes.
    """
    sizes = [gaussians]
    while sizes[0] > 2:
        sizes.insert(0, -(-2 * sizes[0] // 3))
    growing = [(size, max(100 * size, 4000)) for size in sizes for _ in range(4)]
    settling = [(gaussians, 200 * gaussians)] * 6 + [(gaussians, 400 * gaussians)] * 3
    return [(size, min(count, frames)) for size, count in growing + settling + [(gaussians, frames)] * full_passes]


def train_ubm(feats: Features, out: Path, settings: Settings) -> None:
    def build(partial: Path) -> str:
        sample = partial / "sample.npy"
        count, overall = _draw_sample(feats, sample, settings)
        plan = schedule(settings.ubm.num_gaussians, count, settings.ubm.ubm_iterations)
        floor = settings.ubm.variance_floor * overall.variances[0]
        with progress_bar(str(out), sum(frames for _, frames in plan), "frames") as bar:

            def update(ubm: Gmm, iteration: int) -> Gmm:
                (size, frames), rng = plan[iteration], np.random.default_rng([settings.random.seed, iteration])
                jobs = Jobs(settings.run, partial, bar)
                early = iteration < len(plan) - settings.ubm.ubm_iterations
                jobs, first = jobs.local() if early else jobs, int(rng.integers(count - frames + 1))
                ubm, block = gmm.split(ubm, size, rng), 2 * block_sizes(jobs.run.device).frames_per_block
                sums = jobs.sum(_accumulate, frames, block, ubm=ubm, sample=sample, first=first, device=jobs.run.device)
                log.info(
                    "iteration %d: %d Gaussians, %d frames, log-likelihood %.4f per frame",
                    *(iteration + 1, size, frames, sums.per_frame),
                )
                return gmm.maximise(ubm, sums, floor, rng, EARLY_STEP if early else 1)

            iterate(lambda: overall, update, len(plan), Gmm, partial / UBM_FILE)
        sample.unlink()
        write_origin(feats.origin | conf.values_of(settings, ["normalisation", "num_gaussians"]), partial)
        return f"{settings.ubm.num_gaussians} Gaussians trained on {count} frames"

    values = conf.values_of(settings, ["normalisation", "ubm", "random"])
    Output(out, [__name__], values, feats.dependencies).make(build, resume=True)


def _draw_sample(feats: Features, path: Path, settings: Settings) -> tuple[int, Gmm]:
    """Save a sample of the frames in random order, so that any stretch is a sample too; its size and Gaussian."""
    starts = np.cumsum([0, *feats.lengths.values()])
    count, gaussians = min(settings.ubm.ubm_frames, int(starts[-1])), settings.ubm.num_gaussians
    if count < MIN_FRAMES_PER_GAUSSIAN * gaussians:
        # The number that is named leaves room for folds, and folds of folds, which have fewer frames.
        remedy = "add data" if count == starts[-1] else "raise --ubm-frames"
        raise UserError(
            f"{count} frames of speech are too few for --num-gaussians={gaussians}. "
            f"Lower it to {max(count // MIN_FRAMES_PER_GAUSSIAN // 3, 1)} or less, or {remedy}."
        )
    rng = np.random.default_rng(settings.random.seed)
    # Drawing each utterance's quota first avoids a list of all frames, which would grow with the corpus.
    quotas = rng.multivariate_hypergeometric(np.diff(starts), count)
    rows = np.split(rng.permutation(count), np.cumsum(quotas))
    sample = np.empty((count, feats.dims), np.float32)
    for features, own in zip(feats.read(list(feats.lengths)), rows, strict=False):
        chosen = rng.permutation(len(features))[: len(own)]
        sample[own] = normalise(features, settings.normalisation.normalisation).take(chosen, axis=0)
    np.save(path, sample)
    return count, gmm.single_gaussian(sample[:20_000])


def _accumulate(ubm: Gmm, sample: Path, first: int, device: str) -> Callable[[Shard], GmmSums]:
    aligner, frames = Aligner(ubm, arrays_for(device)), np.asarray(np.load(sample, mmap_mode="r"))[first:]
    return lambda shard: aligner.accumulate(frames[block] for block in shard.blocks())
