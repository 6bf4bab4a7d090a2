import io

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.dsp.quality import NOT_SPEECH, bandwidth, kind_of_sound
from speaker_age.dsp.synthesis import speak

RATE = 16000


def not_speech(samples, rate):
    return NOT_SPEECH.get(kind_of_sound(samples, rate))


VOICES = [speak(age, gender, age, 0, 2, RATE) for age in (7, 14, 30, 70) for gender in "mf"]


@pytest.fixture(scope="module")
def speech(real_speech):
    utterances = read_data_dir(real_speech / "speechocean762_sample/train")[::10]
    utterances += read_data_dir(real_speech / "accent_archive")[::40]
    return [samples for _, samples in read_utterances(utterances, RATE)]


def stored(samples, container="WAV", subtype="PCM_16"):
    soundfile.write(buffer := io.BytesIO(), np.clip(samples, -1, 1), RATE, subtype, format=container)
    buffer.seek(0)
    return soundfile.read(buffer, dtype="float32")[0]


def through(samples, narrow_rate, rate=RATE):
    return soxr.resample(soxr.resample(samples, RATE, narrow_rate), narrow_rate, rate)


def loudest_second(samples):
    return max((samples[start : start + RATE] for start in range(0, len(samples) - RATE, RATE // 2)), key=np.std)


def in_noise(samples, snr_db):
    return samples + np.random.default_rng(0).normal(0, samples.std() * 10 ** (-snr_db / 20), len(samples))


@pytest.mark.parametrize("rate", [16000, 22050, 48000])
@pytest.mark.parametrize("narrow_rate", [6000, 8000, 11025])
def test_bandwidth_is_that_of_the_narrowest_rate_passed_through(narrow_rate, rate):
    for voice in VOICES:
        assert bandwidth(through(voice, narrow_rate, rate), rate) == pytest.approx(narrow_rate / 2, abs=300)


def test_full_band_audio_reaches_half_its_rate():
    assert {bandwidth(voice, RATE) for voice in VOICES} == {8000}
    assert {bandwidth(soxr.resample(voice, RATE, 8000), 8000) for voice in VOICES} == {4000}


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(10), np.zeros(RATE)])
def test_nothing_to_measure_is_not_called_narrow(samples):
    assert bandwidth(samples, RATE) == 8000
    assert not_speech(samples, RATE) == "silence"


@pytest.mark.parametrize("gain", [1e-6, 32768])
def test_gain_changes_nothing(gain):
    for samples in (VOICES[0], through(VOICES[0], 8000), in_noise(VOICES[0], -40)):
        assert bandwidth(gain * samples, RATE) == bandwidth(samples, RATE)
        assert not_speech(gain * samples, RATE) == not_speech(samples, RATE)


@pytest.mark.parametrize(
    "store",
    [
        stored,
        lambda samples: stored(0.01 * samples / np.abs(samples).max()),
        lambda samples: stored(samples, subtype="ULAW"),
        lambda samples: stored(loudest_second(samples), "MP3", "MPEG_LAYER_III"),
        lambda samples: stored(loudest_second(samples), "OGG", "OPUS"),
    ],
    ids=["16-bit", "quiet", "mu-law", "mp3", "opus"],
)
def test_telephone_copies_of_real_speech_are_narrow(speech, store):
    assert np.mean([bandwidth(store(through(samples, 8000)), RATE) <= 4500 for samples in speech[::2]]) >= 0.9


def test_real_wideband_speech_is_wide(speech):
    muffle = signal.butter(1, 1000, fs=RATE)
    for change in (np.asarray, loudest_second, lambda samples: stored(signal.lfilter(*muffle, samples))):
        assert np.mean([bandwidth(change(samples), RATE) > 4800 for samples in speech]) >= 0.97


def sounds(rate):
    random = np.random.default_rng(1)
    time = np.arange(3 * rate) / rate
    gate, middle, key = time % 0.4 < 0.25, abs(time - 1.5) < 0.5, (time / 0.2).astype(int)
    white = random.normal(size=len(time))
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(1 + np.arange(len(time) // 2 + 1)))

    def tone(hertz):
        return np.sin(2 * np.pi * hertz * time)

    noises = {"white": white, "pink": pink, "brown": np.cumsum(white)}
    dtmf = tone(random.choice([697, 770, 852], 15)[key]) + tone(random.choice([1209, 1336, 1477], 15)[key])
    return {
        **{name: (noise, "noise") for name, noise in noises.items()},
        **{f"{name} bursts": (noise * gate, "noise") for name, noise in noises.items()},
        **{f"padded {name}": (noise * middle, "noise") for name, noise in noises.items()},
        "faint hiss": (np.round(0.4 * white) / 32768, "noise"),
        "telephone hiss": (signal.lfilter(*signal.butter(5, (300, 3000), "band", fs=rate), white), "noise"),
        "constant": (0 * time + 0.2, "silence"),
        "tone": (tone(220), "tone"),
        "tone in noise": (tone(440) + 0.1 * white, "tone"),
        "beeps": (tone(1000) * gate, "tone"),
        "hum": (sum(tone(50 * harmonic) / harmonic for harmonic in range(1, 20)), "not speech"),
        "buzz": (signal.sawtooth(2 * np.pi * 150 * time), "tone"),
        "dtmf": (dtmf * (time % 0.2 < 0.12), "tone"),
        "sweep": (signal.chirp(time, 50, 3, 3800), "tone"),
        "sweep in noise": (signal.chirp(time, 200, 3, 3000, "logarithmic") + 0.03 * white, "tone"),
        "click": (1.0 * (time == 1), "click"),
        "clicks": (1.0 * (random.random(len(time)) < 8 / rate), "not speech"),
    }


@pytest.mark.parametrize("rate", [8000, 16000])
def test_other_sounds_are_named(rate):
    for name, (samples, expected) in sounds(rate).items():
        assert expected in (not_speech(samples.astype(np.float32), rate) or ""), name


def test_generated_voices_are_speech():
    assert {not_speech(voice, RATE) for voice in VOICES} == {None}
    assert {not_speech(soxr.resample(voice, RATE, 8000), 8000) for voice in VOICES} == {None}


def test_speech_is_found_after_a_long_wait_and_beside_a_click():
    wait = np.r_[np.zeros(20 * RATE), np.sin(np.arange(20 * RATE) / 5)]
    assert "tone" in not_speech(wait, RATE)
    assert not_speech(np.r_[wait, np.zeros(10 * RATE), VOICES[0]], RATE) is None
    assert not_speech(np.r_[np.zeros(250), 1, 0.01 * VOICES[0]], RATE) is None


def test_real_speech_is_never_refused(speech):
    for samples in speech:
        for version in (samples, loudest_second(samples), in_noise(samples, 10)):
            assert not_speech(version, RATE) is None
        assert not_speech(soxr.resample(samples, RATE, 8000), 8000) is None
