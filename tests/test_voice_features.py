import tracemalloc

import numpy as np
import parselmouth
import pytest
import python_speech_features
import soxr
from parselmouth.praat import call
from scipy.stats import spearmanr

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.dsp.centroids import mean_centroids
from speaker_age.dsp.pitch import track_pitch
from speaker_age.dsp.pulses import Pulses, find_pulses, measure_jitter, measure_shimmer
from speaker_age.dsp.synthesis import VOWELS, render_pulses, speak
from speaker_age.dsp.voice import voice_features
from speaker_age.errors import UnusableAudio, UserError

RATES = [8000, 16000]


def draw_cycles(f0, jitter, shimmer, seconds, seed=0):
    random = np.random.default_rng(seed)
    count = round(f0 * seconds)
    return random.normal(1, jitter, count) / f0, random.normal(1, shimmer, count)


def vowel(periods, amplitudes, rate, bandwidth, number=0):
    formants = VOWELS[number] * np.interp(1 / periods.mean(), [120, 220, 350], [1, 1.17, 1.4])
    return render_pulses(periods.cumsum(), amplitudes, formants, periods.sum(), rate, bandwidth).astype(np.float32)


def damped_vowel(periods, amplitudes, rate):
    """Its formants are wide enough to die down within a cycle, so the sound varies just as the pulses do."""
    return vowel(periods, amplitudes, rate, bandwidth=1.5 / periods.mean())


def spliced_cycles(periods, amplitudes, rate):
    """Another make of voice: decaying sinusoids laid end to end at a high sample rate."""
    starts = periods.cumsum() - periods
    times = np.arange(0, periods.sum(), 1 / 96000)
    cycle = np.searchsorted(starts, times, "right") - 1
    since = times - starts[cycle]
    ringing = np.sin(2 * np.pi * 700 * since) + 0.5 * np.sin(2 * np.pi * 1200 * since)
    sound = amplitudes[cycle] * np.exp(-5 * since / periods.mean()) * ringing
    return soxr.resample(sound.astype(np.float32), 96000, rate)


def harmonics(f0, rate, weight, seconds=0.25):
    numbers = np.arange(1, int(0.48 * rate / f0) + 1)
    times = np.arange(round(seconds * rate)) / rate
    return (np.cos(2 * np.pi * f0 * np.outer(times, numbers)) @ weight(numbers)).astype(np.float32)


def praat(samples, rate):
    sound = parselmouth.Sound(samples.astype(float), rate)
    pitch = call(sound, "To Pitch", 0, 75, 500)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    return (
        call(pitch, "Get mean", 0, 0, "Hertz"),
        call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3),
        call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6),
    )


def assert_agreement_with_praat(clips, rate):
    ours = np.array([voice_features(clip, rate)[[0, 2, 3]] for clip in clips])
    theirs = np.array([praat(clip, rate) for clip in clips])
    assert np.median(np.abs(ours / theirs - 1)[:, 0]) < 0.01
    for column in (1, 2):
        assert spearmanr(ours[:, column], theirs[:, column]).statistic >= 0.9
        assert 0.8 < np.median(ours[:, column] / theirs[:, column]) < 1.25


@pytest.mark.parametrize("rate", [*RATES, 22050])
@pytest.mark.parametrize("make", [damped_vowel, spliced_cycles])
@pytest.mark.parametrize("f0", [85, 130, 220, 300, 400])
def test_known_f0_jitter_and_shimmer_are_recovered(f0, make, rate):
    for jitter, shimmer in [(0.003, 0.02), (0.01, 0.05), (0.02, 0.08)]:
        periods, amplitudes = draw_cycles(f0, jitter, shimmer, 1.5)
        samples = make(periods, amplitudes, rate)
        period_change = np.abs(np.diff(periods)).mean()
        local = voice_features(samples, rate)
        assert local[0] == pytest.approx(1 / periods.mean(), rel=0.005)
        assert local[2] == pytest.approx(period_change / periods.mean(), rel=0.1)
        assert local[3] == pytest.approx(np.abs(np.diff(amplitudes)).mean() / amplitudes.mean(), rel=0.1)
        as_printed = voice_features(samples, rate, jitter="absolute", shimmer="db")
        assert as_printed[2] == pytest.approx(period_change, rel=0.1)
        assert as_printed[3] == pytest.approx(np.abs(np.diff(20 * np.log10(amplitudes))).mean(), rel=0.1)


