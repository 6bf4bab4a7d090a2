"""Stage 5: utterance vectors from audio, features or statistics, or from a user's own archives."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from speaker_age.backends.systems import own_archives
from speaker_age.data.archive import Archive
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import store
from speaker_age.hints import Array
from speaker_age.models.gmm import Gmm
from speaker_age.models.torch_arrays import arrays_for
from speaker_age.pipeline.archives import SKIPPED, Index, read_table, tally, write_shard
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.extractor import MATRIX_FILE, even_block
from speaker_age.pipeline.from_audio import compute_from_audio
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.ubm import UBM_FILE
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS
from speaker_age.vectors.kind import Context
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.shards import Shard, progress_bar


def compute_vectors(exp: Experiment, kind: str, name: str) -> None:
    """One kind of vector for the data set `name`."""
    data, out, own = exp.folder / "data" / name, exp.folder / "vectors" / kind / name, own_archives(exp.settings)
    if kind in own:
        _import_vectors(kind, own[kind], data, out, exp.settings)
    elif kind not in KINDS:
        raise UserError(f"unknown kind of vector {kind}. Use one of {', '.join([*KINDS, *own])}.")
    elif KINDS[kind].source == "audio":
        compute_from_audio(kind, data, out, exp.settings)
    else:
        _derive_vectors(kind, exp.folder / KINDS[kind].source / name, exp.folder, out, exp.settings)


def _derive_vectors(kind: str, source: Path, models: Path, out: Path, settings: Settings) -> None:
    """Vectors from `source`, the features or statistics of one data set. `models` holds ubm/ and extractor/."""
    ubm, extractor = [models / "ubm"] * KINDS[kind].needs_ubm, [models / "extractor"] * KINDS[kind].needs_extractor
    scp = source / f"{KINDS[kind].source}.scp"

    def build(partial: Path) -> str:
        total = len(read_table(scp))
        context = Context(
            settings,
            ubm=store.load(Gmm, ubm[0] / UBM_FILE) if ubm else None,
            matrix=store.load(Array, extractor[0] / MATRIX_FILE) if extractor else None,
        )
        with progress_bar(str(out), total, "utterances") as bar:
            jobs = Jobs(settings.run, partial, bar, fork=KINDS[kind].source == "feats")
            block = even_block(total, arrays_for(jobs.local().run.device).matrices_per_block)
            index = jobs.sum(_derive, total, block, kind=kind, scp=scp, context=context, folder=partial)
        index.write("vectors", partial, out)
        return f"{total} utterances done, 0 skipped"

    produce(out, build, settings, KINDS[kind].groups, [source, *ubm, *extractor], extra=kind)


def _import_vectors(kind: str, paths: list[Path], data: Path, out: Path, settings: Settings) -> None:
    """Copy the vectors of the utterances of `data` out of a user's archives."""
    places: dict[str, tuple[str, int]] = {}
    for path in paths:
        own = Archive.of_user(path).places
        if clash := next((key for key in own if places.get(key, own[key]) != own[key]), None):
            raise UserError(f"{path}: {clash} is also in another archive named {kind}. Keep one.")
        places |= own
    keys = list(read_table(data / "utt2spk"))
    present = [key for key in keys if key in places]

    def entries() -> Iterator[tuple[str, Array | UnusableAudio]]:
        yield from ((key, UnusableAudio(f"not in the archives named {kind}")) for key in keys if key not in places)
        sizes: set[int] = set()
        for key, entry in zip(present, Archive(places).read(present), strict=True):
            sizes.add(entry.size)
            if max(entry.shape) != entry.size or len(sizes) > 1:
                raise UserError(f"{places[key][0]}: {key} has the shape {entry.shape}. Give vectors of one size.")
            yield key, entry.ravel() if (np.abs(entry) < 1e18).all() else UnusableAudio("its vector is not finite")

    def build(partial: Path) -> str:
        index = write_shard(entries(), "vectors", partial, 0, Index())
        index.write("vectors", partial, out)
        return tally(index.tables.get(SKIPPED, {}), len(keys), settings.skip.max_skipped, data)

    arks = sorted({Path(ark) for ark, _ in places.values()})
    produce(out, build, settings, ["own"], [data, *paths, *filter(Path.is_file, arks)], extra=kind)


def _derive(kind: str, scp: Path, context: Context, folder: Path) -> Callable[[Shard], Index]:
    archive, compute = Archive.of_output(scp), KINDS[kind].make(context)

    def entries(shard: Shard) -> Iterator[tuple[str, Array]]:
        for keys in (archive.keys[block] for block in shard.blocks()):
            in_blocks = KINDS[kind].source == "stats"
            vectors = compute(archive.stack(keys)) if in_blocks else map(compute, archive.read(keys))
            yield from zip(keys, vectors, strict=True)

    return lambda shard: write_shard(entries(shard), "vectors", folder, shard.index, Index())
