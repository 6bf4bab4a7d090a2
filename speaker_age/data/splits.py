"""Splits that keep each speaker whole, and spread ages, genders and classes evenly."""

import random
from collections.abc import Iterable
from itertools import chain, islice, pairwise, zip_longest
from statistics import fmean

from speaker_age.data.datadir import Utterance, by_speaker
from speaker_age.errors import UserError
from speaker_age.files.text import counted

Speaker = list[Utterance]


def speaker_folds(utterances: Iterable[Utterance], count: int, seed: int) -> list[list[Utterance]]:
    """`count` folds, each in order of id. In speakers of any gender and class, they differ by one at most."""
    rng = random.Random(seed)
    strata = _strata(utterances, rng)
    speakers = sum(map(len, strata))
    if not 1 <= count <= speakers:
        raise UserError(
            f"cannot make {count} folds of {counted(speakers, 'speaker')}. Use fewer folds, or more speakers."
        )
    folds: list[list[Speaker]] = [[] for _ in range(count)]
    for stratum in strata:
        for start in range(0, len(stratum), count):
            # Neighbours in age go to different folds. An incomplete last round fills the smallest folds.
            neighbours = stratum[start : start + count]
            smallest = sorted(rng.sample(folds, count), key=len)[: len(neighbours)]
            for fold, speaker in zip(rng.sample(smallest, len(smallest)), neighbours, strict=True):
                fold.append(speaker)
    return [_flatten(fold) for fold in folds]


def corpus_folds(utterances: Iterable[Utterance], count: int) -> list[list[Utterance]]:
    """At most `count` folds of whole corpora, or of whole parts where utt2corpus names those, even in speakers."""
    groups: dict[str, list[Speaker]] = {}
    for speaker in by_speaker(sorted(utterances, key=lambda u: u.id)).values():
        groups.setdefault(speaker[0].corpus, []).append(speaker)
    if len(groups) < 2:
        raise UserError("holding out corpora takes two or more. Name each utterance's corpus in utt2corpus.")
    folds: list[list[Speaker]] = [[] for _ in range(min(count, len(groups)))]
    for group in sorted(groups.values(), key=len, reverse=True):
        min(folds, key=len).extend(group)
    return [_flatten(fold) for fold in folds]


def hold_out(utterances: Iterable[Utterance], count: int, seed: int) -> tuple[list[Utterance], list[Utterance]]:
    """The rest, and `count` speakers: one from each of as many runs of similar speakers."""
    rng = random.Random(seed)
    speakers = [speaker for stratum in _strata(utterances, rng) for speaker in stratum]
    if not 1 <= count <= len(speakers):
        raise UserError(f"cannot choose {count} of {counted(len(speakers), 'speaker')}. Ask for fewer.")
    edges = [round(run * len(speakers) / count) for run in range(count + 1)]
    chosen = {rng.randrange(start, stop) for start, stop in pairwise(edges)}
    rest = (speaker for index, speaker in enumerate(speakers) if index not in chosen)
    return _flatten(rest), _flatten(speakers[index] for index in chosen)


def spread(groups: Iterable[list[Utterance]], count: int, seed: str) -> list[Utterance]:
    """Up to `count` utterances, drawn from the groups in turn, whatever order they come in."""
    rng = random.Random(seed)
    ordered = sorted((_flatten([group]) for group in groups), key=lambda group: group[0].id)
    shuffled = [rng.sample(group, len(group)) for group in rng.sample(ordered, len(ordered))]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*shuffled))), count))


def cap_speakers(utterances: Iterable[Utterance], count: int, seed: int) -> list[Utterance]:
    """At most `count` utterances of each speaker. One speaker's draw does not depend on who else is there."""
    return _flatten(spread([own], count, f"{seed} {speaker}") for speaker, own in by_speaker(utterances).items())


def _strata(utterances: Iterable[Utterance], rng: random.Random) -> list[list[Speaker]]:
    """The speakers of each gender and class, from young to old, and in random order within an age."""
    speakers = list(by_speaker(sorted(utterances, key=lambda u: u.id)).values())
    rng.shuffle(speakers)
    strata: dict[tuple[str, str], list[Speaker]] = {}
    for speaker in sorted(speakers, key=lambda own: fmean([u.age for u in own if u.age is not None] or [0])):
        strata.setdefault((speaker[0].gender or "", speaker[0].label or ""), []).append(speaker)
    return [strata[key] for key in sorted(strata)]


def _flatten(speakers: Iterable[Speaker]) -> list[Utterance]:
    return sorted((utterance for speaker in speakers for utterance in speaker), key=lambda u: u.id)
