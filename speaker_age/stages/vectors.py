"""Stage 5: vectors from features or statistics, and from a user's own archives. from_audio.py makes the others."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from speaker_age.data.archive import write_scp
from speaker_age.data.index import SKIPPED, Index, ShardWriter, write_shard
from speaker_age.data.keyed import read_table
from speaker_age.data.origin import KIND, Origin, require_alike, write_origin
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.hints import Array
from speaker_age.models.gmm import Gmm
from speaker_age.models.torch_arrays import block_sizes
from speaker_age.settings import Settings
from speaker_age.stages.input_archives import Features, Input, joined_archive
from speaker_age.stages.input_models import TrainedModel
from speaker_age.stages.skipped import tally
from speaker_age.stages.statistics import require_same_dims, settings_for
from speaker_age.vectors import KINDS
from speaker_age.vectors.kind import Context
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.outputs import Output
from speaker_age.workflow.shards import Shard, even_block, progress_bar


def vectors_from_feats(kind: str, feats: Features, ubm: Path | None, out: Path, settings: Settings) -> None:
    if not KINDS[kind].needs_ubm:
        return _derive(kind, feats, None, out, settings)
    if not ubm:
        raise UserError(f"{kind} needs a UBM. Add --ubm DIR.")
    model = TrainedModel.ubm(ubm)
    require_same_dims(feats, model)
    return _derive(kind, feats, model, out, settings_for(feats, model, settings))


def vectors_from_stats(kind: str, stats: Input, extractor: TrainedModel, out: Path, settings: Settings) -> None:
    require_alike(stats.origin, stats.folder, extractor.origin, extractor.path.parent)
    _derive(kind, stats, extractor, out, settings)


def _derive(kind: str, source: Input, model: TrainedModel | None, out: Path, settings: Settings) -> None:
    values = conf.values_of(settings, KINDS[kind].settings)

    def build(partial: Path) -> str:
        keys = list(source.lengths) if isinstance(source, Features) else source.archive.keys
        with progress_bar(str(out), len(keys), "windows") as bar:
            jobs = Jobs(settings.run, partial, bar, fork=isinstance(source, Features))
            block = even_block(len(keys), block_sizes(settings.run.device).matrices_per_block)
            index = jobs.sum(
                _compute, len(keys), block,
                kind=kind, scp=source.path, keys=keys, model=model and model.path, settings=settings, folder=partial,
            )  # fmt: skip
        write_scp(partial / "vectors.scp", index.places, out)
        origin: Origin = model.origin if model else {}
        source.pass_on(origin | source.origin | values | {KIND: kind}, partial)
        return f"{len(keys)} windows done"

    inputs = [*source.dependencies, model.dependency] if model else source.dependencies
    Output(out, [__name__, KINDS[kind].make.__module__], values, inputs, kind).make(build)


def _compute(
    kind: str, scp: Path, keys: list[str], model: Path | None, settings: Settings, folder: Path
) -> Callable[[Shard], Index]:
    vectors_for = (_on_stats if KINDS[kind].source == "stats" else _on_feats)(kind, scp, model, settings)

    def entries(shard: Shard) -> Iterator[tuple[str, Array]]:
        for block in shard.blocks():
            yield from zip(keys[block], vectors_for(keys[block]), strict=True)

    return lambda shard: write_shard(entries(shard), "vectors", folder, shard.index)


def _on_feats(kind: str, scp: Path, ubm: Path | None, settings: Settings) -> Callable[[list[str]], Iterable[Array]]:
    feats, vector = Features(scp).opened(), KINDS[kind].make(Context(settings, store.load(Gmm, ubm) if ubm else None))
    return lambda keys: map(vector, feats.read(keys))


def _on_stats(kind: str, scp: Path, model: Path | None, settings: Settings) -> Callable[[list[str]], Iterable[Array]]:
    assert model
    archive, matrix = Input(scp).archive, store.load(Array, model)
    components, columns = archive.stack(archive.keys[:1])[0].shape
    if (components, columns - 1) != matrix.shape[:2]:
        raise UserError(f"{scp} and {model.parent} were made with different UBMs. Make both alike.")
    vectors = KINDS[kind].make(Context(settings, matrix=matrix))
    return lambda keys: vectors(archive.stack(keys))


def import_vectors(kind: str, paths: list[Path], data: Path, out: Path, settings: Settings) -> None:
    """Copy the vectors of the utterances of `data` out of a user's archives."""
    sources = [Input(path) for path in paths]

    def build(partial: Path) -> str:
        archive, keys, sizes = joined_archive(kind, sources), list(read_table(data / "utt2spk")), set[int]()
        present = [key for key in keys if key in archive.places]
        skipped = {key: f"not in the archives named {kind}" for key in keys if key not in archive.places}
        with ShardWriter("vectors", partial) as writer:
            for key, entry in zip(present, archive.read(present), strict=True):
                sizes.add(entry.size)
                if max(entry.shape) != entry.size or len(sizes) > 1:
                    ark = archive.places[key][0]
                    raise UserError(f"{ark}: {key} has the shape {entry.shape}. Give vectors of one size.")
                if (np.abs(entry) < 1e18).all():
                    writer.add(key, entry.ravel())
                else:
                    skipped[key] = "its vector is not finite"
        (writer.index + Index(tables={SKIPPED: skipped})).write("vectors", partial, out)
        write_origin({KIND: kind}, partial)
        return tally(skipped, len(keys), settings.skip.max_skipped, data)

    inputs = [data / "utt2spk", *(path for source in sources for path in source.dependencies)]
    Output(out, [__name__], {}, inputs, kind).make(build)
