"""Prediction for what people have: calls, conversations, timelines, thresholds and streams."""

import io
import json
import pickle
import subprocess
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from datadirs import table
from recipes import SMALL, data_options, run

import speaker_age
from speaker_age.dsp.synthesis import speak
from speaker_age.model import front_end
from speaker_age.model.batches import LONG_BYTES, SLOW_SECONDS, batches
from speaker_age.models.conformal import HeldOut, calibrate
from speaker_age.models.two_groups import best_split, usual_gap
from speaker_age.reports.metrics import calibration_error

RATE = 16000
CHILD, ELDER = speak(7, "f", 101, 0, 14, RATE), speak(75, "m", 102, 0, 14, RATE)
CHANGE = len(CHILD) / RATE


@pytest.fixture(scope="module")
def exp(corpus, tmp_path_factory):
    exp = tmp_path_factory.mktemp("recordings") / "exp"
    run("run.sh", *data_options(corpus), "--exp", exp, *SMALL, "--systems=fusion")
    return exp


@pytest.fixture(scope="module")
def model(exp):
    return speaker_age.load_model(exp / "model")


@pytest.fixture(scope="module")
def talk(exp):
    soundfile.write(exp.parent / "talk.wav", np.r_[CHILD, ELDER], RATE)
    return exp.parent / "talk.wav"


@pytest.fixture
def command(exp):
    def rows(*arguments, status=0, **options):
        program = [Path(sys.executable).with_name("speaker-age"), "predict", "--model", exp / "model"]
        done = subprocess.run([*program, "--format=jsonl", *arguments], capture_output=True, check=False, **options)
        assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()] or done.stderr.decode()

    return rows


def assert_child_and_elder(ages):
    assert len(ages) == 2 and ages[0] < 14 and ages[1] > 45


def test_probabilities_are_calibrated_where_errors_are_skewed_and_ages_whole():
    def draw(seed):
        rng = np.random.default_rng(seed)
        predicted = rng.uniform(8, 40, 20_000)
        return predicted, np.rint(predicted * rng.lognormal(0, 0.2, 20_000)), np.ones(20_000)

    intervals = calibrate(HeldOut(*draw(0), np.arange(20_000), np.ones(20_000, bool)))
    predicted, ages, seconds = draw(1)
    for age in (10, 18, 40):
        assert calibration_error(intervals.at_least(age, predicted, seconds), ages >= age) < 0.01
    plain = replace(intervals, odds=None)
    ends = np.array(plain(np.array(30.0), np.array(1.0))) + 0.5
    np.testing.assert_allclose([plain.at_least(end, np.array(30.0), np.array(1.0)) for end in ends], [0.95, 0.05])


def test_probabilities_know_that_some_ages_are_rare_and_never_rise_with_the_age():
    def draw(seed):
        rng = np.random.default_rng(seed)
        ages = np.where(rng.random(10_000) < 0.5, rng.integers(6, 11, 10_000), rng.integers(20, 30, 10_000))
        return ages * rng.lognormal(0, 0.4, 10_000), ages, np.ones(10_000)

    intervals = calibrate(HeldOut(*draw(0), np.arange(10_000), np.ones(10_000, bool)))
    predicted, ages, seconds = draw(1)
    assert calibration_error(intervals.at_least(18, predicted, seconds), ages >= 18) < 0.02
    chances = np.array([intervals.at_least(age, predicted[:200], seconds[:200]) for age in range(1, 100)])
    assert np.diff(chances, axis=0).max() < 0.01


def test_the_calibration_error_by_hand():
    chances, happened = np.array([0.12, 0.18, 0.95, 1.0]), np.array([0, 1, 1, 1])
    assert calibration_error(chances, happened) == pytest.approx((0.7 + 0.05) / 4)


def test_thresholds_in_the_command_in_python_and_in_the_report(exp, model, corpus, command):
    rows, scored = command(corpus / "test", "--at-least", "18", "--at-least", "65"), exp / "scores/fusion"
    assert list(rows[0])[-4:] == ["gender", "mixed_voices", "at_least_18", "at_least_65"]
    chances = table(scored / "utt2at_least_18")
    for row, prediction in zip(rows, model.predict(corpus / "test"), strict=True):
        assert row["at_least_18"] == pytest.approx(float(chances[row["id"]]), abs=0.01)
        assert row["at_least_65"] == pytest.approx(pickle.loads(pickle.dumps(prediction)).at_least(65), abs=0.001)
        assert row["at_least_65"] <= row["at_least_18"] and json.dumps(asdict(prediction))
    truth, found = table(corpus / "test/utt2age"), table(scored / "utt2pred")
    figures = json.loads((exp / "results.json").read_text())["test_sets"]["test"]["fusion"]["thresholds"]["65"]
    assert figures["over"] == sum(float(age) >= 65 for age in truth.values()) > 0
    assert figures["over_put_under"] == sum(float(truth[key]) >= 65 > float(found[key]) for key in truth)
    assert "No estimate proves an age" in (exp / "RESULTS.md").read_text()


