#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Time each feature type on one core, from samples in memory, beside MFCC."""

import time
from pathlib import Path

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.dsp.cepstra import FEATURE_TYPES
from speaker_age.dsp.features import speech_features
from speaker_age.errors import UnusableAudio
from speaker_age.program import Parser, positive, run
from speaker_age.settings import FeatureSettings
from speaker_age.threads import one_blas_thread

ROUNDS = 5


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--utterances", type=positive, default=500)
    parser.add_argument("--rate", type=positive, default=16000)
    args = parser.parse_args()
    read = read_utterances(read_data_dir(args.data, labelled=False)[: args.utterances], args.rate)
    clips = [samples for _, samples in read if not isinstance(samples, UnusableAudio)]
    best = dict.fromkeys(FEATURE_TYPES, float("inf"))
    with one_blas_thread():
        for name in list(FEATURE_TYPES) * ROUNDS:
            settings, began = FeatureSettings(feature_type=name), time.perf_counter()
            for samples in clips:
                speech_features(samples, args.rate, settings)
            best[name] = min(best[name], time.perf_counter() - began)
    audio = sum(map(len, clips)) / args.rate
    for name, seconds in best.items():
        print(f"{name:8}{audio / seconds:7.0f} times real time, {seconds / best['mfcc']:.2f} of MFCC's time")


if __name__ == "__main__":
    run(main)
