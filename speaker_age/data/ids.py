"""Ids that Kaldi accepts: one word each, and in the same order as their speakers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from speaker_age.data.datadir import Utterance

# A speaker's ids sort together only if the joint sorts before whatever follows that name in a longer one:
# "-" fails for Anne and Anne-Marie.
JOINTS = "-+!"


def as_id(name: str) -> str:
    """One word, with underscores for spaces and slashes, and one spelling for each accented letter."""
    return re.sub(r"[\s/\x00-\x1f\x7f\ufeff]+", "_", unicodedata.normalize("NFC", name))


def in_speaker_order(utterances: Sequence[Utterance]) -> bool:
    """Whether sorting by id also sorts by speaker, with no id used twice."""
    pairs = pairwise(sorted((u.id, u.speaker) for u in utterances))
    return all(key != next_key and speaker <= next_speaker for (key, speaker), (next_key, next_speaker) in pairs)


def prefix_speakers(utterances: Sequence[Utterance]) -> list[Utterance]:
    """The same utterances in the same order, with ids that begin with their speaker."""
    for joint in JOINTS:
        renamed = [_prefixed(u, u.speaker + joint) for u in utterances]
        if in_speaker_order(renamed):
            break
    return renamed


def _prefixed(utterance: Utterance, prefix: str) -> Utterance:
    key = prefix + utterance.id.removeprefix(prefix)
    return replace(utterance, id=key, recording=key if utterance.recording == utterance.id else utterance.recording)
