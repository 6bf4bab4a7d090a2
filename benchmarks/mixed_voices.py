#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""How often `mixed_voices` marks the joined recordings of two speakers, and how often it marks one speaker.

DATA has to hold speakers that the model has not learnt from, with their ages and genders. A speaker's recording is
their utterances one after the other, cut to --seconds.
"""

from itertools import combinations
from pathlib import Path

import numpy as np

from speaker_age import load_model
from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import Utterance, by_speaker, read_data_dir
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.program import Parser, positive, run

RATE, LEVEL, FAR_APART = 16000, 0.05, 30


def recording_of(utterances: list[Utterance], seconds: int) -> Array:
    """At one level, so that neither voice of a pair is taken for background."""
    clips = [samples for _, samples in read_utterances(utterances, RATE) if not isinstance(samples, UnusableAudio)]
    samples = np.concatenate(clips)[: seconds * RATE]
    return samples * LEVEL / samples.std()


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", type=Path, metavar="DIR", help="default: the general model")
    parser.add_argument("--seconds", type=positive, default=20, metavar="N", help="of each speaker")
    parser.add_argument("--cases", type=positive, default=100, metavar="N", help="of each kind")
    args = parser.parse_args()
    model, rng = load_model(args.model), np.random.default_rng(0)
    speakers = [own for own in by_speaker(read_data_dir(args.data)).values() if own[0].age and own[0].gender]
    kinds: dict[str, list[tuple[list[Utterance], ...]]] = {"one speaker": [(own,) for own in speakers]}
    for one, other in combinations(speakers, 2):
        if one[0].gender != other[0].gender:
            kinds.setdefault("two genders", []).append((one, other))
        elif abs((one[0].age or 0) - (other[0].age or 0)) >= FAR_APART:
            kinds.setdefault(f"one gender, {FAR_APART} years apart or more", []).append((one, other))
    for name, cases in kinds.items():
        chosen = [cases[number] for number in rng.permutation(len(cases))[: args.cases]]
        joined = (np.concatenate([recording_of(own, args.seconds) for own in case]) for case in chosen)
        marks = [bool(prediction.mixed_voices) for prediction in model.stream(joined, RATE)]
        print(f"{name}: {sum(marks)} of {len(marks)} marked; DATA has {len(cases)} such cases")


if __name__ == "__main__":
    run(main)
