"""A loaded model: `speaker_age.load_model(folder).predict(...)`."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.audio.recording import Clip
from speaker_age.backends.answers import Answer, pooled
from speaker_age.backends.base import AGE, FEMALE, PROBABILITIES, gender_of
from speaker_age.data.classes import band_of
from speaker_age.data.turns import read_turns
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.model.batches import batches
from speaker_age.model.folder import read_card, read_parameters, read_settings
from speaker_age.model.front_end import MOST_WAITING, Analysis, FrontEnd
from speaker_age.model.inputs import Audio, is_folder, is_one_input, recordings_of
from speaker_age.model.jobs import Job, jobs_with_turns
from speaker_age.model.parts import ALL, Part, Request, are_several, channel_words, opened
from speaker_age.model.prediction import Prediction
from speaker_age.model.verdict import verdict_on
from speaker_age.settings import RunSettings, Settings
from speaker_age.threads import parallel, streamed
from speaker_age.vectors.kind import Context

# The settings that one call can choose: those that start afresh, and those whose default is the model's own.
CALL_OPTIONS = ("channel", "track", "allow_narrowband", "allow_pipes")
RAW_OPTIONS = ("raw_rate", "raw_encoding", "raw_channels")
OPTIONS = (*CALL_OPTIONS, *RAW_OPTIONS, "background_gap", "sounds", "age_bands")
FEW_PARTS = 8

Progress = Callable[[float], object]


@dataclass(frozen=True)
class Finding:
    """What is known about a window, an utterance or a speaker."""

    answer: Answer
    windows: list[Answer]
    unusual_seconds: float  # of the speech, those that are unlike the training audio
    notes: list[str]


Analysed = list[tuple[Part, Analysis | UserError]]  # the parts of one recording


class Model:
    """`card` describes it: the system, its training data, its measured error and every setting."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.card = read_card(folder)
        self._settings = replace(read_settings(self.card, folder), run=RunSettings(device=device))
        parameters = read_parameters(self.card, folder)
        self._system, self._novelty = parameters.system, parameters.novelty
        self._front_end = FrontEnd(self._system, Context(self._settings, parameters.ubm, parameters.matrix))

    def predict(
        self, audio: Audio | Iterable[Audio], sample_rate: int | None = None, **options: Any
    ) -> Prediction | list[Prediction]:
        """One Prediction for one recording; a list for several, and for several channels, turns or a timeline.

        An array is (samples,), (samples, channels) or (channels, samples), and needs `sample_rate`. Audio that cannot
        be used raises nothing: its Prediction has no age, and `refused` says why. The options are those of `stream`.
        """
        predictions = list(self.stream(audio, sample_rate, **options))
        in_parts = options.get("turns") or options.get("timeline") or are_several(options.get("channel"))
        return predictions[0] if is_one_input(audio) and not is_folder(audio) and not in_parts else predictions

    def stream(
        self,
        audio: Audio | Iterable[Audio],
        sample_rate: int | None = None,
        *,
        by_speaker: bool = False,
        turns: str | os.PathLike[str] | None = None,
        timeline: bool = False,
        on_progress: Progress = lambda seconds: None,
        **options: Any,
    ) -> Iterator[Prediction]:
        """Predictions in the order of the inputs, as they become ready. OPTIONS names the further options.

        `on_progress` is called, from any thread, with the seconds of speech that have just been dealt with.
        """
        if by_speaker and (turns or timeline):
            raise UserError("--by-speaker joins recordings, so it cannot go with --turns or --timeline. Choose one.")
        request, inputs = self._request(sample_rate, timeline, options), [audio] if is_one_input(audio) else audio
        recordings = recordings_of(inputs, sample_rate, request.settings.run.allow_pipes)
        only_one = isinstance(inputs, list | tuple) and len(inputs) == 1 and not is_folder(inputs[0])
        jobs = jobs_with_turns(recordings, read_turns(Path(turns)), only_one) if turns else map(Job, recordings)
        analysed = self._analysed(jobs, request, on_progress)
        if by_speaker:
            yield from self._by_speaker((pair for parts in analysed for pair in parts), request.settings)
            return
        for parts in analysed:
            if timeline:
                rows = (row for part, found in parts for row in self._timeline(part, found, request.settings))
                yield from sorted(rows, key=lambda row: row.start or 0)
            else:
                yield from (self._prediction(part, self._finding(found), request.settings) for part, found in parts)

    def _request(self, sample_rate: int | None, timeline: bool, options: dict[str, Any]) -> Request:
        if unknown := [name for name in options if name not in OPTIONS]:
            names = ", ".join(("by_speaker", "turns", "timeline", *OPTIONS))
            raise TypeError(f"unknown option {unknown[0]}; there are {names}")
        words = channel_words(options.get("channel"))
        numbers = [conf.checked_values({"channel": word}, "predict")["channel"] for word in words if word != ALL]
        channels = None if not are_several(words) else ALL if ALL in words else numbers
        given = {name: value for name, value in options.items() if value is not None and name != "channel"}
        values = conf.checked_values(given, "predict") | ({"channel": numbers[0]} if numbers and not channels else {})
        settings = conf.with_values(self._settings, conf.values_of(Settings(), CALL_OPTIONS) | values)
        return Request(settings, sample_rate, any(name in given for name in RAW_OPTIONS), channels, timeline)

    def _analysed(self, jobs: Iterable[Job], request: Request, on_progress: Progress) -> Iterator[Analysed]:
        for batch in batches(jobs, lambda job: job.source.size):
            recordings = parallel(lambda job: self._analyse_parts(job, request, on_progress), batch)
            self._answer([pair for parts in recordings for pair in parts])
            yield from recordings

    def _analyse_parts(self, job: Job, request: Request, on_progress: Progress) -> Analysed:
        """Many parts share the cores among them. Of a few, each in turn shares them among its windows."""

        def analyse(pair: tuple[Part, Clip | UserError]) -> tuple[Part, Analysis | UserError]:
            part, clip = pair
            try:
                if isinstance(clip, UserError):
                    raise clip
                analysis = self._front_end.analyse(part.utterance.id, clip, request.settings, on_progress)
                narrow = self.card.training_data.too_narrow(analysis.windows)
                if narrow and not request.settings.skip.allow_narrowband:
                    raise UnusableAudio(narrow)
                return part, analysis
            except UserError as reason:
                return part, reason.with_traceback(None)

        parts: Analysed = []
        with opened(job, request) as clips:
            for pair in streamed(analyse, clips) if len(clips) > FEW_PARTS else map(analyse, clips):
                parts.append(pair)
                if len(parts) % MOST_WAITING == 0:
                    self._answer(parts[-MOST_WAITING:])
        return parts

    def _answer(self, parts: Analysed) -> None:
        self._front_end.answer([found for _, found in parts if isinstance(found, Analysis)])

    def _unusual(self, analysis: Analysis) -> Array:
        """The seconds of each window that are unlike the training audio. -> (windows,)."""
        unusual = np.full(len(analysis.windows), bool(self.card.training_data.too_narrow(analysis.windows)))
        if self._novelty:
            unusual |= self._novelty.distance(np.stack(analysis.outlines)) > self._novelty.limit
        return unusual * [answer.seconds for answer in analysis.answers]

    def _finding(self, found: Analysis | UserError) -> Finding | UserError:
        if isinstance(found, UserError):
            return found
        analysis = self._front_end.cropped(found)
        return Finding(pooled(analysis.answers), analysis.answers, self._unusual(analysis).sum(), analysis.notes)

    def _by_speaker(
        self, parts: Iterable[tuple[Part, Analysis | UserError]], settings: Settings
    ) -> Iterator[Prediction]:
        speakers: dict[tuple[str, int | None], tuple[Part, list[Finding]]] = {}
        for part, found in parts:
            if isinstance(finding := self._finding(found), UserError):
                yield self._prediction(part, finding, settings)
            elif not (speaker := part.utterance.speaker):
                raise UserError("pooling by speaker needs utt2spk in the data directory. Add it.")
            else:
                named = part._replace(utterance=replace(part.utterance, id=speaker))
                speakers.setdefault((speaker, part.channel), (named, []))[1].append(finding)
        for part, findings in speakers.values():
            # A plain mean over the utterances, as in the recipe's figures for each speaker.
            answer = pooled([finding.answer for finding in findings], [1.0] * len(findings))
            windows = [window for finding in findings for window in finding.windows]
            notes = list(dict.fromkeys(note for finding in findings for note in finding.notes))
            unusual = sum(finding.unusual_seconds for finding in findings)
            yield self._prediction(part, Finding(answer, windows, unusual, notes), settings)

    def _timeline(self, part: Part, found: Analysis | UserError, settings: Settings) -> Iterator[Prediction]:
        if isinstance(found, UserError):
            yield self._prediction(part, found, settings)
            return
        full = min(settings.windows.window_seconds or 0, found.answers[0].seconds)
        for window, answer, unusual in zip(found.windows, found.answers, self._unusual(found), strict=True):
            # The last window has heard as much speech as any other, however little of it is new.
            heard = replace(answer, seconds=max(answer.seconds, full))
            row = self._prediction(part, Finding(heard, [heard], heard.seconds * bool(unusual), found.notes), settings)
            yield replace(row, start=window.start, end=window.end, speech_seconds=answer.seconds, mixed_voices=None)

    def _prediction(self, part: Part, finding: Finding | UserError, settings: Settings) -> Prediction:
        training = self.card.training_data
        notes = self.card.warnings() + (finding.notes if isinstance(finding, Finding) else [])
        known = Prediction(part.utterance.id, note="; ".join(notes) or None, channel=part.channel, speaker=part.speaker)
        known = replace(known, model_youngest=training.youngest, model_oldest=training.oldest)
        if isinstance(finding, UserError):
            return replace(known, refused=" ".join(str(finding).split()))
        outputs, seconds = finding.answer.outputs, finding.answer.seconds
        verdict = verdict_on(finding.windows, self.card.held_out, finding.answer)
        known = replace(known, speech_seconds=seconds, unlike_training=bool(finding.unusual_seconds > seconds / 2))
        genders = {gender_of(voice.outputs[FEMALE]) for voice in verdict.voices if FEMALE in outputs}
        known = replace(known, mixed_voices=verdict.is_mixed, gender=genders.pop() if len(genders) == 1 else None)
        if classes := self._system.classes:
            probabilities = dict(zip(classes, outputs[PROBABILITIES].tolist(), strict=True))
            return replace(known, age_group=classes[outputs[PROBABILITIES].argmax()], probabilities=probabilities)
        age, (low, high) = float(outputs[AGE]), verdict.interval() or (None, None)
        group = band_of(age, settings.scoring.age_bands)
        return replace(known, age=age, low=low, high=high, age_group=group, verdict=verdict)
