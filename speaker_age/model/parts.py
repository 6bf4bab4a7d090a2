"""The parts of a recording that each get an answer: its utterances, by channel and by speaker where that is asked."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from speaker_age.audio.reading import bare, open_array, open_recording, open_spooled
from speaker_age.audio.recording import Clip, Recording
from speaker_age.audio.sources import Spooled
from speaker_age.data.datadir import Utterance
from speaker_age.data.turns import Party
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.model.inputs import Input
from speaker_age.model.jobs import Job
from speaker_age.settings import Settings

ALL = "all"
Channels = int | str | Sequence[int | str] | None
# In a timeline, a speaker's turns are joined only across shorter gaps than this, and shorter stretches get no row.
TURN_SECONDS = 1.0


class Part(NamedTuple):
    utterance: Utterance
    channel: int | None = None  # only where several were asked for, or the turns lead to one
    speaker: str | None = None


@dataclass(frozen=True)
class Request:
    """What one call asks for."""

    settings: Settings
    sample_rate: int | None  # of arrays
    streams_are_raw: bool
    channels: list[int] | str | None  # ALL or several numbers; a single one is in `settings`
    timeline: bool


def channel_words(channel: Channels) -> list[str]:
    """Of 1, "all", "0 1", "0,1" or [0, 1]."""
    given = [] if channel is None else channel if isinstance(channel, list | tuple | range) else [channel]
    return list(dict.fromkeys(word for each in given for word in str(each).lower().replace(",", " ").split()))


def are_several(channel: Channels) -> bool:
    words = channel_words(channel)
    return ALL in words or len(words) > 1


@contextmanager
def opened(job: Job, request: Request) -> Iterator[list[tuple[Part, Clip | UserError]]]:
    """Each part with its clip, or with the reason why it has none. Threads may read the clips side by side."""
    utterances = job.source.utterances
    try:
        recording = _open(job.source, request)
    except UserError as reason:
        yield [(Part(utterance), bare(reason)) for utterance in utterances]
        return
    with closing(recording):
        if job.parties:
            yield [pair for party in job.parties for pair in _of_party(party, job, recording, request)]
        else:
            yield [pair for utterance in utterances for pair in _of_utterance(utterance, recording, request)]


def _open(source: Input, request: Request) -> Recording:
    how = request.settings.audio
    if source.given is None:
        return open_recording(source.utterances, how, request.settings.run.allow_pipes)
    if isinstance(source.given, UserError):
        raise source.given
    if isinstance(source.given, Spooled):
        return open_spooled(source.given, how, request.streams_are_raw)
    return open_array(source.given, request.sample_rate or 0, how.sample_rate or 0)


def _of_utterance(
    utterance: Utterance, recording: Recording, request: Request
) -> Iterator[tuple[Part, Clip | UserError]]:
    """A segment's own channel overrides the others."""
    channels: Sequence[int | None] = [request.settings.audio.channel]
    if utterance.channel is not None:
        channels = [utterance.channel]
    elif request.channels:
        channels = range(recording.channels) if isinstance(request.channels, str) else request.channels
    for channel in channels:
        part = Part(utterance, channel if request.channels else None)
        try:
            notes = [] if part.channel is None else recording.check_own_voice(part.channel)
            yield part, _with_notes(recording.cut(utterance.start, utterance.end, channel), notes)
        except UnusableAudio as reason:
            yield part, bare(reason)


def _of_party(
    party: Party, job: Job, recording: Recording, request: Request
) -> Iterator[tuple[Part, Clip | UserError]]:
    """Diarisers hear a call's two sides mixed, so a speaker's channel is found here unless it is given."""
    channel = request.settings.audio.channel if party.channel is None else party.channel
    part = Part(
        job.source.utterances[0], recording.channel_of(party.spans) if channel is None else channel, party.speaker
    )
    for spans in _stretches(party.spans) if request.timeline else [party.spans]:
        try:
            yield part, _with_notes(recording.cut_turns(spans, part.channel), job.notes)
        except UnusableAudio as reason:
            yield part, bare(reason)


def _stretches(spans: Array) -> list[Array]:
    """Turns (n, 2) in groups that no other speaker's long turn interrupts."""
    groups = np.split(spans, 1 + np.flatnonzero(spans[1:, 0] - spans[:-1, 1] >= TURN_SECONDS))
    return [group for group in groups if np.diff(group).sum() >= TURN_SECONDS] or [spans]


def _with_notes(clip: Clip, notes: Sequence[str]) -> Clip:
    return replace(clip, notes=[*clip.notes, *notes])
