"""The whole pipeline again on folds of the training speakers.

A T-matrix remembers the utterances that it was trained on, so cross-validating only the back end gives errors
that are far too low. Intervals and the exported error therefore come from `held_out/`, where
the UBM and T-matrix are retrained too. `folds/` does the same for --folds, with back ends and scores.
"""

from dataclasses import replace
from pathlib import Path

import soundfile

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import Utterance, write_data_dir
from speaker_age.data.splits import speaker_folds
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.pipeline.archives import read_table
from speaker_age.pipeline.experiment import Experiment
from speaker_age.pipeline.outputs import produce
from speaker_age.pipeline.sub_experiments import SubExperiment, run_all
from speaker_age.threads import parallel

HELD_OUT, FOLDS = "held_out", "folds"
# A large corpus stops making folds once this many speakers and utterances have been held out.
ENOUGH_SPEAKERS, ENOUGH_UTTERANCES = 100, 5000
# Each held-out fold also has short clips of some utterances, which show how the error grows as speech shrinks.
SHORT_CLIPS, SHORT_SECONDS, SHORT_CLIP_SUFFIX = 100, 1.2, "#short"


def hold_out(exp: Experiment, systems: list[str]) -> None:
    """Compute the vectors that these systems need, for each held-out fold."""

    def build(partial: Path) -> str:
        utterances, seconds = exp.utterances("train"), read_table(exp.folder / "feats/train/utt2dur")
        count = min(exp.settings.held_out.held_out_folds, len({u.speaker for u in utterances}))
        held: list[Utterance] = []
        for number, fold in enumerate(speaker_folds(utterances, count, exp.settings.random.seed), start=1):
            clips = _save_clips(_short_clips(fold, seconds), exp, partial / str(number))
            _write_split(utterances, fold, clips, partial / str(number))
            held += fold
            if len(held) >= ENOUGH_UTTERANCES and len({u.speaker for u in held}) >= ENOUGH_SPEAKERS:
                break
        return f"{number} folds hold out {len(held)} utterances"

    inputs = [exp.folder / "data/train"] + [exp.folder / "feats/train"] * exp.needs_feats
    produce(exp.folder / HELD_OUT / "splits", build, exp.settings, ["held_out", "random"], inputs)
    _run_folds(exp, HELD_OUT, 5, systems)


def cross_validate(exp: Experiment) -> None:
    """Run every system through stage 7 on each of --folds folds."""
    count = exp.settings.systems.folds

    def build(partial: Path) -> str:
        utterances = exp.utterances("train")
        for number, fold in enumerate(speaker_folds(utterances, count, exp.settings.random.seed), start=1):
            _write_split(utterances, fold, [], partial / str(number))
        return f"{count} folds of {len(utterances)} utterances"

    produce(exp.folder / FOLDS / "splits", build, exp.settings, ["random"], [exp.folder / "data/train"], extra=count)
    _run_folds(exp, FOLDS, 7, list(exp.designs))


def fold_experiments(exp: Experiment, family: str) -> list[Experiment]:
    return [Experiment.at(exp.folder / family / split.name, exp.settings) for split in _splits(exp, family)]


def _splits(exp: Experiment, family: str) -> list[Path]:
    return sorted((exp.folder / family / "splits").glob("[0-9]*"), key=lambda path: int(path.name))


def _run_folds(exp: Experiment, family: str, stop_stage: int, systems: list[str]) -> None:
    _check_no_copies(exp)
    # The parent has judged the share of unusable audio already; a fold may hold all of it by chance.
    values = {"systems": systems, "max_skipped": 1}
    subs = [
        SubExperiment(exp.folder / family / split.name, exp.folder, stop_stage, values, split)
        for split in _splits(exp, family)
    ]
    run_all(subs, exp, str(exp.folder / family))


def _check_no_copies(exp: Experiment) -> None:
    """One recording under two speakers' names could land on both sides of a fold."""
    checksums, first = read_table(exp.folder / "feats/train/utt2checksum"), dict[str, Utterance]()
    for one in exp.utterances("train") if exp.needs_feats else ():
        if one.id in checksums and (other := first.setdefault(checksums[one.id], one)).speaker != one.speaker:
            raise UserError(
                f"{exp.memory.sources['train']}: {other.id} and {one.id} are the same audio under two speakers, "
                "which would flatter the error. Remove one, and run from stage 0."
            )


def _write_split(utterances: list[Utterance], fold: list[Utterance], clips: list[Utterance], folder: Path) -> None:
    speakers = {utterance.speaker for utterance in fold}
    for name, part in ("train", [u for u in utterances if u.speaker not in speakers]), ("test", fold + clips):
        (folder / name).mkdir(parents=True)
        write_data_dir(part, folder / name)


def _short_clips(fold: list[Utterance], seconds: dict[str, str]) -> list[Utterance]:
    """The middles of utterances spread over the fold."""
    long = [u for u in fold if float(seconds.get(u.id, 0)) > 1.5 * SHORT_SECONDS]
    clips = []
    for utterance in long[:: len(long) // SHORT_CLIPS + 1]:
        start = round(utterance.start + (float(seconds[utterance.id]) - SHORT_SECONDS) / 2, 2)
        clips.append(replace(utterance, id=utterance.id + SHORT_CLIP_SUFFIX, start=start, end=start + SHORT_SECONDS))
    return clips


def _save_clips(clips: list[Utterance], exp: Experiment, folder: Path) -> list[Utterance]:
    """As files of their own, or every kind of vector would decode their whole recordings again."""
    (folder / "short_clips").mkdir(parents=True)
    names = {clip.id: f"short_clips/{number}.wav" for number, clip in enumerate(clips)}
    channel, allow_pipes = exp.settings.audio.channel, exp.settings.run.allow_pipes

    def save(audio: str) -> None:
        for clip, samples in read_utterances([c for c in clips if c.audio == audio], exp.rate, channel, allow_pipes):
            if not isinstance(samples, UnusableAudio):
                soundfile.write(folder / names[clip.id], samples, exp.rate, "FLOAT")

    parallel(save, sorted({clip.audio for clip in clips}))
    saved = [clip for clip in clips if (folder / names[clip.id]).exists()]
    return [replace(c, recording=c.id, audio=names[c.id], start=0, end=None, channel=None) for c in saved]
