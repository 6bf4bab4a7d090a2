"""The front end against a slow float64 transcription of Osman's equations, and by its properties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from speaker_age.dsp import frames
from speaker_age.dsp.cepstra import FEATURE_TYPES, cepstral_smoother, modified_group_delay
from speaker_age.dsp.features import find_speech, model_input, speech_features
from speaker_age.dsp.filterbanks import filter_bank
from speaker_age.dsp.synthesis import speak
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files.conf import with_values
from speaker_age.settings import FeatureSettings, Settings


def table_1(name, rate, size):
    if name in ("mfcc", "pfmfcc"):
        corners = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + rate / 2 / 700), 32) / 2595) - 1)
    else:
        corners = np.arange(32) * rate / 2 / 31
    bank = np.zeros((30, size // 2 + 1))
    for i in range(30):
        left, centre, right = corners[i : i + 3]
        for k in range(size // 2 + 1):
            f = k * rate / size
            if not left - 1e-6 <= f <= right + 1e-6:
                continue
            if name == "rfcc":
                bank[i, k] = 1
            elif name == "pfmfcc":
                bank[i, k] = 1 - ((f - centre) / (right - centre)) ** 2
            else:
                bank[i, k] = (f - left) / (centre - left) if f <= centre else (right - f) / (right - centre)
    return bank


def modgd_of(frame, size):
    x, y = np.fft.fft(frame, size), np.fft.fft(np.arange(len(frame)) * frame, size)
    cepstrum = np.fft.ifft(np.log(np.abs(x))).real
    cepstrum[8:-7] = 0
    smooth = np.exp(np.fft.fft(cepstrum).real)
    t = (x.real * y.real + x.imag * y.imag) / smooth ** (2 * 0.9)
    return (np.sign(t) * np.abs(t) ** 0.4)[: size // 2 + 1]


def equation_8(rows):
    def at(t):
        return rows[min(max(t, 0), len(rows) - 1)]

    return np.array([sum(n * (at(t + n) - at(t - n)) for n in (1, 2)) / 10 for t in range(len(rows))])


def transcription(samples, rate, name, speech):
    length, shift, size = rate // 50, rate // 100, 512 * rate // 16000
    x = samples.astype(np.float64)
    starts = range(0, len(x) - length + 1, shift)
    x = x / np.sqrt(np.mean([np.mean((x[s : s + length] - x.mean()) ** 2) for s in np.array(starts)[speech]]))
    y = np.append(x[0], x[1:] - 0.97 * x[:-1])
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(length) / (length - 1))
    bank, static = table_1(name, rate, size), []
    for start in starts:
        frame = y[start : start + length] * window
        power = np.abs(np.fft.fft(frame, size)[: size // 2 + 1]) ** 2 / size
        values = modgd_of(frame, size) if name == "modgd" else np.log(bank @ power / (bank**2).sum(axis=1))
        static.append(dct(values, norm="ortho")[:14])
    return np.hstack([static, equation_8(static), equation_8(equation_8(static))])[speech]


def voice(rate=16000, seconds=2):
    """With a long pause, which the front end takes a short cut across, and noise that stays above its floor."""
    spoken = speak(30, "f", 1, 1, seconds, rate)
    samples = np.concatenate([spoken[:rate], np.zeros(rate // 2), spoken[rate:]])
    return (samples + 2e-3 * np.random.default_rng(0).standard_normal(len(samples))).astype(np.float32)


@pytest.mark.parametrize("name", FEATURE_TYPES)
@pytest.mark.parametrize(("rate", "seconds"), [(8000, 7), (16000, 2)])
def test_features_follow_the_equations(name, rate, seconds):
    samples, settings = voice(rate, seconds), FeatureSettings(feature_type=name)
    speech, _ = find_speech(samples, rate, settings)
    assert 0.3 < speech.mean() < 0.95
    expected = transcription(samples, rate, name, speech)
    assert expected.shape[1] == 42
    np.testing.assert_allclose(speech_features(samples, rate, settings), expected, atol=3e-3 * expected.std())


@pytest.mark.parametrize("name", FEATURE_TYPES)
@pytest.mark.parametrize("gain", [1e-4, 30000])
def test_loudness_changes_nothing(name, gain):
    samples, settings = voice(), FeatureSettings(feature_type=name)
    plain = speech_features(samples, 16000, settings)
    np.testing.assert_allclose(speech_features(samples * gain, 16000, settings), plain, atol=5e-3 * plain.std())


@given(st.integers(0, 200))
def test_the_group_delay_of_a_delayed_impulse_is_the_delay(delay):
    impulse = np.eye(256, dtype=np.float32)[[delay]]
    np.testing.assert_allclose(modified_group_delay(impulse, cepstral_smoother(256, 8), 1, 1), delay, atol=1e-3)


def test_gain_scales_the_group_delay_as_the_formula_says():
    frame, smoother = np.random.default_rng(0).standard_normal((1, 256), np.float32), cepstral_smoother(256, 8)
    plain, louder = (modified_group_delay(frame * gain, smoother, 0.4, 0.9) for gain in (1, 8))
    np.testing.assert_allclose(louder, plain * 8 ** (2 * 0.4 * 0.1), rtol=1e-4)


@pytest.mark.parametrize("name", ["mfcc", "lfcc"])
def test_triangles_sum_to_one_between_the_outer_centres(name):
    bank = filter_bank(name, 30, 512, 16000)
    np.testing.assert_allclose(bank.sum(axis=0)[bank[0].argmax() + 1 : bank[-1].argmax()], 1)


def test_too_many_filters_name_the_setting():
    with pytest.raises(UserError, match="--num-filters"):
        filter_bank("mfcc", 200, 256, 8000)


@given(st.floats(-5, 5), st.integers(1, 4))
def test_the_delta_of_a_ramp_is_its_slope(slope, window):
    np.testing.assert_allclose(
        frames.deltas(slope * np.arange(20.0)[:, None], window)[window:-window], slope, atol=1e-9
    )


@pytest.mark.parametrize("pause", [1, 200])
def test_speech_is_found_however_long_the_pauses(pause):
    rng = np.random.default_rng(0)
    power = np.concatenate([rng.uniform(1, 2, 100 * pause) * 1e-4, rng.uniform(0.1, 1, 100), np.zeros(50)])
    assert np.flatnonzero(frames.detect_speech(power, 30)).tolist() == list(range(100 * pause, 100 * pause + 100))


@pytest.mark.parametrize(("samples", "reason"), [(np.zeros(16000), "silence"), (np.ones(100), "too short")])
def test_unusable_audio_has_a_reason(samples, reason):
    with pytest.raises(UnusableAudio, match=reason):
        speech_features(samples.astype(np.float32), 16000, FeatureSettings())


@pytest.mark.parametrize(("position", "first"), [("beginning", 0), ("middle", 3), ("end", 6)])
def test_normalisation_sees_only_the_crop(position, first):
    rows = np.arange(10.0)[:, None] ** 2
    values = {"max_frames": 4, "frame_position": position, "normalisation": "mean-variance"}
    kept = rows[first : first + 4]
    np.testing.assert_allclose(model_input(rows, with_values(Settings(), values)), (kept - kept.mean()) / kept.std())
    assert len(model_input(rows[:3], with_values(Settings(), values))) == 3
