"""A training and a test side that share neither a speaker nor any sound, as stage 0 demands."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from speaker_age.audio.shared import Shared, shared_audio
from speaker_age.data.datadir import Utterance
from speaker_age.data.summary import Notes
from speaker_age.files.text import Problems, shown


def with_joint_speakers(utterances: Sequence[Utterance], folder: Path, notes: Notes) -> list[Utterance]:
    """The utterances, with one name for all the speakers who must stay together because their audio overlaps."""
    problems, links = Problems(), []
    for pair in shared_audio(utterances):
        one, other = pair
        if one.speaker != other.speaker and pair.is_copy:
            speakers = f"{shown(one.speaker)} and {shown(other.speaker)}"
            problems.add("copy", f"{shown(one.id)} and {shown(other.id)} are the same audio, of speakers {speakers}")
        elif one.speaker != other.speaker:
            links.append(pair)
        elif pair.is_copy:
            notes.warn("copies of the same audio within a speaker, which count twice", f"{one.id} and {other.id}")
    problems.raise_any(
        folder,
        "Delete the wrong one of each pair from utt2spk, and run utils/fix_data_dir.py. "
        "If the two speakers are one person, give them one id as well.",
    )
    leaders = _leaders(links)
    for speaker, leader in leaders.items():
        if speaker != leader:
            notes.warn("speakers who stay with another, because their audio overlaps", f"{speaker} with {leader}")
    return [replace(u, speaker=leaders[u.speaker]) if u.speaker in leaders else u for u in utterances]


def _leaders(links: Sequence[Shared]) -> dict[str, str]:
    """For each linked speaker, the first of all those whom a chain of links reaches."""
    if not links:
        return {}
    names, ends = np.unique([u.speaker for pair in links for u in pair], return_inverse=True)
    graph = coo_array((np.ones(len(links)), (ends[::2], ends[1::2])), shape=(len(names), len(names)))
    first: dict[int, str] = {}
    groups = connected_components(graph, directed=False)[1]
    return {name: first.setdefault(group, name) for name, group in zip(names.tolist(), groups, strict=True)}
