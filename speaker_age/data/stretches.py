"""The stretch of a recording, and the channel, that a row of a table stands for."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from speaker_age.data.fields import BLANKS
from speaker_age.data.spreadsheet import Spreadsheet
from speaker_age.data.time_columns import TIMES, seconds_per_unit
from speaker_age.data.units import decimal_marks, parse_seconds
from speaker_age.files.text import shown

ROUNDING_SECONDS = 1.0  # tables often give times in whole seconds
NAMED_CHANNELS = {"l": 0, "left": 0, "a": 0, "r": 1, "right": 1, "b": 1}
ALL_CHANNELS = {"mono", "stereo", "both", "mix", "mixed"}
_WHOLE_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d)")


class Extent(NamedTuple):
    """How much audio a file holds."""

    seconds: float
    channels: int


class Stretch(NamedTuple):
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


class StretchReader:
    """Reads the times and the channel of each row. What a single cell leaves open, the rest of its column settles."""

    def __init__(
        self, table: Spreadsheet, rows: Iterable[Mapping[str, str]], duration_cuts: bool, first_channel: int | None
    ) -> None:
        self._table, self._duration_cuts, self._first_channel = table, duration_cuts, first_channel
        self._units = {name: seconds_per_unit(table, name) for name in TIMES if name in table.columns}
        self._marks = decimal_marks((row[name] for row in rows for name in self._units), table.separator)

    def read(self, cells: Mapping[str, str], extent: Extent | None) -> Stretch:
        """`extent` is None for a file that cannot be decoded, whose times go unchecked. Raises a ValueError."""
        start, end = self._bounds(self._times(cells, extent.seconds if extent else 0), extent)
        if end is not None and end <= start:
            raise ValueError(f"{start:g} to {end:g} s is no stretch of audio. The end must come after the start")
        return within(Stretch(start, end), extent)._replace(channel=self._channel(cells.get("channel", ""), extent))

    def _times(self, cells: Mapping[str, str], longest: float) -> dict[str, float | None]:
        """The times that a row gives. An end of -1 is None: the end of the file, as in Kaldi."""
        times: dict[str, float | None] = {}
        for name, unit in self._units.items():
            if (name, cells[name]) == ("end", "-1"):
                times[name] = None
            elif cells[name].lower() not in BLANKS:
                try:
                    times[name] = parse_seconds(cells[name], unit, self._marks, longest)
                except ValueError as error:
                    raise ValueError(f"{error}. If these are no times, add {self._ignoring(name)}") from None
        return times

    def _bounds(self, times: Mapping[str, float | None], extent: Extent | None) -> tuple[float, float | None]:
        start, end, duration = times.get("start") or 0.0, times.get("end"), times.get("duration")
        if duration is not None and times.keys() == {"duration"}:
            return 0.0, self._end_by_duration(duration, extent)
        if times and "start" in self._units and "start" not in times:
            raise ValueError("this row has an end but no start. Fill it in")
        if times.keys() == {"start"} and len(self._units) > 1:
            raise ValueError("this row has a start but no end. Fill it in")
        if duration is not None and "end" not in times:
            return start, round(start + duration, 6)
        if duration is not None and end is not None:
            self._check_duration(duration, end - start, extent)
        return start, end

    def _end_by_duration(self, duration: float, extent: Extent | None) -> float | None:
        """Without a start, a duration is most often the length of the whole file."""
        if self._duration_cuts and "start" not in self._units:
            return duration
        if extent and duration < extent.seconds - ROUNDING_SECONDS:
            raise ValueError(
                f"the file lasts {extent.seconds:.2f} s, and nothing says where these {duration:g} s start. "
                f"Give a start, or for the whole file add {self._ignoring('duration')}"
            )
        return None

    def _check_duration(self, duration: float, span: float, extent: Extent | None) -> None:
        lengths = [span, extent.seconds] if extent else [span]
        if span > 0 and all(abs(duration - length) > ROUNDING_SECONDS for length in lengths):
            raise ValueError(
                f"start and end are {span:g} s apart, but the duration is {duration:g} s. "
                f"Correct one of them, or add {self._ignoring('duration')}"
            )

    def _channel(self, text: str, extent: Extent | None) -> int | None:
        word = text.lower()
        if word in BLANKS or word in ALL_CHANNELS:
            return None
        number = channel_number(word)
        if number is None and word not in NAMED_CHANNELS:
            remedy = f"Write a number, left or right, or add {self._ignoring('channel')}"
            raise ValueError(f"'{shown(text)}' is not a channel. {remedy}")
        if number is None:
            channel = NAMED_CHANNELS[word]
        elif self._first_channel is not None:
            channel = number - self._first_channel
        else:
            raise ValueError(f"channel {number} may be counted from 0 or from 1. Add --first-channel 0 or 1")
        if channel < 0 or (extent and channel >= extent.channels):
            raise ValueError(f"the file has no channel '{text}'. Correct it, or add {self._ignoring('channel')}")
        return None if extent and extent.channels == 1 else channel

    def _ignoring(self, name: str) -> str:
        return f"--ignore-column '{shown(self._table.title(name))}'"


def within(stretch: Stretch, extent: Extent | None) -> Stretch:
    """The stretch without an overshoot that comes from rounding. Raises a ValueError for a larger one."""
    start, end, channel = stretch
    if extent is None:
        return stretch
    if start >= extent.seconds or (end or 0) > extent.seconds + ROUNDING_SECONDS:
        raise ValueError(
            f"the file lasts {extent.seconds:.2f} s, and this row reaches to {end or start:g} s. "
            "Correct the times, or put their unit in the titles, as in 'start (ms)'"
        )
    return Stretch(start, end and min(end, extent.seconds), channel if extent.channels > 1 else None)


def typed_as_minutes(times: Iterable[tuple[str, Extent | None]]) -> bool:
    """A spreadsheet stores a typed 1:12 as 1:12:00. It shows in that no time has seconds, and most miss their file."""
    clocks = [(found, extent) for text, extent in times if (found := _WHOLE_CLOCK.fullmatch(text)) and extent]
    if any(found[3] != "00" for found, _ in clocks):
        return False
    seconds = [(3600 * int(found[1]) + 60 * int(found[2]), extent.seconds) for found, extent in clocks]
    beyond = [time > length + ROUNDING_SECONDS for time, length in seconds if time]
    return 2 * sum(beyond) > len(beyond)


def as_minutes(text: str) -> str:
    return text.removesuffix(":00") if _WHOLE_CLOCK.fullmatch(text) else text


def channel_number(text: str) -> int | None:
    match = re.fullmatch(r"(?:ch(?:annel)? ?)?(\d{1,3})(?:[.,]0)?", text.lower())
    return int(match[1]) if match else None


def first_channel_of(cells: Iterable[tuple[str, Extent | None]]) -> int | None:
    """Whether these channels count from 0 or from 1, if they show it: by a 0, or by a 2 for a stereo file."""
    numbers = [(channel_number(text), extent) for text, extent in cells]
    if any(number == 0 for number, _ in numbers):
        return 0
    return 1 if any(extent and number == extent.channels for number, extent in numbers) else None