def test_each_side_of_a_leaking_telephone_call_gets_its_own_age(tmp_path, command):
    child = CHILD[: 4 * RATE]
    sides = np.column_stack([np.r_[child, 0 * ELDER], np.r_[0 * child, ELDER]])
    soundfile.write(tmp_path / "call.wav", soxr.resample(sides + 0.15 * sides[:, ::-1], RATE, 8000), 8000, "ULAW")
    rows = command(tmp_path / "call.wav", "--channel", "all")
    assert_child_and_elder([row["age"] for row in rows])
    assert [(row["channel"], row["mixed_voices"]) for row in rows] == [(0, False), (1, False)]
    assert command(tmp_path / "call.wav", "--channel", "1", "--channel", "0") == rows[::-1]


@pytest.mark.parametrize("channels", ["11", "12"])
def test_a_calls_turns_lead_to_each_partys_channel(model, tmp_path, channels):
    call = np.column_stack([np.r_[CHILD, 0 * ELDER], np.r_[0 * CHILD, ELDER]])
    line = "SPEAKER call {} {} 14 <NA> <NA> {} <NA> <NA>\n".format
    (tmp_path / "t").write_text(line(channels[0], 0, "a") + line(channels[1], CHANGE, "b"))
    rows = model.predict(call + 0.05 * call[:, ::-1], RATE, turns=tmp_path / "t")
    assert [(row.speaker, row.channel) for row in rows] == [("a", 0), ("b", 1)]
    assert_child_and_elder([row.age for row in rows])


def test_no_window_of_a_timeline_reaches_across_anothers_turn(model, talk, tmp_path):
    turns = [(start, "ab"[number % 2]) for number, start in enumerate(range(0, 24, 2))]
    (tmp_path / "t").write_text("".join(f"SPEAKER talk 1 {start} 2 <NA> <NA> {name}\n" for start, name in turns))
    rows = model.predict(talk, turns=tmp_path / "t", timeline=True)
    assert [(row.start, row.end, row.speaker) for row in rows] == [(start, start + 2, name) for start, name in turns]


def test_a_slow_source_gets_each_answer_before_its_next_input(model):
    def live():
        for _ in range(3):
            time.sleep(2 * SLOW_SECONDS)
            events.append("input")
            yield CHILD[: 2 * RATE]

    events = []
    for _ in model.stream(live(), RATE):
        events.append("answer")
    assert events == ["input", "answer"] * 3