@pytest.mark.parametrize("rate", RATES)
def test_a_steady_voice_has_no_roughness_between_samples_or_across_blocks(rate):
    features = voice_features(damped_vowel(*draw_cycles(233.3, 0, 0, 21), rate), rate)
    assert features[1] < 0.5
    assert features[2] < 0.0002
    assert features[3] < 0.003


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(
    "weight",
    [lambda k: 1.0 * (k == 1), lambda k: k**0.0, lambda k: (k > 1) / k, lambda k: (1 - 0.7 * (k % 2)) / k],
    ids=["sine", "buzz", "no fundamental", "weak odd harmonics"],
)
def test_no_octave_errors_anywhere_in_the_range(weight, rate):
    for f0 in np.linspace(75, 500, 35):
        track = track_pitch(harmonics(f0, rate, weight), rate).f0
        assert track[3:-3] == pytest.approx(f0, rel=0.005)


@pytest.mark.parametrize(("f0", "f0_min", "f0_max"), [(45, 40, 200), (900, 300, 1000)])
def test_other_ranges(f0, f0_min, f0_max):
    samples = harmonics(f0, 16000, lambda k: 1 / k, seconds=1)
    assert voice_features(samples, 16000, f0_min, f0_max)[0] == pytest.approx(f0, rel=0.005)


@pytest.mark.parametrize("rate", [8000, 11025, 44100])
def test_the_track_follows_a_glide_on_time_across_blocks(rate):
    def true_f0(times):
        return 200 + 60 * np.sin(2 * np.pi * times)

    times = (np.arange(12 * rate) + 0.5) / rate
    samples = np.sin(2 * np.pi * true_f0(times).cumsum() / rate).astype(np.float32)
    expected = true_f0((np.arange(1200) + 0.5) / 100)
    assert track_pitch(samples, rate).f0[3:-3] == pytest.approx(expected[3:-3], rel=0.006)
    assert voice_features(samples, rate)[1] == pytest.approx(60 / np.sqrt(2), rel=0.01)


def test_aperiodicity_is_the_share_of_noise():
    tone = np.sqrt(2) * harmonics(150, 8000, lambda k: 1.0 * (k == 1), seconds=2)
    noise = np.convolve(np.random.default_rng(0).normal(size=len(tone)), np.hanning(7), "same")
    noise /= noise.std()
    for share in (0, 0.1, 0.3):
        samples = (np.sqrt(1 - share) * tone + np.sqrt(share) * noise).astype(np.float32)
        assert np.median(track_pitch(samples, 8000).aperiodicity) == pytest.approx(share, abs=0.01 + 0.25 * share)
    assert np.median(track_pitch(noise.astype(np.float32), 8000).aperiodicity) > 0.6


def test_pulses_keep_to_the_voice_and_to_its_timing():
    periods, amplitudes = draw_cycles(140, 0.01, 0.03, 0.5)
    pause = np.zeros(4000, np.float32)
    samples = np.concatenate([pause, damped_vowel(periods, amplitudes, 8000), pause])
    times = find_pulses(samples, 8000, track_pitch(samples, 8000).f0).times
    times = times[np.isfinite(times)]
    assert len(periods) - 3 <= len(times) <= len(periods)
    delays = np.abs(times[:, None] - 0.5 - periods.cumsum()).min(axis=1)
    assert np.abs(np.diff(delays)).max() < 0.1 / 8000


