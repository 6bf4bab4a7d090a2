"""A loaded model: `speaker_age.load_model(folder).predict(...)`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.backends.answers import Answer, pooled, window_answers
from speaker_age.backends.base import AGE, DOUBT, FEMALE, PROBABILITIES, Vectors, gender_of
from speaker_age.data.classes import band_of
from speaker_age.data.datadir import Utterance
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import conf
from speaker_age.model.folder import read_card, read_parameters, read_settings
from speaker_age.model.front_end import Analysis, FrontEnd
from speaker_age.model.sources import Audio, Recorded, batches, clips_of, sources_of
from speaker_age.settings import RunSettings, Settings
from speaker_age.threads import parallel
from speaker_age.vectors.kind import Context

# The settings that one call can choose: those that start afresh, and those whose default is the model's own.
CALL_OPTIONS = ("channel", "track", "allow_narrowband", "allow_pipes")
OPTIONS = (*CALL_OPTIONS, "raw_rate", "raw_encoding", "raw_channels", "background_gap", "sounds", "age_bands")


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
    gender: str | None = None  # f or m, as the voice sounds; from a model whose training data had genders


@dataclass(frozen=True)
class Finding:
    """What is known about an utterance or a speaker."""

    answer: Answer
    unusual_seconds: float  # of the speech, those that are unlike the training audio
    notes: list[str]


class Model:
    """`card` describes it: the system, its training data, its measured error and every setting."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.card = read_card(folder)
        self._settings = replace(read_settings(self.card, folder), run=RunSettings(device=device))
        parameters = read_parameters(self.card, folder)
        self._system, self._novelty = parameters.system, parameters.novelty
        self._front_end = FrontEnd(self._system.spec, Context(self._settings, parameters.ubm, parameters.matrix))

    def predict(
        self, audio: Audio | Sequence[Audio], sample_rate: int | None = None, **options: Any
    ) -> Prediction | list[Prediction]:
        """One Prediction for one file or array; a list for a list, a folder or a data directory.

        An array is (samples,) or (samples, channels), and needs `sample_rate`. Audio that cannot be used raises
        nothing: its Prediction has no age, and `refused` says why. The options are those of `stream`.
        """
        predictions = list(self.stream(audio, sample_rate, **options))
        is_folder = isinstance(audio, str | os.PathLike) and Path(audio).is_dir()
        return predictions[0] if isinstance(audio, str | os.PathLike | np.ndarray) and not is_folder else predictions

    def stream(
        self,
        audio: Audio | Iterable[Audio],
        sample_rate: int | None = None,
        *,
        by_speaker: bool = False,
        **options: Any,
    ) -> Iterator[Prediction]:
        """Predictions in the order of the inputs, as they become ready. OPTIONS names the further options."""
        inputs = [audio] if isinstance(audio, str | os.PathLike | np.ndarray) else audio
        settings = self._with_options(options)
        speakers: dict[str, list[Finding]] = {}
        for utterance, finding in self._findings(sources_of(inputs, sample_rate, settings), sample_rate, settings):
            if not by_speaker or isinstance(finding, UserError):
                yield self._prediction(utterance.id, finding, settings)
            elif not utterance.speaker:
                raise UserError("pooling by speaker needs utt2spk in the data directory. Add it.")
            else:
                speakers.setdefault(utterance.speaker, []).append(finding)
        for speaker, findings in speakers.items():
            # A plain mean over the utterances, as in the recipe's figures for each speaker.
            answer = pooled([finding.answer for finding in findings], [1.0] * len(findings))
            notes = list(dict.fromkeys(note for finding in findings for note in finding.notes))
            yield self._prediction(speaker, Finding(answer, sum(f.unusual_seconds for f in findings), notes), settings)

    def _with_options(self, options: dict[str, Any]) -> Settings:
        if unknown := [name for name in options if name not in OPTIONS]:
            raise TypeError(f"unknown option {unknown[0]}; there are by_speaker, {', '.join(OPTIONS)}")
        given = conf.checked_values({name: value for name, value in options.items() if value is not None}, "predict")
        return conf.with_values(self._settings, conf.values_of(Settings(), CALL_OPTIONS) | given)

    def _findings(
        self, sources: Iterable[Recorded], sample_rate: int | None, settings: Settings
    ) -> Iterator[tuple[Utterance, Finding | UserError]]:
        for batch in batches(sources):
            parts = parallel(lambda source: self._analyse(source, sample_rate, settings), batch)
            analyses = [pair for part in parts for pair in part]
            answers = iter(self._window_answers([each for _, each in analyses if isinstance(each, Analysis)]))
            for utterance, analysis in analyses:
                if isinstance(analysis, Analysis):
                    yield utterance, self._finding(analysis, [next(answers) for _ in analysis.windows])
                else:
                    yield utterance, analysis

    def _analyse(
        self, source: Recorded, sample_rate: int | None, settings: Settings
    ) -> list[tuple[Utterance, Analysis | UserError]]:
        """One recording's utterances, which share one decoding."""
        analyses: list[tuple[Utterance, Analysis | UserError]] = []
        for utterance, clip in clips_of(source, sample_rate, settings):
            try:
                if isinstance(clip, UserError):
                    raise clip
                analysis = self._front_end.analyse(utterance.id, clip, settings)
                narrow = self.card.training_data.too_narrow(analysis.windows)
                if narrow and not settings.skip.allow_narrowband:
                    raise UnusableAudio(narrow)
                analyses.append((utterance, analysis))
            except UserError as reason:
                analyses.append((utterance, reason.with_traceback(None)))
        return analyses

    def _window_answers(self, analyses: list[Analysis]) -> list[Answer]:
        rows = [vectors for analysis in analyses for vectors in analysis.vectors]

        def vectors_of(block: slice) -> Vectors:
            return {kind: np.stack([row[kind] for row in rows[block]]) for kind in self._system.spec.kinds}

        return window_answers(self._system, [window for each in analyses for window in each.windows], vectors_of)

    def _finding(self, analysis: Analysis, answers: list[Answer]) -> Finding:
        unusual = np.full(len(answers), bool(self.card.training_data.too_narrow(analysis.windows)))
        if self._novelty:
            unusual |= self._novelty.distance(np.stack(analysis.outlines)) > self._novelty.limit
        return Finding(pooled(answers), unusual @ [answer.seconds for answer in answers], analysis.notes)

    def _prediction(self, key: str, finding: Finding | UserError, settings: Settings) -> Prediction:
        training, intervals = self.card.training_data, self.card.held_out.intervals
        notes = self.card.warnings() + (finding.notes if isinstance(finding, Finding) else [])
        known = Prediction(
            key, model_youngest=training.youngest, model_oldest=training.oldest, note="; ".join(notes) or None
        )
        if isinstance(finding, UserError):
            return replace(known, refused=" ".join(str(finding).split()))
        outputs, seconds = finding.answer.outputs, finding.answer.seconds
        known = replace(known, speech_seconds=seconds, unlike_training=bool(finding.unusual_seconds > seconds / 2))
        if FEMALE in outputs:
            known = replace(known, gender=gender_of(outputs[FEMALE]))
        if classes := self._system.classes:
            probabilities = dict(zip(classes, outputs[PROBABILITIES].tolist(), strict=True))
            return replace(known, age_group=classes[outputs[PROBABILITIES].argmax()], probabilities=probabilities)
        age = float(outputs[AGE])
        known = replace(known, age=age, age_group=band_of(age, settings.scoring.age_bands))
        if not intervals:
            return known
        low, high = intervals(outputs[AGE], np.array(seconds), outputs.get(DOUBT))
        return replace(known, low=float(low), high=float(high))
