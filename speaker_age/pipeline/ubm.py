"""Stages 2 and 3: the universal background model, and each utterance's statistics under it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.data.archive import Archive
from speaker_age.dsp.features import model_input
from speaker_age.dsp.frames import normalise
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.files.records import require_record
from speaker_age.hints import Array
from speaker_age.models import gmm
from speaker_age.models.gmm import Aligner, Gmm, GmmSums
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.pipeline.archives import Index, read_table, write_shard
from speaker_age.pipeline.checkpoints import iterate
from speaker_age.pipeline.outputs import log, produce
from speaker_age.settings import CropSettings, Settings
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.shards import Shard, progress_bar

UBM_FILE = "ubm.npz"
MIN_FRAMES_PER_GAUSSIAN = 10
UTTERANCES_PER_BLOCK = 32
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


def train_ubm(feats: Path, out: Path, settings: Settings) -> None:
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
                ubm, block = gmm.split(ubm, size, rng), 2 * arrays_for(jobs.run.device).frames_per_block
                sums = jobs.sum(_accumulate, frames, block, ubm=ubm, sample=sample, first=first, device=jobs.run.device)
                log.info(
                    "iteration %d: %d Gaussians, %d frames, log-likelihood %.4f per frame",
                    *(iteration + 1, size, frames, sums.per_frame),
                )
                return gmm.maximise(ubm, sums, floor, rng, EARLY_STEP if early else 1)

            iterate(lambda: overall, update, len(plan), Gmm, partial / UBM_FILE)
        sample.unlink()
        return f"{settings.ubm.num_gaussians} Gaussians trained on {count} frames"

    groups = ["normalisation", "ubm", "random"]
    produce(out, build, settings, groups, [feats], extra=front_end_of(feats), resume=True)


def front_end_of(feats: Path) -> dict[str, object]:
    """What features must share to go with the same UBM."""
    record = require_record(feats)
    return {"rate": record.extra["rate"], **record.settings["features"]}


def compute_stats(feats: Path, ubm: Path, out: Path, settings: Settings, whole: bool) -> None:
    """With `whole`, no crop applies: the T-matrix is always trained on whole utterances."""
    trained = require_record(ubm)
    method = trained.settings["normalisation"]["normalisation"]
    if trained.extra != front_end_of(feats) or method != settings.normalisation.normalisation:
        raise UserError(f"{ubm} was trained with other feature settings than {feats} has now. Rerun from stage 1.")
    if whole:
        settings = replace(settings, crop=CropSettings())

    def build(partial: Path) -> str:
        total = len(read_table(feats / "utt2num_frames"))
        with progress_bar(str(out), total, "utterances") as bar:
            Jobs(settings.run, partial, bar, fork=True).sum(
                _statistics, total, UTTERANCES_PER_BLOCK, feats=feats, ubm=ubm, settings=settings, folder=partial
            ).write("stats", partial, out)
        return f"{total} utterances done, 0 skipped"

    produce(out, build, settings, ["normalisation", "alignment"] + ([] if whole else ["crop"]), [feats, ubm])


def _draw_sample(feats: Path, path: Path, settings: Settings) -> tuple[int, Gmm]:
    """Save a sample of the frames in random order, so that any stretch is a sample too; its size and Gaussian."""
    archive, lengths = Archive.of_output(feats / "feats.scp"), read_table(feats / "utt2num_frames")
    starts = np.cumsum([0] + [int(lengths[key]) for key in archive.keys])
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
    sample = np.empty((count, 3 * require_record(feats).settings["features"]["num_ceps"]), np.float32)
    for features, own in zip(archive.read(archive.keys), rows, strict=False):
        chosen = rng.permutation(len(features))[: len(own)]
        sample[own] = normalise(features, settings.normalisation.normalisation).take(chosen, axis=0)
    np.save(path, sample)
    return count, gmm.single_gaussian(sample[:20_000])


def _accumulate(ubm: Gmm, sample: Path, first: int, device: str) -> Callable[[Shard], GmmSums]:
    aligner, frames = Aligner(ubm, arrays_for(device)), np.asarray(np.load(sample, mmap_mode="r"))[first:]
    return lambda shard: aligner.accumulate(frames[block] for block in shard.blocks())


def _statistics(feats: Path, ubm: Path, settings: Settings, folder: Path) -> Callable[[Shard], Index]:
    archive = Archive.of_output(feats / "feats.scp")
    mixture = store.load(Gmm, ubm / UBM_FILE)
    aligner = Aligner(mixture, arrays_for(settings.run.device), settings.alignment.posterior_scale)

    def entries(shard: Shard) -> Iterator[tuple[str, Array]]:
        for keys in (archive.keys[block] for block in shard.blocks()):
            for key, features in zip(keys, archive.read(keys), strict=True):
                yield key, aligner.statistics(model_input(features, settings))

    return lambda shard: write_shard(entries(shard), "stats", folder, shard.index, Index())
