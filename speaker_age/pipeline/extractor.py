"""Stage 4: the total-variability matrix T."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from speaker_age.data.archive import Archive
from speaker_age.hints import Array
from speaker_age.models import total_variability
from speaker_age.models.arrays import Tensor
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.models.total_variability import Extractor, Sums
from speaker_age.pipeline.checkpoints import iterate
from speaker_age.pipeline.outputs import log, produce
from speaker_age.settings import Settings
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.shards import Shard, progress_bar

MATRIX_FILE = "matrix.npz"


def train_extractor(stats: Path, out: Path, settings: Settings) -> None:
    rank, iterations = settings.extractor.ivector_dim, settings.extractor.extractor_iterations

    def build(partial: Path) -> str:
        archive = Archive.of_output(stats / "stats.scp")
        total, (components, columns) = len(archive.keys), archive.stack(archive.keys[:1])[0].shape
        if total < 2 * rank:
            log.warning("%d utterances are few for --ivector-dim=%d; a lower rank will do better", total, rank)
        with progress_bar(str(out), total * iterations, "utterances") as bar:
            jobs = Jobs(settings.run, partial, bar)
            xp = arrays_for(jobs.local().run.device)

            def start() -> Array:
                rng = np.random.default_rng(settings.random.seed)
                return total_variability.random_matrix(components, columns - 1, rank, rng)

            def update(matrix: Tensor, iteration: int) -> Tensor:
                block = even_block(total, xp.matrices_per_block)
                sums = jobs.sum(_accumulate, total, block, matrix=matrix, stats=stats, device=settings.run.device)
                gain = sums.log_likelihood / sums.frames
                log.info("iteration %d: log-likelihood %.4f per frame above the UBM's", iteration + 1, gain)
                return total_variability.maximise(sums, xp)

            iterate(start, update, iterations, Array, partial / MATRIX_FILE)
        return f"rank {rank} trained on {total} utterances"

    produce(out, build, settings, ["extractor", "random"], [stats], resume=True)


def even_block(total: int, limit: int) -> int:
    """A block size up to `limit` that makes an even number of equal blocks, so that no core waits for another."""
    return -(-total // (2 * -(-total // (2 * limit))))


def _accumulate(matrix: Array, stats: Path, device: str) -> Callable[[Shard], Sums]:
    xp, archive = arrays_for(device), Archive.of_output(stats / "stats.scp")
    extractor = Extractor(matrix, xp)

    def load(block: slice) -> Tensor:
        return xp.keep((stats, block.start), lambda: archive.stack(archive.keys[block]))

    return lambda shard: extractor.accumulate(map(load, shard.blocks()))
