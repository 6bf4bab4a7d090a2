#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Compare the voice features with Praat plus python_speech_features: speed on one core, and agreement.

Both sides get the same decoded samples, so reading is not timed. Needs the packages of the `test` extra.

    benchmarks/voice_features.py data/train --utterances 500
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from parselmouth import PraatError, Sound
from parselmouth.praat import call
from python_speech_features import ssc
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.dsp.synthesis import speak
from speaker_age.dsp.voice import voice_features
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.program import Parser, positive, run


def peer_features(samples: Array, rate: int) -> Array:
    """The same 30 numbers from the peers. Praat reuses its pitch track for the pulses, which is its faster way."""
    samples = samples.astype(float)
    sound = Sound(samples, rate)
    pitch = call(sound, "To Pitch", 0, 75, 500)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    source = (
        call(pitch, "Get mean", 0, 0, "Hertz"),
        call(pitch, "Get standard deviation", 0, 0, "Hertz"),
        call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3),
        call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6),
    )
    return np.concatenate([source, ssc(samples, rate).mean(axis=0)])


def timed(extract: Callable[[Array, int], Array], clips: list[Array], rate: int) -> tuple[Array, float]:
    """Features (clips, 30), NaN where there are none, and the CPU seconds they took once warmed up."""
    extract(speak(30, "f", 0, 0, 1, rate), rate)
    features = np.full((len(clips), 30), np.nan)
    started = time.process_time()
    for row, clip in zip(features, clips, strict=True):
        try:
            row[:] = extract(clip, rate)
        except UnusableAudio, PraatError:
            continue
    return features, time.process_time() - started


def print_agreement(ours: Array, theirs: Array) -> None:
    we_can, they_can = np.isfinite(ours).all(axis=1), np.isfinite(theirs).all(axis=1)
    both = we_can & they_can
    print(f"measured by speaker-age {we_can.sum()}, by the peers {they_can.sum()}, by both {both.sum()}")
    if both.sum() < 2:
        raise UserError("too few voiced utterances to compare; use a larger data directory")
    ours, theirs = ours[both], theirs[both]
    print(f"{'':14}{'median difference':>19}{'median ratio':>14}{'rank correlation':>18}")
    for column, name in enumerate(["F0 mean", "F0 deviation", "jitter", "shimmer"]):
        ratios = ours[:, column] / theirs[:, column]
        correlation = spearmanr(ours[:, column], theirs[:, column]).statistic
        print(f"{name:14}{np.median(np.abs(ratios - 1)):19.2%}{np.median(ratios):14.3f}{correlation:18.3f}")
    print(f"centroids: largest difference {np.abs(ours - theirs)[:, 4:].max():.2g} Hz")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, help="a data directory; it needs no labels")
    parser.add_argument("--utterances", type=positive, default=1500, help="at most so many, evenly spread (1500)")
    parser.add_argument("--rate", type=int, choices=(8000, 16000), default=16000, help="sample rate (16000)")
    options = parser.parse_args()

    utterances = read_data_dir(options.data, labelled=False)
    spread = np.linspace(0, len(utterances) - 1, min(options.utterances, len(utterances)), dtype=int)
    read = read_utterances([utterances[index] for index in spread], options.rate)
    clips = [samples for _, samples in read if not isinstance(samples, UnusableAudio)]
    seconds = sum(map(len, clips)) / options.rate
    print(f"read {len(clips)} of {len(spread)} utterances: {seconds:.0f} s at {options.rate} Hz")

    with threadpool_limits(1):
        ours, our_time = timed(voice_features, clips, options.rate)
        theirs, their_time = timed(peer_features, clips, options.rate)
    print_agreement(ours, theirs)
    print(
        f"seconds of audio per CPU second: speaker-age {seconds / our_time:.0f}, "
        f"Praat + python_speech_features {seconds / their_time:.0f}: {their_time / our_time:.1f} times as fast"
    )


if __name__ == "__main__":
    run(main)
