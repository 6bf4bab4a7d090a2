"""From a clip to its windows of conditioned speech. Training, scoring and prediction all get their samples here."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speaker_age.audio.recording import Clip
from speaker_age.data.windows import Window, window_id
from speaker_age.dsp.beeps import is_beep, steady_cells
from speaker_age.dsp.conditioning import condition
from speaker_age.dsp.features import find_speech, frame_sizes, speech_features
from speaker_age.dsp.foreground import CELLS_PER_SECOND, PIECE, Cut, cut_points, foreground, piece_levels
from speaker_age.dsp.frames import crop, detect_speech
from speaker_age.dsp.quality import NOT_SPEECH, SPEECH, bandwidth, clipped_samples, kind_of_sound
from speaker_age.dsp.spans import runs
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.settings import Settings

# The settings that decide where the windows lie and what they hold.
WINDOW_SETTINGS = ("audio", "windows", "speech_range", "min_speech", "frame_length", "frame_shift")
# Of those, the ones in which two sets of features or vectors have to agree.
CONDITIONING_SETTINGS = ("sample_rate", "high_pass", "high_pass_tolerance")
BLOCK_SECONDS = 30  # conditioned at once, with a little of each neighbour for the filter to settle in
OVERLAP_SECONDS = 0.2
MUCH_CLIPPED = 0.03


@dataclass(frozen=True)
class Excerpt:
    """A window with its samples."""

    window: Window
    samples: Array
    rate: int
    settings: Settings
    speech: tuple[Array, float]  # as `find_speech` gives it

    @cached_property
    def features(self) -> Array:
        return speech_features(self.samples, self.rate, self.settings.features, self.speech)

    @cached_property
    def cropped(self) -> Array:
        """The samples that hold the frames of --max-frames, for vectors that are not made from those frames."""
        crop_settings, speech = self.settings.crop, np.flatnonzero(self.speech[0])
        kept = crop(speech, crop_settings.max_frames, crop_settings.frame_position)
        length, shift = frame_sizes(self.rate, self.settings.features)
        return self.samples if len(kept) == len(speech) else self.samples[kept[0] * shift : kept[-1] * shift + length]


def window_seconds(settings: Settings) -> float:
    """Of speech, or 0 for no limit. A window is never shorter than what --max-frames crops from it."""
    crop_seconds = settings.crop.max_frames * settings.features.frame_shift / 1000
    stated = settings.windows.window_seconds
    return max(stated, round(1.2 * crop_seconds, 2)) if stated else 0


def conditioned(samples: Array, rate: int, settings: Settings) -> Array:
    return condition(samples, rate, settings.windows.high_pass, settings.windows.high_pass_tolerance)


def measured(window: Window, samples: Array, rate: int, settings: Settings, own_from: int = 0) -> Excerpt:
    """`window` with the speech and bandwidth of these samples. It owns the speech from the sample `own_from` on."""
    speech = find_speech(samples, rate, settings.features)
    shift = frame_sizes(rate, settings.features)[1]
    window = window._replace(
        seconds=round(np.count_nonzero(speech[0][own_from // shift :]) * settings.features.frame_shift / 1000, 3),
        bandwidth=bandwidth(samples, rate),
        checksum=f"{len(samples)}-{zlib.crc32(samples[::61].tobytes()):x}",
    )
    return Excerpt(window, samples, rate, settings, speech)


class Speech:
    """The main speaker's speech in one clip. Iterating gives its usable windows, or raises UnusableAudio if none is.

    Only a block or two of samples is held at a time, however long the clip.
    """

    def __init__(self, key: str, clip: Clip, settings: Settings) -> None:
        self.key, self.clip, self.settings = key, clip.without_leaks(), settings
        self.notes = list(self.clip.notes)
        self.rate = clip.recording.rate
        self._cell = round(self.rate / CELLS_PER_SECOND)
        self._block_cells = BLOCK_SECONDS * CELLS_PER_SECOND
        self._blocks: dict[int, Array] = {}
        self._clipped: dict[int, int] = {}

    def __iter__(self) -> Iterator[Excerpt]:
        power = self._cell_power()
        beeps = self._beeps(power)
        cells = self._foreground(np.where(beeps, 0, power), beeps)
        size = round(window_seconds(self.settings) * CELLS_PER_SECOND)
        cuts = [Cut(0, 0, len(cells))]
        if 0 < size < len(cells):
            cuts = cut_points(detect_speech(power[cells], self.settings.features.speech_range), size)
        reasons, found = [], False
        for number, cut in enumerate(cuts, start=1):
            try:
                excerpt = self._excerpt(window_id(self.key, number) if len(cuts) > 1 else self.key, cells, cut)
            except UnusableAudio as reason:
                reasons.append(str(reason))
                continue
            if excerpt.window.seconds:
                found = True
                yield excerpt
        if not found:
            raise UnusableAudio(max(reasons, key=reasons.count, default="silence"))

    def _cell_power(self) -> Array:
        """This is the first pass over the clip, so it also notes any clipping."""
        powers = []
        for number in range(-(-self.clip.length // (self._block_cells * self._cell))):
            block = self._block(number)
            whole = block[: len(block) - len(block) % self._cell].reshape(-1, self._cell)
            powers.append(np.vecdot(whole, whole))
            if len(rest := block[whole.size :]):
                powers.append([rest @ rest])
        if (share := sum(self._clipped.values()) / self.clip.length) >= MUCH_CLIPPED:
            self.notes.append(f"{share:.0%} of the samples are clipped, which distorts a voice")
        return np.concatenate(powers) / self._cell

    def _beeps(self, power: Array) -> Array:
        """Which cells hold a beep that is loud enough to matter, or lie next to one. -> (cells,) of bool."""
        beeps = np.zeros(len(power), bool)
        if not self.settings.windows.background_gap or {"tone", "held"} & set(self.settings.windows.sounds or ()):
            return beeps
        steady = np.flatnonzero(steady_cells(power, piece_levels(power).max() / 30))
        for first, last in runs(steady):
            sample = np.arange(first, min(last, first + PIECE))
            beeps[max(first - 1, 0) : last + 1] = is_beep(self._read(sample), self.rate)
        return beeps if power[~beeps].sum() > 1e-4 * power.sum() else np.zeros_like(beeps)  # beeps alone are refused

    def _foreground(self, power: Array, beeps: Array) -> Array:
        """The numbers of the cells that are kept. If talk is among the others, a note says so."""
        gap = self.settings.windows.background_gap
        kept = np.ones(len(power), bool)
        if gap:
            kept = foreground(power, gap, lambda piece: self._is_voice(piece, beeps))
        if (left_out := np.count_nonzero(~kept & ~beeps)) >= PIECE:
            piece = int(piece_levels(power * ~kept).argmax())
            cells = piece * PIECE + np.flatnonzero(~(kept | beeps)[piece * PIECE : (piece + 1) * PIECE])
            if len(cells) and kind_of_sound(self._read(cells), self.rate) == SPEECH:
                self.notes.append(
                    f"{left_out / CELLS_PER_SECOND:.0f} s that are much fainter than the main voice were taken for "
                    f"background and left out (--background-gap {gap:g})"
                )
        return np.flatnonzero(kept & ~beeps)

    def _is_voice(self, piece: int, beeps: Array) -> bool:
        cells = piece * PIECE + np.flatnonzero(~beeps[piece * PIECE : (piece + 1) * PIECE])
        return self._refusal(self._read(cells)) is None

    def _refusal(self, samples: Array) -> str | None:
        sound = kind_of_sound(samples, self.rate)
        return None if sound == SPEECH or sound in (self.settings.windows.sounds or ()) else NOT_SPEECH[sound]

    def _excerpt(self, key: str, cells: Array, cut: Cut) -> Excerpt:
        samples = self._read(cells[cut.first : cut.last])
        first, last = int(cells[cut.own]) * self._cell, min(int(cells[cut.last - 1] + 1) * self._cell, self.clip.length)
        window = Window(key, self.key, 0, *self.clip.times(first, last))
        excerpt = measured(window, samples, self.rate, self.settings, (cut.own - cut.first) * self._cell)
        if reason := self._refusal(samples):
            raise UnusableAudio(reason)
        return excerpt

    def _read(self, cells: Array) -> Array:
        """The conditioned samples of these cells, as far as the clip goes."""
        parts, size = [], self._block_cells * self._cell
        for first, last in runs(cells):
            start, stop = first * self._cell, min(last * self._cell, self.clip.length)
            for number in range(start // size, (stop - 1) // size + 1):
                parts.append(self._block(number)[max(start - number * size, 0) : stop - number * size])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _block(self, number: int) -> Array:
        if number not in self._blocks:
            size = self._block_cells * self._cell
            overlap = round(OVERLAP_SECONDS * self.rate)
            first = max(number * size - overlap, 0)
            samples = self.clip.read(first, (number + 1) * size + overlap)
            self._clipped[number] = clipped_samples(samples)
            block = conditioned(samples, self.rate, self.settings)[number * size - first :][:size]
            self._blocks = {n: kept for n, kept in self._blocks.items() if abs(n - number) == 1} | {number: block}
        return self._blocks[number]
