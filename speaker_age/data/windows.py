"""Windows: the stretches of speech that archives hold entries for, and the `windows` table that lists them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from speaker_age.data.keyed import read_table

WINDOWS = "windows"


class Window(NamedTuple):
    """Its utterance leads to its recording, channel, speaker and labels."""

    id: str  # that of the utterance, unless it is one of several windows (UTT#0001) or a degraded copy (UTT#copy1)
    utterance: str
    copy: int = 0  # 0 for the audio as it is, or the number of a degraded copy
    start: float = 0.0  # in the recording; the stretch that no earlier window has
    end: float = 0.0
    seconds: float = 1.0  # of speech in that stretch, and so the window's weight in the utterance's answer
    bandwidth: float = 0.0  # in Hz; 0 where the audio was never seen, as for features made elsewhere
    checksum: str = "-"  # of the samples, by which a copy of the same audio is recognised

    def row(self) -> str:
        """Its line of the table, after the id."""
        numbers = f"{self.start:.2f} {self.end:.2f} {self.seconds:.3f} {self.bandwidth:.0f}"
        return f"{self.utterance} {self.copy} {numbers} {self.checksum}"


def window_id(utterance: str, number: int) -> str:
    """For one of several windows, counted from 1."""
    return f"{utterance}#{number:04d}"


def window_of(key: str) -> Window:
    """All that a key says by itself, for an archive that has lost its table or never had one."""
    found = re.fullmatch(r"(.+?)(#\d{4,})?(?:#copy(\d+))?", key)
    assert found
    return Window(key, found[1], int(found[3] or 0))


def read_windows(folder: Path) -> list[Window]:
    windows = []
    for key, row in read_table(folder / WINDOWS).items():
        utterance, copy, start, end, seconds, hertz, checksum = row.split()
        numbers = float(start), float(end), float(seconds), float(hertz)
        windows.append(Window(key, utterance, int(copy), *numbers, checksum))
    return windows


def by_utterance(windows: Iterable[Window]) -> dict[str, list[Window]]:
    """Each utterance's windows, in the order given."""
    groups: dict[str, list[Window]] = {}
    for window in windows:
        groups.setdefault(window.utterance, []).append(window)
    return groups
