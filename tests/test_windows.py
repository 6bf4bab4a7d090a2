"""From a clip to windows of conditioned speech, degraded copies of them, and the settings that follow the data."""

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.audio.copies import degraded_copies
from speaker_age.audio.excerpts import Speech
from speaker_age.audio.reading import open_array
from speaker_age.audio.survey import survey
from speaker_age.backends.answers import within_crop
from speaker_age.data.datadir import Utterance
from speaker_age.data.windows import Window
from speaker_age.dsp import degradation
from speaker_age.dsp.conditioning import condition
from speaker_age.dsp.foreground import cut_points
from speaker_age.dsp.quality import bandwidth
from speaker_age.dsp.synthesis import VOWELS, render_pulses, speak
from speaker_age.errors import UnusableAudio
from speaker_age.files.conf import with_values
from speaker_age.settings import DEGRADATIONS, Settings

RATE = 16000
VOICE, OTHER = speak(8, "f", 1, 0, 8, RATE), speak(50, "m", 2, 0, 20, RATE)


def settings(**values):
    return with_values(Settings(), {"sample_rate": RATE, "window_seconds": 5, "sounds": ["speech"]} | values)


def excerpts(samples, key="u", **values):
    return list(Speech(key, open_array(samples, RATE, RATE).cut(0, None, None), settings(**values)))


def tone(hertz, seconds=3, rate=RATE):
    return np.sin(2 * np.pi * hertz * np.arange(seconds * rate) / rate).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_high_pass_takes_the_mains_and_leaves_the_voice_in_place(rate):
    inside = slice(rate // 4, -rate // 4)
    for hertz, kept in (10, 0), (50, 0), (70, 0.5), (90, 1), (430, 1), (3000, 1):
        found = condition(tone(hertz, rate=rate) + 3, rate, 70)
        np.testing.assert_allclose(
            found[inside], kept * tone(hertz, rate=rate)[inside], atol=0.02 if kept % 1 else 0.003
        )


def test_conditioning_is_the_same_across_blocks():
    samples = np.resize(OTHER, 70 * RATE) + tone(50, 70) / 10
    [whole] = excerpts(samples, window_seconds=0)
    np.testing.assert_allclose(whole.samples[RATE:-RATE], condition(samples, RATE, 70)[RATE:-RATE], atol=1e-4)


def test_a_short_clip_is_one_window_under_its_own_id():
    [only] = excerpts(VOICE[: 3 * RATE])
    assert (only.window.id, only.window.start, only.window.end, len(only.samples)) == ("u", 0, 3, 3 * RATE)
    assert only.window.seconds == pytest.approx(len(only.features) / 100)


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 30)), min_size=1, max_size=20), st.integers(20, 100))
def test_windows_share_out_every_cell_and_do_not_depend_on_what_follows(stretches, size):
    speech = np.concatenate([np.r_[np.ones(on, bool), np.zeros(off, bool)] for on, off in stretches])
    cuts = cut_points(speech, size)
    assert [cut.own for cut in cuts] == [0, *(cut.last for cut in cuts[:-1])] and cuts[-1].last == len(speech)
    for cut in cuts:
        assert min(size, speech.sum()) <= speech[cut.first : cut.last].sum() <= 1.25 * size + 1
        assert speech[cut.own : cut.last].any()
    assert cut_points(np.r_[speech, speech], size)[: len(cuts) - 1] == cuts[:-1]


def test_windows_know_their_times_and_count_each_second_once():
    windows = [excerpt.window for excerpt in excerpts(OTHER)]
    assert [window.id for window in windows] == ["u#0001", "u#0002", "u#0003", "u#0004"]
    assert [window.start for window in windows] == [0, *(window.end for window in windows[:-1])]
    [whole] = excerpts(OTHER, window_seconds=0)
    assert sum(window.seconds for window in windows) == pytest.approx(whole.window.seconds, rel=0.08)


@pytest.mark.parametrize(
    ("voice_seconds", "talk_seconds", "decibels"), [(8, 23, 20), (8, 23, 40), (8, 600, 20), (8, 600, 40), (2, 60, 30)]
)
def test_faint_talk_is_background_however_long_it_lasts(decibels, voice_seconds, talk_seconds):
    talk = np.resize(OTHER, talk_seconds * RATE) / 10 ** (decibels / 20)
    found = excerpts(np.r_[talk, VOICE[: voice_seconds * RATE], talk])
    assert talk_seconds - 1.1 < found[0].window.start and found[-1].window.end < talk_seconds + voice_seconds + 1.1


@pytest.mark.parametrize("loud", [30 * tone(1000, 5), 5 * VOICE[:RATE]], ids=["beep", "shout"])
def test_a_loud_moment_does_not_make_the_speaker_background(loud):
    alone, beside = (
        sum(e.window.seconds for e in excerpts(x)) for x in (OTHER, np.r_[loud, np.zeros(3 * RATE), OTHER])
    )
    assert beside > 0.65 * alone


