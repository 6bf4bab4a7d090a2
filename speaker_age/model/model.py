"""A loaded model: `speaker_age.load_model(folder).predict(...)`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speaker_age.audio.reading import conform, read_utterances, stream_utterance
from speaker_age.data.classes import band_of
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.model.estimator import Estimator, Window, too_narrow
from speaker_age.model.folder import read_card, read_parameters, settings_of
from speaker_age.model.inputs import utterances_of
from speaker_age.settings import RunSettings
from speaker_age.threads import available_cores, parallel

Audio = str | os.PathLike[str] | Array
Analysis = list[Window] | UserError
# A recording's utterances, with its samples if it is an array, or the reason why it cannot be listed.
Recording = tuple[list[Utterance], Array | UserError | None]

RECORDINGS_PER_BATCH = 64  # the back end's support vectors are read once for each batch
BYTES_PER_BATCH = 20_000_000  # of audio files, since long recordings make many windows


@dataclass(frozen=True)
class Prediction:
    id: str
    age: float | None = None  # None from a classifier, and where `refused` gives a reason
    low: float | None = None  # the 90% interval
    high: float | None = None
    age_group: str | None = None  # the band that holds the age, or a classifier's class
    speech_seconds: float | None = None
    model_youngest: float | None = None  # the ages that the model was trained on; it cannot answer outside them
    model_oldest: float | None = None
    unlike_training: bool | None = None  # if so, trust neither the age nor its interval
    probabilities: dict[str, float] | None = None  # from a classifier
    refused: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Reading:
    """How to read the inputs of one call."""

    sample_rate: int | None
    channel: int | None
    allow_narrowband: bool
    allow_pipes: bool


@dataclass(frozen=True)
class Answer:
    value: Array  # an age, or class probabilities
    seconds: float
    unusual: float  # the share of those seconds that is unlike the training audio


class Model:
    """`card` describes it: the system, its training data, its measured error and every setting."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.card, parameters = read_card(folder), read_parameters(folder)
        self._settings = replace(settings_of(self.card, folder), run=RunSettings(device=device))
        self._estimator = Estimator(self._settings, self.card.sample_rate, parameters, self.card.training_data)
        self._novelty, self._classes = parameters.novelty, parameters.system.classes

    def predict(
        self,
        audio: Audio | Sequence[Audio],
        sample_rate: int | None = None,
        *,
        by_speaker: bool = False,
        channel: int | None = None,
        allow_narrowband: bool = False,
        allow_pipes: bool = False,
    ) -> Prediction | list[Prediction]:
        """One Prediction for one file or array; a list for a list, a folder or a data directory.

        An array is (samples,) or (samples, channels), and needs `sample_rate`. Audio that cannot be used raises
        nothing: its Prediction has no age, and `refused` says why.
        """
        single = isinstance(audio, str | os.PathLike | np.ndarray)
        inputs = [audio] if isinstance(audio, str | os.PathLike | np.ndarray) else list(audio)
        reading = Reading(sample_rate, channel, allow_narrowband, allow_pipes)
        predictions = list(self.stream(inputs, reading, by_speaker))
        is_folder = isinstance(audio, str | os.PathLike) and Path(audio).is_dir()
        return predictions[0] if single and not is_folder else predictions

    def stream(self, inputs: Sequence[Audio], reading: Reading, by_speaker: bool = False) -> Iterator[Prediction]:
        """Predictions in the order of the inputs, as they become ready."""
        speakers: dict[str, list[Answer]] = {}
        for utterance, answer in self._answers(inputs, reading):
            if not by_speaker or isinstance(answer, UserError):
                yield self._prediction(utterance.id, answer)
            elif not utterance.speaker:
                raise UserError("pooling by speaker needs utt2spk in the data directory. Add it.")
            else:
                speakers.setdefault(utterance.speaker, []).append(answer)
        for speaker, answers in speakers.items():
            # A plain mean over the utterances, as in the recipe's figures for each speaker.
            value, seconds = np.mean([a.value for a in answers], axis=0), sum(a.seconds for a in answers)
            yield self._prediction(
                speaker, Answer(value, seconds, sum(a.unusual * a.seconds for a in answers) / seconds)
            )

    def _answers(self, inputs: Sequence[Audio], reading: Reading) -> Iterator[tuple[Utterance, Answer | UserError]]:
        for batch in _batches(_recordings(inputs, reading)):
            parts = parallel(lambda item: self._analyse(item[0], item[1], reading), batch)
            analyses = [pair for part in parts for pair in part]
            clips = [analysis for _, analysis in analyses if isinstance(analysis, list)]
            values = iter(self._estimator.answers(clips) if clips else ())
            for utterance, analysis in analyses:
                yield utterance, self._answer(next(values), analysis) if isinstance(analysis, list) else analysis

    def _analyse(
        self, utterances: list[Utterance], given: Array | UserError | None, reading: Reading
    ) -> list[tuple[Utterance, Analysis]]:
        """One recording's utterances. Segments share one decoding; a whole file is streamed, as it may be long."""
        rate = self.card.sample_rate

        def from_array(samples: Array | UserError, source_rate: int | None) -> Iterator[Array]:
            if isinstance(samples, UserError):
                raise samples
            yield conform(samples, source_rate, rate, reading.channel) if source_rate else samples

        if given is not None:
            sources = iter([(utterances[0], from_array(given, reading.sample_rate))])
        elif len(utterances) == 1:
            sources = iter(
                [(utterances[0], stream_utterance(utterances[0], rate, reading.channel, reading.allow_pipes))]
            )
        else:
            segments = read_utterances(utterances, rate, reading.channel, reading.allow_pipes)
            sources = ((utterance, from_array(samples, None)) for utterance, samples in segments)
        return sorted(((u, self._windows(blocks, reading)) for u, blocks in sources), key=lambda pair: pair[0].id)

    def _windows(self, blocks: Iterable[Array], reading: Reading) -> Analysis:
        try:
            windows = self._estimator.analyse(blocks)
        except UserError as reason:
            return reason.with_traceback(None)
        narrow = self._narrow(windows)
        return UnusableAudio(narrow) if narrow and not reading.allow_narrowband else windows

    def _narrow(self, windows: list[Window]) -> str | None:
        return too_narrow(float(np.median([window.bandwidth for window in windows])), self.card.training_data)

    def _answer(self, value: Array, windows: list[Window]) -> Answer:
        seconds, unusual = np.array([window.seconds for window in windows]), np.zeros(len(windows), bool)
        if self._novelty:
            unusual = self._novelty.distance(np.stack([window.outline for window in windows])) > self._novelty.limit
        return Answer(value, float(seconds.sum()), 1.0 if self._narrow(windows) else unusual @ seconds / seconds.sum())

    def _prediction(self, key: str, answer: Answer | UserError) -> Prediction:
        training, intervals = self.card.training_data, self.card.held_out.intervals
        notes = ["the model was trained on synthetic voices and says nothing about real ones"] * training.synthetic
        notes += ["the model was trained on decades, not exact ages"] * training.ages_are_decades
        known = Prediction(
            key, model_youngest=training.youngest, model_oldest=training.oldest, note="; ".join(notes) or None
        )
        if isinstance(answer, UserError):
            return replace(known, refused=" ".join(str(answer).split()))
        known = replace(known, speech_seconds=answer.seconds, unlike_training=bool(answer.unusual > 0.5))
        if intervals is None:
            probabilities = dict(zip(self._classes, answer.value.tolist(), strict=True))
            return replace(known, age_group=self._classes[answer.value.argmax()], probabilities=probabilities)
        age, (low, high) = float(answer.value), intervals(answer.value, np.array(answer.seconds))
        group = band_of(age, self._settings.scoring.age_bands)
        return replace(known, age=age, low=float(low), high=float(high), age_group=group)


