#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Make a data directory of altered copies of real speech, as WAV files.

For scale:       make_corpus.py DATA OUT --utterances 32500 --speaker-copies 4 --rate 8000 --seconds 2.6
For robustness:  make_corpus.py DATA OUT --telephone true      or      make_corpus.py DATA OUT --snr 10
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, sosfilt

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir, write_data_dir
from speaker_age.errors import UnusableAudio
from speaker_age.files.atomic import whole_folder
from speaker_age.hints import Array
from speaker_age.program import Parser, boolean, positive, run

SOURCE_RATE = 16000


def with_noise(samples: Array, snr: float, rng: np.random.Generator) -> Array:
    """White noise, `snr` dB under the whole utterance's power."""
    return samples + rng.standard_normal(len(samples), np.float32) * samples.std() * 10 ** (-snr / 20)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--utterances", type=positive, help="make this many; copies differ in speed and noise")
    parser.add_argument("--speaker-copies", type=positive, default=1, help="new speakers made from each real one")
    parser.add_argument("--rate", type=positive, default=SOURCE_RATE)
    parser.add_argument("--seconds", type=float, help="keep this much from the middle of each utterance")
    parser.add_argument("--snr", type=float, help="add white noise at this level in dB")
    parser.add_argument("--telephone", type=boolean, default=False, help="300 to 3400 Hz, at 8 kHz, in mu-law")
    args = parser.parse_args()
    sources, made, rng = read_data_dir(args.data), [], np.random.default_rng(0)
    total, rate = args.utterances or len(sources), 8000 if args.telephone else args.rate
    band = butter(6, (300, 3400), "bandpass", fs=8000, output="sos")

    with whole_folder(args.out) as partial:
        (partial / "audio").mkdir()
        for number, (source, original) in enumerate(read_utterances(sources, SOURCE_RATE)):
            if isinstance(original, UnusableAudio):
                raise original
            for copy in range(len(range(number, total, len(sources)))):
                voice = copy % args.speaker_copies
                speed = 1 + 0.03 * (voice - (args.speaker_copies - 1) / 2) + (rng.uniform(-0.01, 0.01) if copy else 0)
                samples = soxr.resample(original, SOURCE_RATE * speed, rate)
                if args.seconds:
                    kept = round(args.seconds * rate)
                    samples = samples[max(len(samples) - kept, 0) // 2 :][:kept]
                if copy or args.snr is not None:
                    samples = with_noise(samples, rng.uniform(25, 45) if args.snr is None else args.snr, rng)
                samples = np.clip(sosfilt(band, samples) if args.telephone else samples, -1, 1)
                speaker = f"{source.speaker}-{voice}"
                key = f"{speaker}-{source.id}-{copy:03d}"
                soundfile.write(partial / f"audio/{key}.wav", samples, rate, "ULAW" if args.telephone else "PCM_16")
                made.append(
                    replace(source, id=key, recording=key, audio=f"audio/{key}.wav", speaker=speaker, start=0, end=None)
                )
        write_data_dir(made, partial)
    print(f"{args.out}: {len(made)} utterances")


if __name__ == "__main__":
    run(main)