def held_vowel(seed):
    times = np.cumsum(np.random.default_rng(seed).normal(1, 0.003, 400)) / (130 + seed % 70)
    vowel = render_pulses(times, np.ones(400), VOWELS[0], 2, RATE)
    return (0.3 * vowel / np.abs(vowel).max()).astype(np.float32)


def corpus(folder, clips):
    for number, (samples, rate) in enumerate(clips):
        soundfile.write(folder / f"{number}.wav", samples, rate)
    return [Utterance(f"{n:04d}", "", str(folder / f"{n}.wav"), "s") for n in range(len(clips))]


def test_what_is_usable_follows_the_training_data(tmp_path):
    with pytest.raises(UnusableAudio, match="held vowel"):
        excerpts(held_vowel(0))
    vowels = survey(corpus(tmp_path, [(held_vowel(n), RATE) for n in range(20)] + [(tone(440), RATE)]), Settings())
    assert vowels.sounds == ("speech", "held")
    assert excerpts(held_vowel(50), sounds=vowels.sounds)
    speech = survey(corpus(tmp_path, [(VOICE[: 2 * RATE], RATE)] * 40 + [(held_vowel(0), RATE)] * 2), Settings())
    assert speech.sounds == ("speech",)


@pytest.mark.parametrize("pairs", [20, 60, 80, 120])
def test_the_sample_rate_does_not_depend_on_the_order_of_files(pairs, tmp_path):
    wide, narrow = (VOICE[:RATE], RATE), (soxr.resample(VOICE[:RATE], RATE, 8000), 8000)
    assert survey(corpus(tmp_path, [wide, narrow] * pairs), Settings()).sample_rate == 8000
    assert survey(corpus(tmp_path, ([narrow] + [wide] * 9) * (pairs // 5)), Settings()).sample_rate == 16000


def test_one_long_utterance_does_not_lengthen_the_windows(tmp_path):
    clips = [(VOICE[: 2 * RATE], RATE)] * 30 + [(np.resize(OTHER, 300 * RATE), RATE)]
    assert survey(corpus(tmp_path, clips), Settings()).window_seconds == 5


def test_copies_follow_the_seed_and_the_id_and_keep_their_utterance():
    def copies(key="u", **values):
        return list(degraded_copies(excerpts(VOICE[: 2 * RATE], key, degraded_copies=2, **values)[0]))

    assert [(c.window.id, c.window.utterance, c.window.copy) for c in copies()] == [
        ("u#copy1", "u", 1),
        ("u#copy2", "u", 2),
    ]
    checksums = [[c.window.checksum for c in each] for each in (copies(), copies(), copies(seed=1), copies("v"))]
    assert checksums[0] == checksums[1]
    assert len({checksum for each in checksums for checksum in each}) == 6


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
@pytest.mark.parametrize("name", DEGRADATIONS)
def test_each_degradation_changes_the_audio_and_leaves_the_voice(name, rate):
    samples = speak(30, "f", 3, 0, 2, rate)
    for seed in range(3):
        result = degradation.degrade(samples, rate, {name}, np.random.default_rng(seed))
        assert result.shape == samples.shape and result.dtype == np.float32
        assert 0.2 < np.corrcoef(samples, result)[0, 1] < 0.9999
        if name in degradation.SNR_DB:
            low, high = degradation.SNR_DB[name]
            assert low - 1 < 20 * np.log10(samples.std() / (result - samples).std()) < high + 1
        if name == "telephone":
            assert bandwidth(result, rate) <= 4250


def test_a_crop_takes_the_windows_at_its_position():
    windows = [Window(str(number), "u", seconds=5) for number in range(5)]

    def chosen(frames, position):
        return [(w.id, w.seconds) for w in within_crop(windows, settings(max_frames=frames, frame_position=position))]

    assert chosen(50, "middle") == [("2", 0.5)]
    assert chosen(1200, "end") == [("4", 12)]
    assert len(chosen(0, "end")) == 5
    assert all(len(excerpt.features) >= 1200 for excerpt in excerpts(OTHER, max_frames=1200))


def test_ticks_do_not_keep_faint_talk_in():
    talk = OTHER / 100
    talk[::RATE] = 0.5
    assert excerpts(np.r_[VOICE, talk])[-1].window.end < 10


@pytest.mark.parametrize("beep", [tone(1000)[:8000], tone(697)[:4000] + tone(1209)[:4000]], ids=["tone", "key"])
@pytest.mark.parametrize("gain", [1, 1e8])  # some programs write floats on the scale of 32-bit integers
def test_a_beep_is_cut_out(beep, gain):
    [clean], [found] = excerpts(VOICE[: 3 * RATE]), excerpts(gain * np.r_[3 * beep, VOICE[: 3 * RATE]])
    assert found.window.seconds == pytest.approx(clean.window.seconds, abs=0.05)
    assert np.abs(found.samples).max() < gain


def test_clipping_is_noted():
    def notes(samples):
        list(speech := Speech("u", open_array(samples, RATE, RATE).cut(0, None, None), settings()))
        return " ".join(speech.notes)

    assert "clipped" in notes(np.clip(20 * VOICE, -1, 1))
    assert not notes(VOICE)
