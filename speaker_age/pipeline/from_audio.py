"""Outputs computed from each utterance's audio: the frame features, and vectors such as the voice features."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from speaker_age.audio.reading import read_utterances
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.dsp.features import cropped_audio, speech_features
from speaker_age.dsp.quality import bandwidth
from speaker_age.errors import UnusableAudio
from speaker_age.files.atomic import link_or_copy
from speaker_age.files.records import chosen_groups, digest, read_record
from speaker_age.hints import Array
from speaker_age.pipeline.archives import SKIPPED, Index, read_table, tally, write_shard
from speaker_age.pipeline.data import RATE_FILE, STAMPS_FILE, audio_stamps, sample_rate_of
from speaker_age.pipeline.outputs import in_parent, produce
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS
from speaker_age.vectors.kind import Context
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.shards import Shard, progress_bar

FEATURES = "feats"
RECORDINGS_PER_BLOCK = 16


def compute_from_audio(kind: str, data: Path, out: Path, settings: Settings) -> None:
    """`kind` is FEATURES, which makes feats.scp, or a kind of vector, which makes vectors.scp."""
    utterances = read_data_dir(data, labelled=False, allow_pipes=settings.run.allow_pipes, check_audio=False)
    rate, stamps = sample_rate_of(data, utterances, settings), audio_stamps(utterances)
    if kind == FEATURES:
        name, groups = FEATURES, ["audio", "features"]
    else:
        name, groups = "vectors", ["audio", "crop", *KINDS[kind].groups] + ["features"] * bool(settings.crop.max_frames)

    run = settings.run if kind == "encoder" else replace(settings.run, device="cpu")

    def build(partial: Path) -> str:
        index = _borrow(out, partial, name, stamps, chosen_groups(settings, groups))
        done = index.places.keys() | index.tables.get(SKIPPED, {}).keys()
        recordings: dict[str, list[Utterance]] = {}
        for utterance in utterances:
            if utterance.id not in done:
                recordings.setdefault(utterance.audio, []).append(utterance)
        if recordings:
            with progress_bar(str(out), len(recordings), "recordings") as bar:
                index += Jobs(run, partial, bar, fork=True).sum(
                    _compute, len(recordings), RECORDINGS_PER_BLOCK,
                    kind=kind, recordings=list(recordings.values()), context=Context(settings, rate), folder=partial,
                )  # fmt: skip
        index.tables[STAMPS_FILE] = stamps
        index.write(name, partial, out)
        (partial / RATE_FILE).write_text(f"{rate}\n")
        return tally(index.tables.get(SKIPPED, {}), len(utterances), settings.skip.max_skipped, data)

    # Labels are no input here, so correcting an age recomputes nothing before the back ends.
    inputs = [data / file for file in (STAMPS_FILE, RATE_FILE) if (data / file).exists()]
    extra = {"kind": kind, "rate": rate, "audio": digest(stamps), "attempt": _attempt(out, utterances, rate, settings)}
    if kind == "encoder":  # a local folder may get other weights under the same name
        inputs += sorted(Path(settings.encoder.encoder).glob("*.safetensors"))
    produce(out, build, settings, groups, inputs, extra)


def _attempt(out: Path, utterances: list[Utterance], rate: int, settings: Settings) -> int:
    """Counts up once audio that could not be opened can be, as after a change of permissions, which no stamp shows."""
    record = read_record(out)
    failed = {key for key, why in read_table(out / SKIPPED).items() if re.search("cannot be opened|failed with", why)}
    again = read_utterances(
        [u for u in utterances if u.id in failed], rate, settings.audio.channel, settings.run.allow_pipes
    )
    return (
        record.extra["attempt"] + any(not isinstance(samples, UnusableAudio) for _, samples in again) if record else 0
    )


def _compute(kind: str, recordings: list[list[Utterance]], context: Context, folder: Path) -> Callable[[Shard], Index]:
    settings, rate = context.settings, context.rate
    vector = None if kind == FEATURES else KINDS[kind].make(context)
    with suppress(UnusableAudio):  # loads the libraries and compiled loops here, once for all the workers
        noise = np.random.default_rng(0).standard_normal(rate, np.float32)
        vector(noise) if vector else speech_features(noise, rate, settings.features)

    def entries(shard: Shard, index: Index) -> Iterator[tuple[str, Array | UnusableAudio]]:
        for block in shard.blocks():
            utterances = [utterance for recording in recordings[block] for utterance in recording]
            for utterance, samples in read_utterances(
                utterances, rate, settings.audio.channel, settings.run.allow_pipes
            ):
                try:
                    if isinstance(samples, UnusableAudio):
                        raise samples
                    if vector:
                        yield utterance.id, vector(cropped_audio(samples, rate, settings))
                    else:
                        yield utterance.id, _features(utterance.id, samples, context, index)
                except UnusableAudio as reason:
                    yield utterance.id, reason

    def work(shard: Shard) -> Index:
        index = Index()
        return write_shard(entries(shard, index), "vectors" if vector else FEATURES, folder, shard.index, index)

    return work


def _features(key: str, samples: Array, context: Context, index: Index) -> Array:
    """The features, with notes on the audio for the stages that will not open it again."""
    features = speech_features(samples, context.rate, context.settings.features)
    index.note("utt2num_frames", key, len(features))
    index.note("utt2dur", key, len(samples) / context.rate)
    index.note("utt2bandwidth", key, round(bandwidth(samples, context.rate)))
    index.note("utt2checksum", key, f"{len(samples)}-{zlib.crc32(samples[::61].tobytes()):x}")
    return features


def _borrow(out: Path, partial: Path, name: str, stamps: dict[str, str], groups: dict[str, dict]) -> Index:
    """What the parent experiment has computed for the same audio, as when `out` belongs to a fold of its data."""
    index, place = Index(), in_parent(out)
    source = place.with_name("train") if place else None
    if not source or not (record := read_record(source)) or record.settings != groups:
        return index
    same = {key for key, stamp in read_table(source / STAMPS_FILE).items() if stamps.get(key) == stamp}
    for ark in source.glob("*.ark"):
        link_or_copy(ark, partial / f"parent.{ark.name}")
    for key, (path, offset) in Archive.of_output(source / f"{name}.scp").places.items():
        if key in same:
            index.places[key] = (f"parent.{path.rpartition('/')[2]}", offset)
    for table in (source / SKIPPED, *source.glob("utt2*")):
        index.tables[table.name] = {key: value for key, value in read_table(table).items() if key in same}
    return index
