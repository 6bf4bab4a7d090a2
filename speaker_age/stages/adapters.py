"""Stage 4, for an encoder: training its adapters on crops of the training audio, each freshly altered."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from speaker_age.audio.excerpts import WINDOW_SETTINGS, Speech, conditioned
from speaker_age.audio.reading import open_clips
from speaker_age.audio.simulation import as_child, can_become_child
from speaker_age.data.datadir import Utterance, label_files, read_data_dir, real
from speaker_age.data.weights import example_weights
from speaker_age.dsp.degradation import degrade, draw_degradations
from speaker_age.dsp.log_mel import log_mel
from speaker_age.dsp.voice_change import at_random_pace, resized
from speaker_age.encoders.encoder import is_whisper, prepared, whisper_weights
from speaker_age.encoders.tuning import Batch, Tuner, TuningState
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files import conf
from speaker_age.hints import Array
from speaker_age.models import median
from speaker_age.models.torch_arrays import torch_device
from speaker_age.settings import Settings
from speaker_age.stages.copy_data import settled_for, stamps_of
from speaker_age.vectors.encoder import ADAPTERS_FILE
from speaker_age.workflow.checkpoints import iterate
from speaker_age.workflow.fingerprints import digest
from speaker_age.workflow.outputs import Output, log
from speaker_age.workflow.shards import local_threads, progress_bar

CLIPS_PER_BATCH, STEPS_PER_CHECKPOINT = 16, 100
CROP_FRAMES = (140, 200, 260)  # short crops show more voices in the same time, and leave little of what is said
EXCERPT_SECONDS = 5  # of audio that is altered to get one crop
SIZE_SPREAD = 0.02  # every voice is resized a little, so that the marks of resizing say nothing
PACED_SHARE, DEGRADED_SHARE = 0.65, 0.7
REVERSED_SHARE = 0.2  # speech that is played backwards keeps its voice, and loses its language and accent
CHILDHOOD_IMPORTANCE, GENDER_IMPORTANCE = 1.5, 2.0  # beside 1 for each year of an adult's age
MAX_FAILURES = 1000


def train_adapters(data: Path, out: Path, settings: Settings) -> None:
    everyone = read_data_dir(data, allow_pipes=settings.run.allow_pipes, check_audio=False)
    settings, steps = settled_for(data, everyone, settings), settings.tuning.tuning_steps
    if not steps or not is_whisper(settings.encoder):
        raise UserError("adapters need a Whisper --encoder, and --tuning-steps above 0.")

    def build(partial: Path) -> str:
        device = torch_device(settings.run.device)
        import torch

        torch.set_num_threads(local_threads(settings.run))
        weights = whisper_weights(settings.encoder)
        crops = Crops([u for u in real(everyone) if u.age], weights.bands, settings)
        tuner = Tuner(weights, settings.encoder.encoder_layers, crops.batch, crops.importance, settings.tuning, device)
        with progress_bar(str(out), steps, "steps") as bar:

            def update(state: TuningState, _: int) -> TuningState:
                bar.update(state.steps_done - bar.n)
                state = tuner.advance(state, min(STEPS_PER_CHECKPOINT, steps - state.steps_done), bar.update)
                log.info("step %d: loss %.2f", state.steps_done, state.loss)
                return state

            rng, rounds = np.random.default_rng(settings.random.seed), -(-steps // STEPS_PER_CHECKPOINT)
            final = iterate(lambda: tuner.start(rng), update, rounds, TuningState, partial / "state.npz")
        (partial / "state.npz").unlink()
        save_file(final.adapters(), partial / ADAPTERS_FILE)
        (partial / ADAPTERS_FILE).chmod((partial / "log").stat().st_mode)  # it is written private
        return f"rank {settings.tuning.tuning_rank} after {steps} steps, with a loss of {final.loss:.2f}"

    names = [*WINDOW_SETTINGS, "encoder", "tuning", "weights", "degradations", "random"]
    values = conf.values_of(settings, names)
    del values["encoder_precision"]  # it applies only once they are trained
    Output(out, [__name__], values, label_files(data), digest(stamps_of(data, everyone))).make(build, resume=True)


class Crops:
    """Batches of training crops. Each follows from the seed and its step alone."""

    def __init__(self, utterances: list[Utterance], bands: int, settings: Settings) -> None:
        if not utterances:
            raise UserError("adapters learn from ages, and the training data has none. Add utt2age.")
        self.utterances, self.bands, self.settings = utterances, bands, settings
        self.chances = example_weights(utterances, settings.weights)
        self.child_chances = self.chances * [can_become_child(utterance) for utterance in utterances]
        rungs = median.LIFE_RUNGS
        by_age = np.diff(rungs) * np.where(rungs[1:] <= 20, CHILDHOOD_IMPORTANCE, 1)
        self.importance = np.r_[by_age, GENDER_IMPORTANCE]

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.settings.random.seed, step])
        crops, frames = self._crops(rng), int(rng.choice(CROP_FRAMES))
        rows = []
        for _ in range(CLIPS_PER_BATCH):
            spectrogram, speech, targets = next(crops)
            # A clip that is too short starts again.
            chosen = (np.arange(frames) + rng.integers(max(len(speech) - frames, 0) + 1)) % len(speech)
            rows.append((spectrogram[chosen], speech[chosen], targets))
        return Batch(*map(np.stack, zip(*rows, strict=True)))

    def _crops(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
        for _ in range(MAX_FAILURES):
            simulate = bool(self.child_chances.any()) and rng.random() < self.settings.weights.simulated_share
            chances = self.child_chances / self.child_chances.sum() if simulate else self.chances
            with suppress(UnusableAudio):
                yield self._altered(self.utterances[rng.choice(len(chances), p=chances)], simulate, rng)
        raise UserError("hardly any of the training audio can be used. Stage 1 of run.sh lists the reasons.")

    def _altered(self, utterance: Utterance, simulate: bool, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """A spectrogram (frames, bands), its mask of speech (frames,), and the targets."""
        samples, rate = self._excerpt(utterance, rng)
        if rng.random() < REVERSED_SHARE:
            samples = samples[::-1].copy()
        if simulate:
            (samples, bounds), female = as_child(samples, rate, rng), 0.5
        else:
            bounds, female = utterance.age_bounds, utterance.female_target
            samples = resized(samples, rate, rng.lognormal(0, SIZE_SPREAD))
            samples = at_random_pace(samples, rate, rng) if rng.random() < PACED_SHARE else samples
        if rng.random() < DEGRADED_SHARE:
            drawn = draw_degradations(self.settings.degradation.degradations, rng) - {"pace"}
            samples = conditioned(degrade(samples, rate, drawn, rng), rate, self.settings)
        samples, speech = prepared(samples, rate, self.settings.encoder.encoder_pause)
        [older] = median.encode_ranges(np.array([bounds]), median.LIFE_RUNGS)
        return log_mel(samples, self.bands)[: len(speech)], speech, np.r_[older, female]

    def _excerpt(self, utterance: Utterance, rng: np.random.Generator) -> tuple[Array, int]:
        """Up to EXCERPT_SECONDS around a moment of speech in one of its windows, and the rate."""
        for _, clip in open_clips([utterance], self.settings.audio, self.settings.run.allow_pipes):
            if isinstance(clip, UnusableAudio):
                raise clip
            windows = list(Speech(utterance.id, clip, self.settings))
        window = windows[rng.integers(len(windows))]
        length, speech = round(EXCERPT_SECONDS * window.rate), window.speech[0]
        middle = int(rng.choice(np.flatnonzero(speech))) * len(window.samples) // len(speech)
        start = max(min(middle - length // 2, len(window.samples) - length), 0)
        return window.samples[start : start + length], window.rate
