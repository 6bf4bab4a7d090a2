"""Who speaks when, from an RTTM file as diarisers write it, or from a Praat TextGrid."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speaker_age.data.fields import is_number, parse_number
from speaker_age.dsp.spans import without_overlaps
from speaker_age.errors import UserError
from speaker_age.files.text import numbered_lines, shown
from speaker_age.hints import Array

RTTM_FORM = "SPEAKER <recording> <channel> <start> <duration> <NA> <NA> <speaker> <NA> <NA>"
# The other kinds of line in NIST's format, which say nothing about turns.
OTHER_RECORDS = {"SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER"}
OTHER_RECORDS |= {"EDIT", "IP", "CB", "A/P", "SU"}
# Names may hold spaces. A speaker's runs up to the two fields of scores, and keeps a whole number, as in "Speaker 1".
SCORE = r"<?NA>?|-?\d*\.\d+(?:e-?\d+)?|-?\d+e-?\d+"
RTTM_LINE = re.compile(
    rf"SPEAKER\s+(.+?)\s+(\S+)\s+([-+\d.,e]+)\s+([-+\d.,e]+)\s+[^\s\d]\S*\s+\S+\s+(.+?)(?:\s+(?:{SCORE})(?:\s+.*)?)?",
    re.I,
)
ROUNDING_SECONDS = 0.1  # some diarisers start a little before the recording does
SPEAKER_TIER = re.compile(r"speakers?|spk|turns?|who|diari[sz]ation", re.I)
SPEAKER_LABEL = re.compile(r"(?:speaker|spk|s)[ _-]?\d+", re.I)
# As the Montreal Forced Aligner and WebMAUS name them.
ALIGNER_TIER = re.compile(r"(?:(.*) - )?(?:words?|phones?|utterances?|(?:ORT|KAN|KAS)(?:-MAU)?|MAU|MAS|TRN)", re.I)
PAUSE_LABELS = {"", "sil", "silence", "silent", "sp", "<sil>", "<p:>", "pause", "#", "_"}
MOST_LABELS = 12  # a lone tier with more, which seldom repeat, holds words, not the names of speakers


class Turn(NamedTuple):
    speaker: str
    start: float
    end: float
    channel: str = ""


class Party(NamedTuple):
    """One speaker of one recording."""

    speaker: str
    channel: int | None  # only where the file tells several apart
    spans: Array  # (n, 2) in seconds, without those in which anyone else speaks too


@dataclass(frozen=True)
class Turns:
    path: Path
    by_recording: dict[str, list[Turn]]
    problems: dict[str, str] = field(default_factory=dict)  # by place; they cost only the turn on that line

    @cached_property
    def _channels(self) -> list[str]:
        return sorted({turn.channel for own in self.by_recording.values() for turn in own})

    def parties(self, name: str) -> list[Party]:
        """In the order in which they first speak on each channel."""
        channels: dict[str, dict[str, list[Turn]]] = defaultdict(lambda: defaultdict(list))
        for turn in sorted(self.by_recording[name], key=lambda turn: turn.start):
            channels[turn.channel][turn.speaker].append(turn)
        parties = []
        for channel in sorted(channels):
            number = self._channels.index(channel) if len(self._channels) > 1 else None
            spans = [np.array([(turn.start, turn.end) for turn in own]) for own in channels[channel].values()]
            for speaker, alone in zip(channels[channel], without_overlaps(spans), strict=True):
                parties.append(Party(speaker, number, alone))
        return parties


def read_turns(path: Path) -> Turns:
    turns = _read_textgrid(path) if path.suffix.lower() == ".textgrid" else _read_rttm(path)
    if not turns.by_recording:
        first = next((f" {place}: {why}." for place, why in turns.problems.items()), "")
        raise UserError(f"{path} holds no turns.{first} Name an RTTM file, or a file that ends in .TextGrid.")
    return turns


def _read_rttm(path: Path) -> Turns:
    turns = Turns(path, {})
    for number, line in numbered_lines(path):
        if line.startswith((";", "#")) or line.split()[0].upper() in OTHER_RECORDS:
            continue
        if not (found := RTTM_LINE.fullmatch(line)) or not (is_number(found[3]) and is_number(found[4])):
            turns.problems[f"{path}:{number}"] = f"cannot read '{shown(line)}'. Write {RTTM_FORM}"
            continue
        start, duration = parse_number(found[3]), parse_number(found[4])
        if start < -ROUNDING_SECONDS or duration < 0 or found[5].upper() == "<NA>":
            turns.problems[f"{path}:{number}"] = "a turn needs a speaker, and times of 0 or more. Correct the line"
        else:
            turn = Turn(found[5], max(start, 0), round(start + duration, 6), found[2])
            turns.by_recording.setdefault(found[1], []).append(turn)
    return turns


def _read_textgrid(path: Path) -> Turns:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except PraatioException, ValueError, LookupError, AttributeError, TypeError:
        raise UserError(f"{path} is not a TextGrid, or is damaged. In Praat, save it again as a text file.") from None
    tiers = {
        tier.name.strip(): [Turn(label.strip(), start, end) for start, end, label in tier.entries]
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }
    spoken = {name: [turn for turn in own if turn.speaker.lower() not in PAUSE_LABELS] for name, own in tiers.items()}
    turns = _turns_of_tiers({name: own for name, own in spoken.items() if own}, path)
    found = Turns(path, {path.stem: turns} if turns else {})
    if turns and (hidden := [party.speaker for party in found.parties(path.stem) if not len(party.spans)]):
        raise UserError(
            f"{path}: other tiers overlap all of '{shown(hidden[0])}', so they cannot all be speakers. Remove the "
            "tiers that are not, or add a tier 'speakers' whose labels name them."
        )
    return found


def _turns_of_tiers(tiers: dict[str, list[Turn]], path: Path) -> list[Turn]:
    """Either one tier's labels name the speakers, or each speaker has tiers of their own."""
    if named := [name for name in tiers if SPEAKER_TIER.fullmatch(name)]:
        return tiers[named[0]]
    owners = {name: found[1] or path.stem if (found := ALIGNER_TIER.fullmatch(name)) else name for name in tiers}
    if len(tiers) == 1 and not ALIGNER_TIER.fullmatch(name := next(iter(tiers))):
        labels = {turn.speaker for turn in tiers[name]}
        if all(SPEAKER_LABEL.fullmatch(label) for label in labels):
            return tiers[name]
        if 1 < len(labels) <= max(MOST_LABELS, len(tiers[name]) / 5) and all(
            len(label.split()) <= 2 for label in labels
        ):
            raise UserError(
                f"{path}: the labels of the tier '{shown(name)}' may be speakers or words. If they are speakers, "
                "rename the tier to 'speakers'; if they are one person's words, to 'words'."
            )
    return [turn._replace(speaker=owners[name]) for name, own in tiers.items() for turn in own]
