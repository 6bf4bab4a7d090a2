"""Tuning a tiny Whisper with random weights."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from speaker_age.dsp.log_mel import log_mel
from speaker_age.dsp.synthesis import speak
from speaker_age.encoders import tuning
from speaker_age.encoders.encoder import whisper_weights
from speaker_age.encoders.whisper_onnx import OnnxWhisper
from speaker_age.settings import EncoderSettings, TuningSettings

pytest.importorskip("torch")

TINY = EncoderSettings(str(Path(__file__).parent / "released/format1/fusion_encoder/encoder"), (1, 2))
VOICES = [speak((7, 60)[number % 2], "m", number, 0, 1, 16000)[:16000] for number in range(8)]
STEPS = 120


@pytest.fixture
def tuner(monkeypatch):
    monkeypatch.setattr(tuning, "_has_bfloat16", lambda device: False)
    weights = whisper_weights(TINY)
    spectrograms = np.stack([log_mel(voice, weights.bands) for voice in VOICES])
    batch = tuning.Batch(spectrograms, np.ones(spectrograms.shape[:2], bool), np.arange(8)[:, None] % 2)
    settings = replace(TuningSettings(), tuning_steps=STEPS, tuning_rank=2, tuning_rate=0.02)
    return tuning.Tuner(weights, TINY.encoder_layers, lambda step: batch, np.ones(1), settings, "cpu")


def after(tuner, *runs):
    state = tuner.start(np.random.default_rng(0))
    for steps in runs:
        state = tuner.advance(state, steps, lambda: None)
    return state


def test_the_loss_falls(tuner):
    assert after(tuner, STEPS - 5, 5).loss < 0.3 * after(tuner, 5).loss


def test_a_resumed_run_gives_the_numbers_of_an_undisturbed_one(tuner):
    whole, resumed = after(tuner, 10), after(tuner, 4, 6)
    for name, tensor in whole.trained.items():
        np.testing.assert_allclose(resumed.trained[name], tensor, atol=1e-6)


def test_the_saved_adapters_give_the_encoder_that_was_tuned(tuner, tmp_path):
    save_file(after(tuner, 60).adapters(), tmp_path / "adapters.safetensors")
    saved, plain = (
        OnnxWhisper(whisper_weights(TINY, path), [2], int8=False)(VOICES[0])[0]
        for path in (tmp_path / "adapters.safetensors", None)
    )
    tuned = tuner.encoder(VOICES[0])[-1]
    assert np.abs(saved - tuned).mean() < 0.05 * np.abs(plain - tuned).mean()


@pytest.mark.skipif(sys.platform != "linux", reason="the workers are forked")
def test_batches_that_are_made_ahead_come_in_any_order_that_is_asked_for():
    ahead = tuning.BatchesAhead(lambda step: tuning.Batch(*np.full((3, 1), step)), steps=6, workers=2)
    asked = [0, 1, 2, 0, 1, 2, 3, 4, 5, 5, 2, 3]
    assert [ahead(step).targets[0] for step in asked] == asked
