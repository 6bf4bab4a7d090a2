"""Stage 7, first half: a back end's answer for each utterance. It uses nothing about an utterance but its vectors."""

from pathlib import Path

from speaker_age.backends.answers import answers_by_utterance, window_answers
from speaker_age.backends.base import AGE, FEMALE, PROBABILITIES
from speaker_age.backends.trained_system import System
from speaker_age.data.datadir import read_labels
from speaker_age.data.index import NOTES, SKIPPED, Index, write_shard
from speaker_age.data.keyed import read_table
from speaker_age.data.origin import require_alike
from speaker_age.data.windows import Window, by_utterance
from speaker_age.errors import UserError
from speaker_age.files import conf, store
from speaker_age.files.atomic import link_or_copy
from speaker_age.model.card import Calibration
from speaker_age.model.verdict import Verdict, verdict_on
from speaker_age.settings import Settings
from speaker_age.stages.input_vectors import VectorInputs, whole_windows
from speaker_age.stages.skipped import tally
from speaker_age.stages.train_backend import (
    ABOUT_FILE,
    CALIBRATION_FILE,
    CHECKSUMS_FILE,
    SPEAKERS_FILE,
    About,
    read_about,
    read_system,
)
from speaker_age.workflow.outputs import Output

# Each is a table of <utterance> <value>. A further output of a back end, NAME, gets the table utt2NAME.
PREDICTIONS, INTERVALS, CONSTANT, SECONDS = "utt2pred", "utt2interval", "utt2constant", "utt2seconds"
FEMALES = f"utt2{FEMALE}"
MIXED = "utt2mixed_voices"  # it lists only the utterances that have them
SAME_AUDIO = "same_audio"  # <utterance> <the training utterance that has the same samples>


def at_least_table(age: int) -> str:
    return f"utt2at_least_{age}"


def apply_backend(
    backend: Path,
    inputs: VectorInputs,
    out: Path,
    settings: Settings,
    data: Path | None = None,
    calibration: Path | None = None,
) -> None:
    """For the utterances of `data`, or else for all that have vectors. With a `calibration` there are intervals too."""
    about = read_about(backend)
    measured = (calibration or backend) / CALIBRATION_FILE
    _match_kinds(inputs, about, backend)
    if not inputs.sources and not data:
        raise UserError(f"{backend} takes no vectors, so it needs --data DIR to know the utterances.")

    def build(partial: Path) -> str:
        system, index = read_system(backend), Index()
        windows, total = _usable_windows(system, about, inputs, data, settings, index)
        by_window = window_answers(system, windows, lambda rows: inputs.vectors(windows[rows]))
        held_out = store.load(Calibration, measured) if calibration or measured.exists() else None
        answers = {key: verdict_on(own, held_out) for key, own in answers_by_utterance(windows, by_window).items()}
        for key, verdict in answers.items():
            _note_answer(key, verdict, system, settings.scoring.at_least, index)
        index.tables[CONSTANT] = dict.fromkeys(answers, about.constant)
        index.tables[NOTES] = {k: note for k, note in inputs.table(NOTES, system.spec.kinds).items() if k in answers}
        trained = read_table(backend / CHECKSUMS_FILE)
        index.tables[SAME_AUDIO] = {w.utterance: trained[w.checksum] for w in windows if w.checksum in trained}
        probabilities = {key: own.answer.outputs[PROBABILITIES] for key, own in answers.items() if system.classes}
        write_predictions(index, probabilities, backend, partial, out)
        if measured.exists():
            link_or_copy(measured, partial / CALIBRATION_FILE)
        link_or_copy(backend / SPEAKERS_FILE, partial / SPEAKERS_FILE)
        known = inputs.skipped(system.spec)
        return tally(index.tables[SKIPPED], total, settings.skip.max_skipped, data or "the vectors", known)

    predictions_output(backend, inputs, out, settings, data, calibration).make(build)


