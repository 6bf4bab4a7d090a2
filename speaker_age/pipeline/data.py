"""Stage 0: checking the user's data directories, and copying them into the experiment."""

import hashlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from speaker_age.data.datadir import Utterance, data_dir_files, write_data_dir
from speaker_age.data.keyed import is_command, write_keyed
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files.records import digest
from speaker_age.files.text import Problems
from speaker_age.pipeline.outputs import in_parent, produce
from speaker_age.settings import Settings

RATE_FILE = "sample_rate"
STAMPS_FILE = "stamps"
SECONDS_FILE = "mean_seconds"  # of a sample of the utterances, for the estimate of disk space
SYNTHETIC_FILE = "synthetic"  # marks generated voices, in every report and model made from them

WIDE_RATE, NARROW_RATE = 16000, 8000
NARROW_HZ = 4800  # above what audio that has been through 8 kHz measures, below muffled wideband speech
NARROW_SHARE = 0.2  # with more narrow audio than this, a wideband model would learn the channel
PROBED = 40


def audio_stamps(utterances: Iterable[Utterance]) -> dict[str, str]:
    """For each utterance, a word that changes when its audio may have: by place, span, size or time of change."""
    stamps = {}
    for u in utterances:
        # Any word of a command may name the file that it reads.
        state = [_state(word.strip("'\"<|")) for word in u.audio.split()] if is_command(u.audio) else _state(u.audio)
        text = f"{u.audio} {u.start} {u.end} {u.channel} {state}"
        stamps[u.id] = hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
    return stamps


def _state(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - several times quicker than pathlib
    except (OSError, ValueError):  # the audio reader reports a file that is missing
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def source_digest(utterances: list[Utterance]) -> str:
    return digest([data_dir_files(utterances), audio_stamps(utterances)])


def sample_rate_of(data: Path, utterances: list[Utterance], settings: Settings) -> int:
    """The configured rate, else the one that stage 0 chose, else the one that suits this audio."""
    if settings.audio.sample_rate:
        return settings.audio.sample_rate
    if (data / RATE_FILE).exists():
        return int((data / RATE_FILE).read_text())
    return _probe(utterances, settings)[0]


def copy_data(utterances: list[Utterance], source: Path, out: Path, train: Path, settings: Settings) -> None:
    """Write a clean copy with absolute paths. The copy of the training set, `train`, decides the sample rate."""

    def build(partial: Path) -> str:
        write_data_dir(utterances, partial)
        write_keyed(partial / STAMPS_FILE, audio_stamps(utterances))
        if model := (in_parent(train) or (train if out != train else None)):
            rate, seconds = int((model / RATE_FILE).read_text()), float((model / SECONDS_FILE).read_text())
        else:
            rate, seconds = _probe(utterances, settings)
        (partial / RATE_FILE).write_text(f"{rate}\n")
        (partial / SECONDS_FILE).write_text(f"{seconds:.2f}\n")
        if (source / SYNTHETIC_FILE).is_file():
            (partial / SYNTHETIC_FILE).touch()
        return f"{len(utterances)} utterances of {len({u.speaker for u in utterances})} speakers, used at {rate} Hz"

    inputs = [] if out == train else [train / RATE_FILE]
    produce(out, build, settings, ["audio"], inputs, extra=source_digest(utterances))


def check_separate(train: list[Utterance], test: list[Utterance], source: Path) -> None:
    """Refuse a test set that shares a speaker or audio with the training set: its error would be too low."""
    problems = Problems()
    for speaker in sorted({u.speaker for u in train} & {u.speaker for u in test}):
        problems.add("speaker", f"speaker {speaker} is also in the training data")
    identity = _identities({u.audio for u in train}, {u.audio for u in test})
    trained: dict[str, list[Utterance]] = {}
    for utterance in train:
        trained.setdefault(identity[utterance.audio], []).append(utterance)
    for one in test:
        if other := next((u for u in trained.get(identity[one.audio], []) if _overlap(one, u)), None):
            problems.add("audio", f"{one.id} is the same audio as the training utterance {other.id}")
    problems.raise_any(source, "Keep each speaker and recording on one side; utils/split_data_dir.py does that.")


def _overlap(one: Utterance, other: Utterance) -> bool:
    if None not in (one.channel, other.channel) and one.channel != other.channel:
        return False
    return one.start < (other.end or float("inf")) and other.start < (one.end or float("inf"))


def _identities(train: set[str], test: set[str]) -> dict[str, str]:
    """A name for each recording that its copies share. Only files of a size found on both sides are opened."""
    sizes = {audio: 0 if is_command(audio) else Path(audio).stat().st_size for audio in train | test}
    shared_sizes = {sizes[audio] for audio in train} & {sizes[audio] for audio in test}
    identity = {audio: audio for audio in sizes}
    for audio, size in sizes.items():
        if size in shared_sizes and size > 2048:
            with Path(audio).open("rb", buffering=0) as stream:
                pieces = b"".join(os.pread(stream.fileno(), 512, size * quarter // 4) for quarter in (1, 2, 3))
            if len(set(pieces)) > 32:  # files of silence are alike without being copies
                identity[audio] = f"{size} {hashlib.sha256(pieces).hexdigest()}"
    return identity


def _probe(utterances: list[Utterance], settings: Settings) -> tuple[int, float]:
    """The sample rate to work at and the mean duration, from utterances spread over the set."""
    from speaker_age.audio.reading import read_utterances
    from speaker_age.dsp.quality import bandwidth  # NumPy would double the time of a fold's stage 0

    chosen = utterances[:: -(-len(utterances) // PROBED)]
    narrow, seconds, reasons = [], [], []
    for utterance, samples in read_utterances(chosen, WIDE_RATE, settings.audio.channel, settings.run.allow_pipes):
        if isinstance(samples, UnusableAudio):
            reasons.append(f"{utterance.id}: {samples}")
        else:
            seconds.append(len(samples) / WIDE_RATE)
            narrow += [bandwidth(samples, WIDE_RATE) < NARROW_HZ] if samples.any() else []
    if not seconds:
        raise UserError(f"none of the {len(chosen)} utterances tried can be used:\n  " + "\n  ".join(reasons[:5]))
    suited = NARROW_RATE if sum(narrow) > NARROW_SHARE * len(narrow) else WIDE_RATE
    return settings.audio.sample_rate or suited, fmean(seconds)
