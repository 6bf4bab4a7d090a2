"""Stage 4: the total-variability matrix T."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from speaker_age.data.origin import write_origin
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.models import subspace, total_variability
from speaker_age.models.arrays import Tensor
from speaker_age.models.torch_arrays import arrays_for, block_sizes
from speaker_age.models.total_variability import Extractor, Sums
from speaker_age.settings import Settings
from speaker_age.stages.input_archives import Input
from speaker_age.stages.input_models import MATRIX_FILE, carry_ubm
from speaker_age.workflow.checkpoints import iterate
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.outputs import Output, log
from speaker_age.workflow.shards import Shard, even_block, progress_bar

OCCUPANCY_SAMPLE = 128  # utterances


def train_extractor(stats: Input, out: Path, settings: Settings) -> None:
    rank, iterations = settings.extractor.ivector_dim, settings.extractor.extractor_iterations

    def build(partial: Path) -> str:
        archive = stats.archive
        total, (components, columns) = len(archive.keys), archive.stack(archive.keys[:1])[0].shape
        if total < 2 * rank:
            log.warning("%d utterances are few for --ivector-dim=%d; a lower rank will do better", total, rank)
        usual = subspace.usual_occupancy(archive.stack(archive.keys[:: -(-total // OCCUPANCY_SAMPLE)]))
        block = even_block(total, block_sizes(settings.run.device).matrices_per_block)
        with progress_bar(str(out), total * (subspace.PASSES + iterations), "utterances") as bar:
            jobs = Jobs(settings.run, partial, bar)
            xp = arrays_for(jobs.local().run.device)

            def start() -> Array:
                rng = np.random.default_rng(settings.random.seed)
                return total_variability.random_matrix(components, columns - 1, rank, rng)

            def update(matrix: Tensor, done: int) -> Tensor:
                given = {"matrix": matrix, "scp": stats.path, "device": settings.run.device}
                if done < subspace.PASSES:
                    return subspace.loadings(jobs.sum(_project, total, block, usual=usual, **given), components, xp)
                sums = jobs.sum(_accumulate, total, block, **given)
                gain, iteration = sums.log_likelihood / sums.frames, done + 1 - subspace.PASSES
                log.info("iteration %d: log-likelihood %.4f per frame above the UBM's", iteration, gain)
                return total_variability.maximise(sums, xp)

            iterate(start, update, subspace.PASSES + iterations, Array, partial / MATRIX_FILE)
        write_origin(stats.origin | conf.values_of(settings, ["ivector_dim"]), partial)
        carry_ubm(stats.folder, partial)
        return f"rank {rank} trained on {total} utterances"

    Output(out, [__name__], conf.values_of(settings, ["extractor", "random"]), stats.dependencies).make(
        build, resume=True
    )


def _project(matrix: Array, usual: Array, scp: Path, device: str) -> Callable[[Shard], subspace.Products]:
    xp, blocks = arrays_for(device), _reader(scp, device)
    return lambda shard: subspace.accumulate(matrix, usual, blocks(shard), xp)


def _accumulate(matrix: Array, scp: Path, device: str) -> Callable[[Shard], Sums]:
    extractor, blocks = Extractor(matrix, arrays_for(device)), _reader(scp, device)
    return lambda shard: extractor.accumulate(blocks(shard))


def _reader(scp: Path, device: str) -> Callable[[Shard], Iterator[Tensor]]:
    xp, archive = arrays_for(device), Input(scp).archive

    def load(block: slice) -> Tensor:
        return xp.keep((scp, block.start), lambda: archive.stack(archive.keys[block]))

    return lambda shard: map(load, shard.blocks())
