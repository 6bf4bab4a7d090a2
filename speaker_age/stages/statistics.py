"""Stage 3: each window's Baum-Welch statistics under the UBM."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from speaker_age.data.archive import write_scp
from speaker_age.data.index import Index, write_shard
from speaker_age.data.origin import following, require_alike
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.models.gmm import Gmm
from speaker_age.settings import CropSettings, Settings
from speaker_age.stages.input_archives import Features
from speaker_age.stages.input_models import TrainedModel, carry_ubm
from speaker_age.vectors.alignment import ALIGNMENT_SETTINGS, statistics_under
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.outputs import Output
from speaker_age.workflow.shards import Shard, progress_bar

WINDOWS_PER_BLOCK = 32


def compute_stats(feats: Features, ubm: TrainedModel, out: Path, settings: Settings) -> None:
    settings = settings_for(feats, ubm, settings)
    values = conf.values_of(settings, ALIGNMENT_SETTINGS)

    def build(partial: Path) -> str:
        require_same_dims(feats, ubm)
        keys = list(feats.lengths)
        with progress_bar(str(out), len(keys), "windows") as bar:
            index = Jobs(settings.run, partial, bar, fork=True).sum(
                _statistics, len(keys), WINDOWS_PER_BLOCK,
                scp=feats.path, keys=keys, ubm=ubm.path, settings=settings, folder=partial,
            )  # fmt: skip
        write_scp(partial / "stats.scp", index.places, out)
        feats.pass_on(ubm.origin | values, partial)
        carry_ubm(ubm.path.parent, partial)
        return f"{len(keys)} windows done"

    Output(out, [__name__], values, [*feats.dependencies, ubm.dependency]).make(build)


def settings_for(feats: Features, ubm: TrainedModel, settings: Settings) -> Settings:
    """Frames are normalised as the UBM's own were, whatever conf/ says by now."""
    require_alike(feats.origin, feats.folder, ubm.origin, ubm.path.parent)
    crop = settings.crop if settings.crop.max_frames else CropSettings()  # without a limit, its position is no matter
    return replace(following(settings, ubm.origin), crop=crop)


def require_same_dims(feats: Features, ubm: TrainedModel) -> None:
    if feats.dims != (dims := store.load(Gmm, ubm.path).means.shape[1]):
        raise UserError(
            f"{feats.path} has {feats.dims} columns, and {ubm.path.parent} was trained on {dims}. Make both alike."
        )


def _statistics(scp: Path, keys: list[str], ubm: Path, settings: Settings, folder: Path) -> Callable[[Shard], Index]:
    feats, statistics = Features(scp).opened(), statistics_under(store.load(Gmm, ubm), settings)

    def entries(shard: Shard) -> Iterator[tuple[str, Array]]:
        for block in shard.blocks():
            yield from zip(keys[block], map(statistics, feats.read(keys[block])), strict=True)

    return lambda shard: write_shard(entries(shard), "stats", folder, shard.index)
