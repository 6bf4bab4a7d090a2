"""A recording decoded once, checked and resampled, from which utterances are cut."""

import os
import tempfile
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import IO

import numpy as np

from speaker_age.audio.channels import mixing_weights
from speaker_age.audio.decoders import BLOCK_VALUES, Block
from speaker_age.dsp.crosstalk import own_cells
from speaker_age.dsp.foreground import CELLS_PER_SECOND
from speaker_age.dsp.spans import intersection, spans_where
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array

MIN_RATE, MAX_RATE = 4_000, 768_000
MAX_CHANNELS = 64
MAX_UTTERANCE_HOURS = 4
MAX_OVERSHOOT_SECONDS = 0.5  # Kaldi's limit
MAX_MAGNITUDE = 2.0**32  # floats on the scale of 32-bit integers still pass
# A longer recording waits in a temporary file: whether it is whole, and how its channels relate, shows only at its end.
MEMORY_BYTES = 1 << 25


class Recording:
    """Float32 samples (frames, channels) at `rate`. Close it after use."""

    def __init__(self, blocks: Iterator[Block], name: str, rate: int, max_hours: float, notes: list[str]) -> None:
        self.name, self.rate, self.frames, self.notes = name, rate, 0, notes
        self._file: IO[bytes] | None = None
        self._cell, self._own = round(rate / CELLS_PER_SECOND), dict[int, Array]()
        held: list[Array] = []
        try:
            for samples in _resampled(_checked(blocks, name, max_hours), rate):
                self.frames, self.channels = self.frames + len(samples), samples.shape[1]
                held.append(samples)
                if 4 * self.frames * self.channels > MEMORY_BYTES:
                    self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                    self._file.writelines(part.tobytes() for part in held)
                    self._file.flush()
                    held.clear()
            if not self.frames:
                raise UnusableAudio(f"{name} is empty: it holds no samples")
        except BaseException:
            self.close()
            raise
        self._samples = held[0] if len(held) == 1 else np.concatenate(held or [np.empty(0)])

    def close(self) -> None:
        if self._file:
            self._file.close()

    def cut(self, start: float, end: float | None, channel: int | None) -> Clip:
        """From `start` to `end` seconds, of one channel or else of their mixture."""
        return self._clip(np.array([self._span(start, end)]), channel, [])

    def cut_turns(self, turns: Array, channel: int | None) -> Clip:
        """The stretches (n, 2), in seconds and in order, one after the other."""
        seconds, notes = self.frames / self.rate, []
        if not len(turns):
            raise UnusableAudio("all of this speaker's turns overlap with another's, or are empty")
        if turns[0, 0] >= seconds:
            raise UnusableAudio(f"{self.name} lasts {seconds:.2f} s, and this speaker begins later. Check the turns")
        if turns[-1, 1] > seconds + MAX_OVERSHOOT_SECONDS:
            notes.append(f"the turns reach {turns[-1, 1]:g} s, but the recording ends at {seconds:.2f} s")
        spans = intersection(np.rint(turns * self.rate).clip(max=self.frames).astype(int), np.array([[0, self.frames]]))
        if not len(spans):
            raise UnusableAudio("this speaker's turns are too short")
        return self._clip(spans, channel, notes)

    def check_own_voice(self, channel: int) -> list[str]:
        """Where each channel is to get an answer, one speaker must not pass for two. It returns any notes."""
        if channel >= self.channels:
            raise self._no_such(channel)
        if not len(self.own_spans(channel)):
            raise UnusableAudio(f"channel {channel} has no voice of its own, only a faint copy of another channel")
        is_one_voice = self.channels > 1 and self._weights is not None
        return ["no two of its channels carry different voices"] if is_one_voice else []

    def channel_of(self, turns: Array) -> int | None:
        """The channel that has the largest share of its sound in these seconds (n, 2), where voices differ."""
        if self.channels == 1 or self._weights is not None:
            return None
        sums = np.cumsum(self._cell_powers, axis=0, dtype=float)
        first, last = np.rint(turns.T * self.rate / self._cell).clip(max=len(sums) - 1).astype(int)
        return int(np.argmax((sums[last] - sums[first]).sum(axis=0) / (sums[-1] + 1e-3 * sums[-1].max())))

    def _clip(self, spans: Array, channel: int | None, notes: list[str]) -> Clip:
        notes = [*self.notes, *notes]
        if self.channels == 1:
            if channel:
                notes.append(f"it has one channel, so that one was used and not channel {channel}")
            channel = 0
        elif channel is None:
            if self._weights is None:
                raise UnusableAudio(
                    f"{self.name} has {self.channels} channels that carry different sound, as in a two-party call. "
                    "Choose one with --channel (0 is the first); predict also takes --channel all"
                )
            if not self._weights.all():
                used = " and ".join(map(str, np.flatnonzero(self._weights)))
                notes.append(f"of its {self.channels} channels, only number {used} was used; --channel chooses one")
        elif not 0 <= channel < self.channels:
            raise self._no_such(channel)
        return Clip(self, spans, channel, notes)

    def _no_such(self, channel: int) -> UnusableAudio:
        return UnusableAudio(f"{self.name} has no channel {channel}. Choose from 0 to {self.channels - 1}")

    def own_spans(self, channel: int) -> Array:
        """The stretches of frames (n, 2) in which a channel holds more than a leak from the others."""
        if self.channels == 1:
            return np.array([[0, self.frames]])
        if channel not in self._own:
            edges = np.minimum(np.arange(len(self._cell_powers) + 1) * self._cell, self.frames)
            self._own[channel] = spans_where(own_cells(self._cell_powers, channel), edges)
        return self._own[channel]

    @cached_property
    def _cell_powers(self) -> Array:
        """Of the differences between samples, in which an offset, rumble or hum hardly shows. -> (cells, channels)."""
        slopes = (np.diff(block, axis=0, prepend=block[:1]) for block in self._blocks(0, self.frames))
        return np.concatenate([np.add.reduceat(each**2, np.arange(0, len(each), self._cell)) for each in slopes])

    def mono(self, first: int, last: int, channel: int | None) -> Array:
        """-> (last - first,)."""
        blocks = self._blocks(first, last)
        parts = [block @ self._weights if channel is None else block[:, channel] for block in blocks]
        return np.concatenate(parts, dtype=np.float32)

    @cached_property
    def _weights(self) -> Array | None:
        return mixing_weights(self._blocks(0, self.frames), self.rate)

    def _span(self, start: float, end: float | None) -> tuple[int, int]:
        seconds = self.frames / self.rate
        end = seconds if end is None else end
        if end > seconds + MAX_OVERSHOOT_SECONDS + 1e-6:
            raise UnusableAudio(
                f"{self.name} lasts {seconds:.2f} s, and a segment that ends at {end:g} s overshoots it by more than "
                f"{MAX_OVERSHOOT_SECONDS} s. Correct the segments file"
            )
        if not (0 <= start < min(end, seconds) and (end - start) * self.rate >= 0.999):
            raise UnusableAudio(f"{self.name} lasts {seconds:.2f} s: the segment from {start:g} to {end:g} s is empty")
        if end - start > 3600 * MAX_UTTERANCE_HOURS:
            raise _too_long(f"a segment of {self.name}", MAX_UTTERANCE_HOURS)
        first = min(round(start * self.rate), self.frames - 1)
        return first, min(max(round(end * self.rate), first + 1), self.frames)

    def _blocks(self, first: int, last: int) -> Iterator[Array]:
        step, frame_bytes = BLOCK_VALUES // self.channels // self._cell * self._cell, 4 * self.channels
        for start in range(first, last, step):
            count = min(step, last - start)
            if self._file:
                data = bytearray(os.pread(self._file.fileno(), count * frame_bytes, start * frame_bytes))
                yield np.frombuffer(data, np.float32).reshape(count, self.channels)
            else:
                yield self._samples[start : start + count]


