"""A small corpus of synthetic voices, on which the recipe runs with no download."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from speaker_age.data.backups import editable_folders
from speaker_age.data.datadir import SYNTHETIC, Utterance, write_data_dir
from speaker_age.dsp.synthesis import speak

RATE = 16000


@dataclass(frozen=True)
class Take:
    path: Path
    age: float
    gender: str
    speaker: int
    number: int
    seconds: float

    def record(self) -> None:
        soundfile.write(self.path, speak(self.age, self.gender, self.speaker, self.number, self.seconds, RATE), RATE)


@contextmanager
def demo_corpus(out: Path, train_speakers: int, test_speakers: int, utterances_each: int) -> Iterator[list[Take]]:
    """Write the data directories out/train and out/test. The block has to record the takes, which go to out/audio."""
    rng, takes = np.random.default_rng(0), []
    with editable_folders([out]) as partials:
        partial = partials[out]
        (partial / "audio").mkdir()
        for part, first, count in ("train", 0, train_speakers), ("test", train_speakers, test_speakers):
            utterances = []
            for number, age in enumerate(rng.permutation(np.linspace(6, 80, count).round()), start=first):
                speaker, gender = f"synthetic{number:04d}", "fm"[number % 2]
                for take in range(utterances_each):
                    key = f"{speaker}-{take:02d}"
                    takes.append(Take(partial / f"audio/{key}.wav", age, gender, number, take, rng.uniform(1.5, 3)))
                    utterances.append(Utterance(key, key, f"audio/{key}.wav", speaker, age=float(age), gender=gender))
            (partial / part).mkdir()
            write_data_dir(utterances, partial / part)
            (partial / part / SYNTHETIC).touch()
        yield takes
