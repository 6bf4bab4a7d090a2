import numpy as np
import parselmouth
import pytest

from speaker_age.dsp.synthesis import VOWELS, render_pulses, speak


def praat_f0(samples, rate):
    track = parselmouth.Sound(samples.astype(float), rate).to_pitch(None, 75, 500).selected_array["frequency"]
    return np.median(track[track > 0])


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("seconds", [0.05, 1.3])
def test_speech_has_the_length_type_and_level_asked_for(rate, seconds):
    samples = speak(30, "f", 1, 2, seconds, rate)
    assert samples.shape == (round(seconds * rate),)
    assert samples.dtype == np.float32
    assert np.abs(samples).max() == pytest.approx(0.5)


def test_both_seeds_and_nothing_else_decide_the_sound():
    first = speak(30, "m", 1, 1, 1, 8000)
    assert np.array_equal(first, speak(30, "m", 1, 1, 1, 8000))
    assert not np.allclose(first, speak(30, "m", 2, 1, 1, 8000))
    assert not np.allclose(first, speak(30, "m", 1, 2, 1, 8000))


def test_praat_hears_children_above_women_above_men():
    child, woman, man = (
        np.mean([praat_f0(speak(age, gender, seed, 0, 1.5, 8000), 8000) for seed in range(4)])
        for age, gender in [(7, "m"), (35, "f"), (35, "m")]
    )
    assert 320 > child > 240 > woman > 170 > 140 > man > 90


def test_a_pulse_rings_at_its_formant():
    samples = render_pulses(np.array([0.01]), np.ones(1), np.array([900.0]), 1, 16000)
    assert np.abs(np.fft.rfft(samples)).argmax() == pytest.approx(900, rel=0.01)


def test_pulses_fall_between_samples():
    early, late = (
        np.fft.rfft(render_pulses(np.array([position / 8000]), np.ones(1), VOWELS[0], 1, 8000))
        for position in (100.0, 100.3)
    )
    hertz = np.arange(200, 2500)
    delay = -np.angle(late[hertz] / early[hertz]) / (2 * np.pi * hertz / 8000)
    assert delay == pytest.approx(0.3, abs=0.01)