def predictions_output(
    backend: Path,
    inputs: VectorInputs,
    out: Path,
    settings: Settings,
    data: Path | None = None,
    calibration: Path | None = None,
) -> Output:
    optional = [path for path in (data and data / "utt2spk", calibration) if path]
    return Output(
        out, [__name__], conf.values_of(settings, ["skip", "at_least"]), [backend, *inputs.dependencies, *optional]
    )


def write_predictions(index: Index, probabilities: dict, backend: Path, partial: Path, out: Path) -> None:
    index.tables.setdefault(PREDICTIONS, {})
    link_or_copy(backend / ABOUT_FILE, partial / ABOUT_FILE)
    if classes := read_about(backend).classes:
        (index + write_shard(probabilities.items(), PROBABILITIES, partial)).write(PROBABILITIES, partial, out)
        (partial / "classes").write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    else:
        index.write_tables(partial)


def _match_kinds(inputs: VectorInputs, about: About, backend: Path) -> None:
    """Refuse vectors that are not what the back end was trained on. A single kind may go by another name."""
    made_elsewhere = {} in (*inputs.origins.values(), *about.origins.values())
    if made_elsewhere and len(inputs.sources) == len(about.origins) == 1:
        inputs.sources = dict(zip(about.origins, inputs.sources.values(), strict=True))
    if inputs.sources.keys() != about.origins.keys():
        wanted, given = (", ".join(kinds) or "no vectors" for kinds in (about.origins, inputs.sources))
        raise UserError(f"{backend} was trained on {wanted}, and is given {given}. Name the same kinds of vector.")
    for kind, sources in inputs.sources.items():
        require_alike(sources[0].origin, sources[0].folder, about.origins[kind], f"the training vectors of {backend}")
        learnt = about.origins[kind].get("sounds")
        if learnt and not set(sources[0].origin.get("sounds", ())) <= set(learnt):
            raise UserError(
                f"{sources[0].folder} holds kinds of sound that {backend} has not learnt. Compute it again from the "
                f"audio with --sounds '{' '.join(learnt)}'."
            )


def _usable_windows(
    system: System, about: About, inputs: VectorInputs, data: Path | None, settings: Settings, index: Index
) -> tuple[list[Window], int]:
    """The windows to answer for, and the number of utterances in all. `index` gets the reasons for the others."""
    for kind, archive in inputs.archives.items():
        if (size := next(archive.read(archive.keys[:1])).size) != about.sizes[kind]:
            place = inputs.sources[kind][0].path
            raise UserError(
                f"{place} has vectors of {size}, and the back end has learnt {about.sizes[kind]}. Check it."
            )
    listed = [utterance.id for utterance in read_labels(data)] if data else None
    groups = by_utterance(inputs.windows(system.spec) if inputs.sources else whole_windows(listed or []))
    reasons = inputs.skipped(system.spec)
    keys = sorted(groups.keys() | reasons.keys()) if listed is None else listed
    skipped = index.tables[SKIPPED] = {key: reasons.get(key, "it has no vector") for key in keys if key not in groups}
    if not settings.skip.allow_narrowband:
        skipped |= {key: why for key in keys if key in groups and (why := about.training.too_narrow(groups[key]))}
    return [window for key in keys if key not in skipped for window in groups[key]], len(keys)


def _note_answer(key: str, verdict: Verdict, system: System, thresholds: tuple[int, ...], index: Index) -> None:
    outputs = dict(verdict.answer.outputs)
    index.note(SECONDS, key, f"{verdict.answer.seconds:.3f}")
    if verdict.is_mixed:
        index.note(MIXED, key, "true")
    if system.classes:
        index.note(PREDICTIONS, key, system.classes[outputs.pop(PROBABILITIES).argmax()])
    else:
        if ends := verdict.interval():
            index.note(INTERVALS, key, f"{ends[0]:.4f} {ends[1]:.4f}")
            for age in thresholds:
                index.note(at_least_table(age), key, f"{verdict.at_least(age):.4f}")
        index.note(PREDICTIONS, key, f"{outputs.pop(AGE):.4f}")
    for name, values in outputs.items():
        index.note(f"utt2{name}", key, " ".join(f"{value:.4f}" for value in values.ravel()))