@dataclass(frozen=True)
class Clip:
    """An utterance's mono samples, which are read as they are needed and only while the recording is open."""

    recording: Recording
    spans: Array  # (n, 2): the stretches of the recording's frames that it joins
    channel: int | None  # None for the mixture
    notes: list[str]  # what was assumed about the file, rather than read from it

    @cached_property
    def _edges(self) -> list[int]:
        """Where each span begins in the clip, and where the last ends."""
        return list(accumulate((stop - start for start, stop in self.spans.tolist()), initial=0))

    def _span_at(self, sample: int) -> int:
        return bisect_right(self._edges, sample) - 1

    def _frame_of(self, sample: int, span: int) -> int:
        """Where a sample of the clip lies in the recording."""
        return int(self.spans[span, 0]) + sample - self._edges[span]

    @property
    def length(self) -> int:
        return self._edges[-1]

    def without_leaks(self) -> Clip:
        """Of one side of a call, only the stretches that hold more than the other side's voice, leaking in."""
        if self.channel is None or self.recording.channels == 1:
            return self
        if len(spans := intersection(self.spans, self.recording.own_spans(self.channel))):
            return replace(self, spans=spans)
        return replace(self, notes=[*self.notes, f"channel {self.channel} holds only a faint copy of another"])

    def read(self, first: int = 0, last: int | None = None) -> Array:
        parts, last = [], self.length if last is None else min(last, self.length)
        for span in range(self._span_at(first), self._span_at(last - 1) + 1):
            start, stop = max(first, self._edges[span]), min(last, self._edges[span + 1])
            parts.append(self.recording.mono(self._frame_of(start, span), self._frame_of(stop, span), self.channel))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def times(self, first: int, last: int) -> tuple[float, float]:
        """When these samples begin and end in the recording, in seconds."""
        start, end = self._frame_of(first, self._span_at(first)), self._frame_of(last, self._span_at(last - 1))
        return start / self.recording.rate, end / self.recording.rate


