#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Time `speaker-age predict` on a 5 s file, a batch and long files, and one call of a loaded model."""

import sys
import tempfile
import timeit
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from measure import measure

from speaker_age import load_model
from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UnusableAudio
from speaker_age.program import Parser, boolean, run

RATE = 16000


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("model", type=Path, nargs="?", help="default: the general model")
    parser.add_argument("data", type=Path, help="the batch; its audio is also joined into the files")
    parser.add_argument("--four-hours", type=boolean, default=False, metavar="true|false")
    args = parser.parse_args()
    command = [Path(sys.executable).with_name("speaker-age"), "predict"]
    command += ["--model", args.model] if args.model else []
    read = read_utterances(read_data_dir(args.data, labelled=False), RATE)
    clips = [samples for _, samples in read if not isinstance(samples, UnusableAudio)]
    seconds = sum(map(len, clips)) / RATE
    speech = np.concatenate(list(islice(cycle(clips), round(4000 / seconds * len(clips)))))

    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.wav"), Path(folder, "long.wav")
        soundfile.write(short, speech[: 5 * RATE], RATE)
        costs = sorted((measure(*command, short)["total"] for _ in range(5)), key=lambda cost: cost.seconds)
        print(f"5 s, the whole command: {costs[2].seconds:.2f} s, {costs[2].gigabytes:.2f} GB")
        model = load_model(args.model)
        calls = timeit.repeat(lambda: model.predict(short), number=1, repeat=21)
        print(f"5 s, once loaded: {1000 * median(calls):.0f} ms")
        for minutes in (10, 60, *([240] if args.four_hours else [])):
            with soundfile.SoundFile(long, "w", RATE, 1) as file:
                for first in range(0, 60 * minutes * RATE, len(speech)):
                    file.write(speech[: 60 * minutes * RATE - first])
            print(f"{minutes} minutes: {measure(*command, long)['total']}")
    cost = measure(*command, args.data, "--allow-narrowband", "true")["total"]
    print(f"{len(clips)} utterances: {cost}, {seconds / cost.seconds:.0f} times real time")


if __name__ == "__main__":
    run(main)