def test_gaps_and_leaps_are_not_roughness():
    times = np.array([0, 10, 21, 31, 42, 52, np.nan, 60, 65, 70, 75, 95]) / 1000
    pulses = Pulses(times, np.array([9, 1, 1.1, 1, 1.1, 9, np.nan, 9, 1, 2, 9, 9]))
    assert measure_jitter(pulses, "absolute") == pytest.approx(0.004 / 6)
    assert measure_shimmer(pulses, "db") == pytest.approx(20 * np.log10(1.1))


@pytest.mark.parametrize("rate", RATES)
def test_sustained_vowels_agree_with_praat(rate):
    random = np.random.default_rng(0)
    clips = []
    for seed in range(48):
        f0, jitter, shimmer = random.uniform([85, 0.002, 0.01], [400, 0.02, 0.1])
        clip = vowel(*draw_cycles(f0, jitter, shimmer, 1, seed), rate, 90, seed % len(VOWELS))
        clips.append(clip + random.normal(0, 0.01 * clip.std(), len(clip)).astype(np.float32))
    assert_agreement_with_praat(clips, rate)


def test_real_speech_agrees_with_praat(real_speech):
    utterances = read_data_dir(real_speech / "speechocean762_sample" / "test", labelled=False)[::5]
    assert_agreement_with_praat([samples for _, samples in read_utterances(utterances, 16000)], 16000)


@pytest.mark.parametrize(("rate", "fft_size"), [(8000, 512), (16000, 512), (22050, 1024), (44100, 2048)])
@pytest.mark.parametrize("seconds", [0.01, 0.025, 1.303, 3])
def test_centroids_match_python_speech_features(seconds, rate, fft_size):
    samples = speak(30, "f", 0, 0, seconds, rate)
    samples[rate // 2 : rate] = 0
    expected = python_speech_features.ssc(samples.astype(float), rate, nfft=fft_size).mean(axis=0)
    assert mean_centroids(samples, rate) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("gain", [2**-60, -0.3, 32768])
def test_gain_changes_nothing(gain):
    samples = speak(50, "m", 1, 1, 2, 16000)
    assert voice_features(gain * samples, 16000) == pytest.approx(voice_features(samples, 16000), rel=1e-3)


def test_an_offset_changes_no_measure_of_the_source():
    samples = speak(50, "m", 1, 1, 2, 16000)
    assert voice_features(samples + 0.4, 16000)[:4] == pytest.approx(voice_features(samples, 16000)[:4], rel=1e-3)


NOISE = np.random.default_rng(0).normal(size=160000)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(0), "no voicing"),
        (np.zeros(16000), "no voicing"),
        (np.full(16000, 0.3), "no voicing"),
        (NOISE, "no voicing"),
        (NOISE.cumsum(), "no voicing"),
        (np.convolve(NOISE, np.hanning(60)), "no voicing"),
        (np.sin(np.arange(100) / 10), "no voicing"),
        (np.sin(np.arange(700) / 25), "too few"),
        (np.append(np.sin(np.arange(16000) / 10), np.nan), "not finite"),
    ],
    ids=["empty", "silence", "constant", "hiss", "drift", "rumble", "6 ms", "four cycles", "NaN"],
)
def test_audio_without_a_voice_is_refused(samples, reason):
    with pytest.raises(UnusableAudio, match=reason):
        voice_features(samples.astype(np.float32), 16000)


@pytest.mark.parametrize(
    "options", [{"f0_min": 0}, {"f0_min": 600}, {"f0_max": 5000}, {"jitter": "db"}, {"shimmer": ""}]
)
def test_bad_settings_are_not_blamed_on_the_audio(options):
    with pytest.raises(UserError) as caught:
        voice_features(speak(30, "f", 0, 0, 1, 8000), 8000, **options)
    assert not isinstance(caught.value, UnusableAudio)


def test_long_audio_takes_less_memory_than_its_own_samples():
    clip = speak(30, "f", 0, 0, 3, 16000)
    expected = voice_features(clip, 16000)
    samples = np.tile(clip, 100)
    tracemalloc.start()
    features = voice_features(samples, 16000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < samples.nbytes / 2
    assert features == pytest.approx(expected, rel=0.1)
