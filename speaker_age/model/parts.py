"""The parts of a recording that each get an answer: its utterances, by channel and by speaker where that is asked."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from speaker_age.audio.reading import bare, open_array, open_recording, open_spooled
from speaker_age.audio.recording import Clip, Recording
from speaker_age.audio.sources import Spooled
from speaker_age.data.datadir import Utterance
from speaker_age.data.turns import Party, Turns
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files.text import shown
from speaker_age.model.inputs import Recorded
from speaker_age.settings import Settings

ALL = "all"
Channels = int | str | Sequence[int | str] | None
TurnsFile = str | os.PathLike[str] | None


class Part(NamedTuple):
    utterance: Utterance
    channel: int | None = None  # only where several were asked for
    speaker: str | None = None


@dataclass(frozen=True)
class Job:
    """A recording, and what to take from it."""

    recorded: Recorded
    parties: list[Party] | None = None
    notes: tuple[str, ...] = ()


def channel_words(channel: Channels) -> list[str]:
    """Of 1, "all", "0 1", "0,1" or [0, 1]."""
    given = [] if channel is None else channel if isinstance(channel, list | tuple | range) else [channel]
    return list(dict.fromkeys(word for each in given for word in str(each).lower().replace(",", " ").split()))


def are_several(channel: Channels) -> bool:
    words = channel_words(channel)
    return ALL in words or len(words) > 1


def jobs_with_turns(recordings: Iterable[Recorded], turns: Turns, only_one: bool) -> Iterator[Job]:
    """A file for one recording also fits `only_one` input of another name, since a stream has none."""
    for place, problem in turns.problems.items():
        yield Job(Recorded([Utterance(place, place, "", "")], UserError(problem)))
    taken: dict[str, str] = {}
    for recorded in recordings:
        first, notes = recorded.utterances[0], tuple[str, ...]()
        whole = replace(recorded, utterances=[replace(first, id=first.recording, start=0.0, end=None, channel=None)])
        name = turns.name_for(first.recording) or turns.name_for(first.audio)
        if name is None and only_one and len(turns.by_recording) == 1:
            name = next(iter(turns.by_recording))
            notes = (f"the turns are those of '{shown(name)}', the only recording in their file",)
        if isinstance(recorded.given, UserError):
            yield Job(whole)
        elif name is None:
            reason = f"{turns.path} has no turns for it. Its turns have to name it, as {Path(first.recording).stem}"
            yield Job(replace(whole, given=UserError(reason)))
        elif taken.setdefault(name, first.recording) != first.recording:
            reason = f"the turns of '{shown(name)}' fit {taken[name]} too. In {turns.path}, name each with its folder"
            yield Job(replace(whole, given=UserError(reason)))
        else:
            yield Job(whole, turns.parties(name), notes)


def clips_of(
    job: Job, channels: list[int] | str | None, sample_rate: int | None, is_raw: bool, settings: Settings
) -> Iterator[tuple[Part, Clip | UserError]]:
    """`channels` is ALL, or several numbers, or None for the one in `settings`. Read a clip before you ask for more."""
    try:
        recording = _open(job.recorded, sample_rate, is_raw, settings)
    except UserError as reason:
        yield from [(Part(utterance), bare(reason)) for utterance in job.recorded.utterances]
        return
    with closing(recording):
        for utterance in job.recorded.utterances:
            for party in job.parties or (None,):
                own = party.channel if party and party.channel is not None else utterance.channel
                for channel in _chosen(channels, own, recording, settings):
                    is_named = channels or (party and party.channel is not None)
                    part = Part(utterance, channel if is_named else None, party.speaker if party else None)
                    yield part, _clip(recording, utterance, channel, party, bool(channels), job.notes)


def _open(recorded: Recorded, sample_rate: int | None, is_raw: bool, settings: Settings) -> Recording:
    if recorded.given is None:
        return open_recording(recorded.utterances, settings.audio, settings.run.allow_pipes)
    if isinstance(recorded.given, UserError):
        raise recorded.given
    if isinstance(recorded.given, Spooled):
        return open_spooled(recorded.given, settings.audio, is_raw)
    return open_array(recorded.given, sample_rate or 0, settings.audio.sample_rate or 0)


def _chosen(
    channels: list[int] | str | None, own: int | None, recording: Recording, settings: Settings
) -> Sequence[int | None]:
    """A segment's or a turn's own channel overrides the others."""
    if own is not None or not channels:
        return [settings.audio.channel if own is None else own]
    return range(recording.channels) if isinstance(channels, str) else channels


def _clip(
    recording: Recording,
    utterance: Utterance,
    channel: int | None,
    party: Party | None,
    side_by_side: bool,
    notes: tuple[str, ...],
) -> Clip | UserError:
    try:
        if side_by_side and channel is not None:
            recording.require_own_voice(channel)
        if party:
            clip = recording.cut_turns(party.spans, channel)
        else:
            clip = recording.cut(utterance.start, utterance.end, channel)
        return replace(clip, notes=[*clip.notes, *notes])
    except UnusableAudio as reason:
        return bare(reason)