def _too_long(name: str, hours: float) -> UnusableAudio:
    return UnusableAudio(f"{name} is longer than the limit of {hours:g} hours. Cut it into shorter pieces")


def _checked(blocks: Iterator[Block], name: str, max_hours: float) -> Iterator[tuple[Array, int]]:
    """Float32 samples (frames, channels) and their rate, as long as they are within the limits."""
    frames, layout = 0, None
    for samples, rate, total_seconds in blocks:
        channels = samples.shape[1]
        if not MIN_RATE <= rate <= MAX_RATE:
            raise UnusableAudio(f"{name} has a sample rate of {rate} Hz; {MIN_RATE} to {MAX_RATE} Hz can be used")
        if channels > MAX_CHANNELS:
            raise UnusableAudio(f"{name} has {channels} channels; up to {MAX_CHANNELS} can be used")
        if layout not in (None, (rate, channels)):
            raise UnusableAudio(f"{name} changes its sample rate or channels midway. Convert it to WAV")
        frames, layout = frames + len(samples), (rate, channels)
        if max(total_seconds, frames / rate) > 3600 * max_hours:
            raise _too_long(name, max_hours)
        if samples.dtype.kind == "f" and not float(np.abs(samples).max(initial=0)) <= MAX_MAGNITUDE:
            raise UnusableAudio(f"{name} holds non-finite samples (NaN or infinity), or absurdly large ones")
        yield _as_float(samples), rate


def _as_float(samples: Array) -> Array:
    """A float32 copy, with the full range of an integer type mapped to [-1, 1)."""
    floats = samples.astype(np.float32, order="C")
    if samples.dtype.kind != "f":
        floats *= 2.0 ** (1 - 8 * samples.itemsize)
    if samples.dtype.kind == "u":
        floats -= 1
    return floats


def _resampled(blocks: Iterator[tuple[Array, int]], rate: int) -> Iterator[Array]:
    resampler = None
    for samples, source_rate in blocks:
        if source_rate != rate and resampler is None:
            import soxr

            resampler = soxr.ResampleStream(source_rate, rate, samples.shape[1], "float32")
        yield resampler.resample_chunk(samples) if resampler else samples
    if resampler:
        yield resampler.resample_chunk(samples[:0], last=True)