def _batches(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    batch, size = list[Recording](), 0
    for recording in recordings:
        batch.append(recording)
        with suppress(OSError, ValueError):  # an array, a command, or a file that the reader will report
            size += Path(recording[0][0].audio).stat().st_size
        if len(batch) == RECORDINGS_PER_BATCH or (size > BYTES_PER_BATCH and len(batch) >= available_cores()):
            yield batch
            batch, size = [], 0
    yield batch


def _recordings(inputs: Sequence[Audio], reading: Reading) -> Iterator[Recording]:
    for number, item in enumerate(inputs):
        if not isinstance(item, str | os.PathLike):
            if not np.ndim(item):
                raise UserError(f"an input must be a path or a NumPy array of samples, not a {type(item).__name__}.")
            if not reading.sample_rate:
                raise UserError("an array needs its rate: predict(samples, sample_rate=16000).")
            yield [Utterance(f"array{number}", "", "", "arrays")], np.asarray(item)
            continue
        recordings: dict[str, list[Utterance]] = {}
        try:
            for utterance in utterances_of(Path(item), reading.allow_pipes):
                recordings.setdefault(utterance.recording, []).append(utterance)
        except UserError as reason:
            yield [Utterance(str(item), "", "", "")], reason
        yield from ((utterances, None) for utterances in recordings.values())
