"""What preparers and tools print about the data that they keep and drop."""

from collections import Counter
from collections.abc import Sequence

from speaker_age.data.datadir import Utterance, by_speaker
from speaker_age.data.speakers import MAX_AGE_SPREAD, lookalikes, too_far_apart
from speaker_age.files.text import counted, shown


def describe(utterances: Sequence[Utterance]) -> str:
    """One line on the utterances, speakers, genders, ages and classes, and on speakers whose labels look wrong."""
    genders = Counter({u.speaker: u.gender for u in utterances}.values())
    words = {"f": "female", "m": "male", None: "of unknown gender"}
    mix = ", ".join(f"{genders[gender]:,} {word}" for gender, word in words.items() if genders[gender])
    parts = [f"{counted(len(utterances), 'utterance')} from {counted(genders.total(), 'speaker')} ({mix})"]
    if ages := [u.age for u in utterances if u.age is not None]:
        share = f" for {counted(len(ages), 'utterance')}" if len(ages) < len(utterances) else ""
        parts.append(f"ages {min(ages):g} to {max(ages):g}{share}")
    if decades := sum(u.age_is_inexact for u in utterances):
        parts.append(f"{decades:,} of the ages are decade midpoints or ranges, not exact")
    if classes := Counter(u.label for u in utterances if u.label):
        parts.append("classes " + shown(", ".join(f"{name} {classes[name]:,}" for name in sorted(classes))))
    return "; ".join(parts + _doubts(by_speaker(utterances)))


def _doubts(speakers: dict[str, list[Utterance]]) -> list[str]:
    """A data directory may mean both of these, so they are said and not refused."""
    doubts = []
    ages = {name: [u.age for u in own if u.age is not None] for name, own in speakers.items()}
    if wide := [name for name, own in ages.items() if own and too_far_apart(min(own), max(own))]:
        examples = _first_few([f"{name}: {min(ages[name]):g} to {max(ages[name]):g}" for name in wide])
        doubts.append(
            f"{counted(len(wide), 'speaker')} with ages more than {MAX_AGE_SPREAD:g} years apart ({examples})"
        )
    if alike := lookalikes(speakers, speakers):
        examples = _first_few([f"{first} and {name}" for name, first in alike.items()])
        doubts.append(f"{counted(len(alike), 'pair')} of speakers who differ only in spelling ({examples})")
    return doubts


def _first_few(examples: list[str]) -> str:
    return ", ".join(map(shown, examples[:3])) + (", ..." if examples[3:] else "")


class Notes:
    """What a preparer drops or doubts, counted by reason."""

    def __init__(self) -> None:
        self._examples: dict[str, list[str]] = {}

    def drop(self, reason: str, example: object) -> None:
        self.warn(f"dropped, {reason}", example)

    def warn(self, reason: str, example: object) -> None:
        self._examples.setdefault(reason, []).append(str(example))

    def lines(self) -> list[str]:
        return [f"{reason}: {len(found):,} ({_first_few(found)})" for reason, found in self._examples.items()]
