"""Settling the audio settings that are `auto`, from a random sample of the training utterances."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speaker_age.audio.excerpts import Speech
from speaker_age.audio.reading import group_by_recording, open_clips
from speaker_age.audio.recording import Clip
from speaker_age.data.datadir import Utterance
from speaker_age.dsp.quality import SPEECH, kind_of_sound
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import conf, store
from speaker_age.settings import SOUNDS, Settings
from speaker_age.threads import parallel

WIDE_RATE, NARROW_RATE = 16000, 8000
NARROW_HZ = 4800  # above what audio that has been through 8 kHz measures, below muffled wideband speech
NARROW_SHARE = 0.2  # with more narrow audio than this, a wideband model would learn the channel
# A kind of sound is usable if the training data has this much of it. Less is taken for faulty files.
SOUND_SHARE, SOUND_COUNT = 0.1, 3
# A window holds twice the speech that nine utterances in ten stay under, so that a usual utterance is never cut.
SHORTEST_WINDOW, LONGEST_WINDOW = 5, 30
FIRST_SAMPLE, LARGEST_SAMPLE = 48, 1536


class Sampled(NamedTuple):
    """Of an utterance's first window."""

    narrow: bool
    sound: str
    speech_seconds: float
    seconds: float  # of the whole utterance


@dataclass(frozen=True)
class Survey:
    sample_rate: int
    window_seconds: float
    sounds: tuple[str, ...]
    narrow_share: float
    mean_seconds: float

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Survey:
        return store.rebuild(cls, json.loads(path.read_bytes()))

    def settled(self, settings: Settings) -> Settings:
        """`settings`, with these findings in place of `auto`."""
        stated = conf.values_of(settings, ["sample_rate", "window_seconds", "sounds"])
        return conf.with_values(settings, {name: getattr(self, name) for name in stated if stated[name] is None})


def survey(utterances: list[Utterance], settings: Settings) -> Survey:
    """The sample doubles until each share is clearly on one side of its limit, so the order of ids cannot matter."""
    shuffled = sorted(utterances, key=lambda u: hashlib.blake2b(u.id.encode(), digest_size=8).digest())
    lenient = conf.with_values(settings, {"sample_rate": WIDE_RATE, "window_seconds": LONGEST_WINDOW, "sounds": SOUNDS})
    results: list[Sampled | UnusableAudio] = []
    while True:
        more = group_by_recording(shuffled[len(results) : max(FIRST_SAMPLE, 2 * len(results))])
        results += [result for part in parallel(lambda own: _examine(own, lenient), more) for result in part]
        sample = [result for result in results if isinstance(result, Sampled)]
        if len(results) >= min(len(shuffled), LARGEST_SAMPLE) or _is_clear(sample):
            break
    if not sample:
        reasons = "".join(f"\n  {reason}" for reason in results[:5])
        raise UserError(f"none of the {len(results)} utterances tried can be used:{reasons}")
    return _conclude(sample)


def _examine(utterances: list[Utterance], settings: Settings) -> list[Sampled | UnusableAudio]:
    results: list[Sampled | UnusableAudio] = []
    for utterance, clip in open_clips(utterances, settings.audio, settings.run.allow_pipes):
        try:
            if isinstance(clip, UnusableAudio):
                raise clip
            results.append(_sampled(utterance.id, clip, settings))
        except UnusableAudio as reason:
            results.append(UnusableAudio(f"{utterance.id}: {reason}"))
    return results


def _sampled(key: str, clip: Clip, settings: Settings) -> Sampled:
    first = next(iter(Speech(key, clip, settings)))
    sound = kind_of_sound(first.samples, first.rate)
    return Sampled(first.window.bandwidth < NARROW_HZ, sound, first.window.seconds, clip.length / first.rate)


def _is_clear(sample: list[Sampled]) -> bool:
    """Whether each count lies two deviations or more from what its limit would give."""
    sounds = Counter(each.sound for each in sample)
    limits = [(sum(each.narrow for each in sample), NARROW_SHARE)]
    limits += [(sounds[sound], SOUND_SHARE) for sound in SOUNDS if sound != SPEECH]
    total = len(sample)
    return all(abs(count - share * total) > 2 * (total * share * (1 - share)) ** 0.5 for count, share in limits)


def _conclude(sample: list[Sampled]) -> Survey:
    narrow_share = sum(each.narrow for each in sample) / len(sample)
    counts, enough = Counter(each.sound for each in sample), max(SOUND_SHARE * len(sample), SOUND_COUNT)
    usual = np.percentile([each.speech_seconds for each in sample], 90)
    return Survey(
        sample_rate=NARROW_RATE if narrow_share > NARROW_SHARE else WIDE_RATE,
        window_seconds=float(np.clip(np.ceil(2 * usual), SHORTEST_WINDOW, LONGEST_WINDOW)),
        sounds=tuple(sound for sound in SOUNDS if sound == SPEECH or counts[sound] >= enough),
        narrow_share=narrow_share,
        mean_seconds=float(np.mean([each.seconds for each in sample])),
    )