def test_one_speakers_windows_are_seldom_two_groups_and_two_speakers_are():
    rng = np.random.default_rng(0)
    usual = usual_gap(rng.normal(size=4000), np.arange(4000) // 2, np.ones(4000))
    assert usual == pytest.approx(2.326 * 2**0.5, rel=0.06)
    for count in (2, 4, 8, 30, 500):
        seconds, second_voice = np.full(count, 5.0), 6 * (np.arange(count) % 2)
        one, two = (
            [best_split(rng.normal(size=count) + gap, seconds, usual)[0] > 1 for _ in range(200)]
            for gap in (0, second_voice)
        )
        assert np.mean(one) < 0.1 and np.mean(two) > 0.9


def test_a_silent_party_is_not_given_the_others_age(model):
    speaking, silent = model.predict(np.column_stack([ELDER, 0.1 * ELDER]), RATE, channel="all")
    assert speaking.age and "no voice of its own" in silent.refused
    assert [each.channel for each in model.predict(ELDER, RATE, channel="all")] == [0]


def test_turns_give_each_speaker_a_row_and_a_bad_line_costs_no_other(talk, tmp_path, command):
    line = "SPEAKER {} 1 {} {} <NA> <NA> {} <NA> <NA>\n".format
    lines = [line("talk", 0, CHANGE + 3, "kid"), line("talk", CHANGE, 14, "=old"), "oops\n", line("other", 0, 5, "x")]
    (tmp_path / "t.rttm").write_text("".join(lines))
    soundfile.write(tmp_path / "unlisted.wav", CHILD, RATE)
    bad, kid, old, unlisted = command(talk, tmp_path / "unlisted.wav", "--turns", tmp_path / "t.rttm", status=1)
    assert bad["id"].endswith("t.rttm:3") and "has no turns" in unlisted["refused"]
    assert (kid["speaker"], old["speaker"]) == ("kid", "=old") and not kid["mixed_voices"]
    assert_child_and_elder([kid["age"], old["age"]])


def test_two_voices_in_one_file_are_marked_and_the_interval_spans_both(model, talk):
    mixed, child, elder = model.predict([talk, CHILD, ELDER], RATE)
    assert (mixed.mixed_voices, child.mixed_voices, elder.mixed_voices) == (True, False, False)
    assert mixed.low < child.age and mixed.high > elder.age
    assert 0.3 < mixed.at_least(25) < 0.7


def test_a_timeline_is_the_answer_unpooled(model, talk):
    rows, whole = model.predict(talk, timeline=True), model.predict(talk)
    assert len(rows) > 3 and [row.start for row in rows[1:]] == [row.end for row in rows[:-1]]
    assert_child_and_elder([rows[0].age, rows[-1].age])
    assert all(row.low < row.age < row.high and row.gender for row in rows)
    assert np.average([r.age for r in rows], weights=[r.speech_seconds for r in rows]) == pytest.approx(whole.age)


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_a_timeline_is_drawn(model, talk, tmp_path, suffix, start):
    speaker_age.plot_timeline(model.predict(talk, timeline=True), tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)
    assert suffix != "SVG" or all(
        f"sounds {word}" in (tmp_path / "plot.SVG").read_text() for word in ("male", "female")
    )


def test_a_plot_never_replaces_audio(talk, tmp_path, command):
    assert "End its name in .png" in command("--plot", talk, talk, status=1)
    assert "start" in command("--plot", tmp_path / "p.png", talk)[0] and (tmp_path / "p.png").exists()


def test_standard_input(talk, command):
    [expected], samples = command(talk), soundfile.read(talk, dtype="int16")[0]
    for name in ("-", "/dev/stdin"):
        assert command(name, input=talk.read_bytes()) == [expected | {"id": name}]
    assert command("-", "--raw-rate", str(RATE), input=samples.tobytes())[0]["age"] == expected["age"]
    assert "standard input is empty" in command("-", input=b"", status=1)[0]["refused"]


class Tensor:
    def __init__(self, samples):
        self.samples = samples

    def __array__(self, dtype=None, copy=None):
        return self.samples

    def __iter__(self):
        return iter(self.samples)


def test_bytes_open_files_and_whatever_numpy_takes(model, talk):
    samples, expected = soundfile.read(talk)[0], model.predict(talk).age
    with talk.open("rb") as file:
        inputs = [talk.read_bytes(), io.BytesIO(talk.read_bytes()), file, samples.tolist(), Tensor(samples)]
        inputs += [Tensor(samples[None]), np.stack([samples, samples])]
        np.testing.assert_allclose([model.predict(each, RATE).age for each in inputs], expected, atol=0.02)
    with talk.open() as text:
        assert "'rb'" in model.predict(text).refused
    assert [each.age for each in model.predict(np.array([str(talk)]))] == [expected]


def test_files_that_a_generator_closes_are_read_in_time(model, talk):
    def files():
        for _ in range(3):
            with talk.open("rb") as file:
                yield file

    assert [each.refused for each in model.stream(files())] == [None] * 3


def test_a_long_recording_lets_go_of_its_vectors_and_answers_alike(model, talk, monkeypatch):
    expected, done = model.predict(talk), []
    monkeypatch.setattr(front_end, "MOST_WAITING", 2)
    sizes, answers = [], front_end.window_answers
    monkeypatch.setattr(front_end, "window_answers", lambda *given: sizes.append(len(given[1])) or answers(*given))
    assert model.predict(talk, on_progress=done.append).age == pytest.approx(expected.age, abs=1e-3)
    assert max(sizes) == 2 < sum(sizes) and sum(done) == pytest.approx(expected.speech_seconds)


def test_batches_keep_the_order_and_a_long_recording_stands_alone():
    sizes = [1, 2, 3, LONG_BYTES + 1, *range(200)]
    groups = list(batches(sizes, int))
    assert [size for group in groups for size in group] == sizes and [LONG_BYTES + 1] in groups
