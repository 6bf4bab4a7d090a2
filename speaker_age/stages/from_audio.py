"""Stages 1 and 5: all that is computed from the audio, in one pass that decodes each recording once.

That is the frame features and the vectors whose source is the audio, each of the windows as they are or of their
degraded copies. Beside its archive, each output has the tables `windows`, `skipped` and `utt2note`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speaker_age.audio.copies import COPY_SETTINGS, degraded_copies
from speaker_age.audio.excerpts import CONDITIONING_SETTINGS, WINDOW_SETTINGS, Excerpt, Speech, measured, window_seconds
from speaker_age.audio.reading import group_by_recording, open_clips
from speaker_age.audio.recording import Clip
from speaker_age.audio.stamps import STAMPS_FILE
from speaker_age.data.archive import Archive
from speaker_age.data.datadir import Utterance, read_data_dir
from speaker_age.data.index import NOTES, SKIPPED, Index, ShardWriter
from speaker_age.data.keyed import read_table
from speaker_age.data.origin import WINDOW_OPTIONS, Origin, write_origin
from speaker_age.data.windows import WINDOWS, Window, read_windows
from speaker_age.errors import UnreadableAudio, UnusableAudio
from speaker_age.files import conf
from speaker_age.files.atomic import link_or_copy
from speaker_age.files.text import counted
from speaker_age.hints import Array
from speaker_age.settings import Settings
from speaker_age.stages.copy_data import settled_for, stamps_of
from speaker_age.stages.input_models import weights_origin
from speaker_age.stages.skipped import tally
from speaker_age.vectors import KINDS
from speaker_age.vectors.kind import Context
from speaker_age.workflow.fingerprints import code_digest, digest
from speaker_age.workflow.jobs import Jobs
from speaker_age.workflow.outputs import Output, build_together, log, only_checking
from speaker_age.workflow.parents import parents_outputs
from speaker_age.workflow.shards import Shard, progress_bar

FEATURES = "feats"
UNREADABLE = "unreadable"  # the table of those skipped utterances that are worth another try
RECORDINGS_PER_BLOCK = 16


@dataclass(frozen=True)
class Product:
    kind: str  # FEATURES, or a kind of vector
    degraded: bool
    folder: Path

    @property
    def archive(self) -> str:
        return FEATURES if self.kind == FEATURES else "vectors"


@dataclass
class Indexes:
    """One for each product."""

    each: list[Index]

    def __add__(self, other: Indexes) -> Indexes:
        return Indexes([one + two for one, two in zip(self.each, other.each, strict=True)])


def compute_from_audio(data: Path, product: Product, settings: Settings, ahead: Sequence[Product] = ()) -> None:
    """Bring `product` up to date. Those of `ahead` that are stale are made in the same pass."""
    utterances = read_data_dir(data, labelled=False, allow_pipes=settings.run.allow_pipes, check_audio=False)
    settings, stamps = settled_for(data, utterances, settings), stamps_of(data, utterances)
    audio = digest(stamps)
    if only_checking():
        _output(product, audio, settings).needs_making()
        return
    outputs = {each: _output(each, audio, settings) for each in (product, *ahead)}
    if _can_be_read_again(product.folder, utterances, settings):
        stale = list(outputs)
    else:
        stale = [product] if outputs[product].needs_making() else []
        stale += [each for each in ahead if outputs[each].why_stale()]

    def build(partials: dict[Path, Path]) -> dict[Path, str]:
        products = [each for each in stale if each.folder in partials]
        indexes = Indexes([_borrow(each, outputs[each], partials[each.folder], stamps) for each in products])
        done = set.intersection(*(set(index.tables.get(STAMPS_FILE, ())) for index in indexes.each))
        if recordings := group_by_recording(u for u in utterances if u.id not in done):
            targets = [replace(each, folder=partials[each.folder]) for each in products]
            on_device = any(each.kind in KINDS and KINDS[each.kind].pretrained for each in products)
            run = settings.run if on_device else replace(settings.run, device="cpu")
            with progress_bar(str(products[0].folder), len(recordings), "recordings") as bar:
                indexes += Jobs(run, targets[0].folder, bar, fork=True).sum(
                    _compute, len(recordings), RECORDINGS_PER_BLOCK,
                    products=targets, recordings=recordings, settings=settings,
                )  # fmt: skip
        summaries, shown = {}, set[str]()
        for each, index in zip(products, indexes.each, strict=True):
            index.tables[STAMPS_FILE] = stamps
            index.write(each.archive, partials[each.folder], each.folder)
            write_origin(_origin(each, settings), partials[each.folder])
            if each.degraded:
                summaries[each.folder] = f"{len(index.places)} degraded copies"
            else:
                skipped = index.tables[SKIPPED]
                if each.kind in KINDS and KINDS[each.kind].optional and each in ahead:
                    shown |= skipped.keys()  # a fusion still uses these, so a list of them would mislead
                summaries[each.folder] = tally(skipped, len(utterances), settings.skip.max_skipped, data, shown)
                shown |= skipped.keys()
        if notes := indexes.each[0].tables.get(NOTES):
            usual, table = Counter(notes.values()).most_common(1)[0][0], products[0].folder / NOTES
            log.warning("%s has a note on %s, such as: %s", table, counted(len(notes), "utterance"), usual)
        return summaries

    if stale:
        build_together([outputs[each] for each in stale], build)


def _origin(product: Product, settings: Settings) -> Origin:
    windows = conf.values_of(settings, WINDOW_OPTIONS)
    if product.kind == FEATURES:
        return windows | conf.values_of(settings, [*CONDITIONING_SETTINGS, "features"])
    names = [*CONDITIONING_SETTINGS, "frame_shift", "crop", *KINDS[product.kind].settings]
    return windows | conf.values_of(settings, names) | weights_origin(product.kind, settings)


def _output(product: Product, audio: str, settings: Settings) -> Output:
    """Labels are no input here, so correcting an age recomputes nothing before the back ends."""
    names, modules, inputs = [*WINDOW_SETTINGS, *(COPY_SETTINGS if product.degraded else ())], [__name__], []
    if kind := KINDS.get(product.kind):
        modules.append(kind.make.__module__)
        inputs = kind.pretrained.files(settings) if kind.pretrained else []
    values = conf.values_of(settings, [*names, *(["crop", *kind.settings] if kind else ["features"])])
    values["window_seconds"] = window_seconds(settings)
    made = [weights_origin(product.kind, settings), product.degraded]
    return Output(product.folder, modules, values, inputs, {"product": made, "audio": audio})


def _can_be_read_again(folder: Path, utterances: list[Utterance], settings: Settings) -> bool:
    """Whether a file that could not be opened, or a command that failed, now works, though its stamp is the same."""
    failed = read_table(folder / UNREADABLE)
    again = open_clips([u for u in utterances if u.id in failed], settings.audio, settings.run.allow_pipes)
    return any(isinstance(clip, Clip) for _, clip in again)


def _borrow(product: Product, output: Output, partial: Path, stamps: dict[str, str]) -> Index:
    """What the parent experiment has computed for the same audio, as when this is a fold of its training data."""
    index, wanted = Index(), (code_digest(output.modules), output.settings, output.extra["product"])
    for source, record in parents_outputs(product.folder):
        if (record.code, record.settings) != wanted[:2] or record.extra["product"] != wanted[2]:
            continue
        same = {key for key, stamp in read_table(source / STAMPS_FILE).items() if stamps.get(key) == stamp}
        if not same:
            continue
        same |= {window.id for window in read_windows(source) if window.utterance in same}
        for name in record.files:
            if name.endswith(".ark"):
                link_or_copy(source / name, partial / f"parent.{name}")
            elif "." not in name:
                index.tables[name] = {key: row for key, row in read_table(source / name).items() if key in same}
        for key, (path, offset) in Archive.of_output(source / f"{product.archive}.scp").places.items():
            if key in same:
                index.places[key] = (f"parent.{path.rpartition('/')[2]}", offset)
        break
    return index


def _compute(
    products: list[Product], recordings: list[list[Utterance]], settings: Settings
) -> Callable[[Shard], Indexes]:
    makers = {kind: _maker(kind, settings) for kind in dict.fromkeys(product.kind for product in products)}
    _warm_up(list(makers.values()), settings)

    def work(shard: Shard) -> Indexes:
        with ExitStack() as stack:
            writers = {
                each: stack.enter_context(ShardWriter(each.archive, each.folder, shard.index)) for each in products
            }
            for block in shard.blocks():
                utterances = [utterance for recording in recordings[block] for utterance in recording]
                for utterance, clip in open_clips(utterances, settings.audio, settings.run.allow_pipes):
                    _write_utterance(utterance.id, clip, writers, makers, settings)
        return Indexes([writer.index for writer in writers.values()])

    return work


def _maker(kind: str, settings: Settings) -> Callable[[Excerpt], Array]:
    if kind == FEATURES:
        return lambda excerpt: excerpt.features
    vector = KINDS[kind].make(Context(settings))
    return lambda excerpt: vector(excerpt.cropped)


def _warm_up(makers: list[Callable[[Excerpt], Array]], settings: Settings) -> None:
    """Load the libraries and the compiled loops here, once for all the workers."""
    rate = Context(settings).rate
    for make in makers:
        with suppress(UnusableAudio):
            make(measured(Window("", ""), np.random.default_rng(0).standard_normal(rate, np.float32), rate, settings))


def _write_utterance(
    key: str,
    clip: Clip | UnusableAudio,
    writers: dict[Product, ShardWriter],
    makers: dict[str, Callable[[Excerpt], Array]],
    settings: Settings,
) -> None:
    """Each product gets an entry for each window, or else the reason why the utterance has none."""
    reasons: dict[Product, UnusableAudio] = {}
    written: set[Product] = set()
    try:
        if isinstance(clip, UnusableAudio):
            raise clip
        speech = Speech(key, clip, settings)
        for original in speech:
            copies = list(degraded_copies(original)) if any(product.degraded for product in writers) else []
            for product, writer in writers.items():
                for excerpt in copies if product.degraded else [original]:
                    writer.index.note(WINDOWS, excerpt.window.id, excerpt.window.row())
                    try:
                        _write_entry(excerpt, makers[product.kind](excerpt), writer)
                        written.add(product)
                    except UnusableAudio as reason:
                        reasons[product] = reason
        if speech.notes:
            for writer in writers.values():
                writer.index.note(NOTES, key, "; ".join(speech.notes))
    except UnusableAudio as reason:
        reasons = dict.fromkeys(writers, reason)
    for product in reasons.keys() - written:
        writers[product].index.note(SKIPPED, key, reasons[product])
        if isinstance(reasons[product], UnreadableAudio):
            writers[product].index.note(UNREADABLE, key, reasons[product])


def _write_entry(excerpt: Excerpt, entry: Array, writer: ShardWriter) -> None:
    writer.add(excerpt.window.id, entry)
    if entry.ndim == 2:  # Kaldi's programs look for these beside features
        writer.index.note("utt2num_frames", excerpt.window.id, len(entry))
        writer.index.note("utt2dur", excerpt.window.id, len(excerpt.samples) / excerpt.rate)
