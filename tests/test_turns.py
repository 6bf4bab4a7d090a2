"""Who speaks when: files of turns, and the two sides of a call."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.audio.reading import open_array
from speaker_age.data.datadir import Utterance
from speaker_age.data.turns import read_turns
from speaker_age.dsp.spans import intersection, without_overlaps
from speaker_age.dsp.synthesis import speak
from speaker_age.errors import UserError
from speaker_age.model.inputs import Input
from speaker_age.model.jobs import jobs_with_turns

RATE = 16000
SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 10)), min_size=1, max_size=6).map(
    lambda pairs: np.array([(start, start + length) for start, length in pairs])
)
EXPECTED = {"anna": [[0.5, 2.0], [6.0, 7.0]], "ben": [[2.5, 5.0]]}
RTTM = """\
SPEAKER talk 1 0.500 2.000 <NA> <NA> anna <NA> <NA>
SPEAKER talk 1 2.000 3.000 <NA> <NA> ben <NA> <NA>
SPEAKER talk 1 6.000 1.000 <NA> <NA> anna <NA> <NA>
"""


def steps(spans):
    return {step for start, end in spans.tolist() for step in range(start, end)}


@given(st.lists(SPANS, min_size=2, max_size=4))
def test_spans_behave_as_sets_of_steps(owners):
    assert steps(intersection(*owners[:2])) == steps(owners[0]) & steps(owners[1])
    for number, alone in enumerate(without_overlaps(owners)):
        others = set().union(*(steps(spans) for other, spans in enumerate(owners) if other != number))
        assert steps(alone) == steps(owners[number]) - others


def job_for(name, turns):
    return next(jobs_with_turns([Input([Utterance(name, name, name, "")])], turns, only_one=False))


def spans_in(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    turns = read_turns(path)
    assert not turns.problems
    return {party.speaker: party.spans.tolist() for party in job_for("in/talk.wav", turns).parties}


@pytest.mark.parametrize(
    "text",
    [
        RTTM,
        "\ufeff;; a comment\n\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown anna <NA>\n" + RTTM.replace("\n", "\r\n"),
        RTTM.replace(" ", "\t").replace("SPEAKER", "speaker"),
        RTTM.replace(" <NA>\n", "\n").replace(".", ","),
        RTTM.replace(" <NA> <NA>\n", " 0.93 <NA>\n", 1).replace(" <NA> <NA>\n", " -1e-05 0\n"),
        "".join(reversed(RTTM.splitlines(keepends=True))) + RTTM,
        RTTM.replace("talk", "Talk.WAV"),
        RTTM.replace("talk", "in/talk") + RTTM.replace("talk", "out/talk").replace("anna", "carl"),
    ],
)
def test_an_rttm_as_diarisers_write_it(tmp_path, text):
    assert spans_in(tmp_path / "turns.rttm", text) == EXPECTED


@pytest.mark.parametrize("ending", [" <NA> <NA>", " <NA>", ""])
def test_names_with_spaces(tmp_path, ending):
    text = RTTM.replace("talk", "my talk 2").replace("anna", "Speaker 1").replace("ben", "Speaker 2")
    (tmp_path / "t").write_text(text.replace(" <NA> <NA>\n", f"{ending}\n"))
    parties = job_for("my talk 2.m4a", read_turns(tmp_path / "t")).parties
    assert [party.speaker for party in parties] == ["Speaker 1", "Speaker 2"]


@pytest.mark.parametrize(("listed", "given"), [("day1/talk", "day2/talk.wav"), ("call.001", "call.002")])
def test_another_recordings_turns_are_not_taken(tmp_path, listed, given):
    (tmp_path / "t").write_text(RTTM.replace("talk", listed))
    assert "has no turns for it" in str(job_for(given, read_turns(tmp_path / "t")).source.given)


@pytest.mark.parametrize(
    "line", ["SPEAKER talk 1 soon 2 <NA> <NA> ben", "SPEAKER talk 1 1 -2 <NA> <NA> ben", "ben 1 2"]
)
def test_a_bad_line_costs_only_its_own_turn(tmp_path, line):
    (tmp_path / "t").write_text(f"{RTTM}{line}\n")
    turns = read_turns(tmp_path / "t")
    assert list(turns.problems) == [f"{tmp_path / 't'}:4"] and len(turns.by_recording["talk"]) == 3


def textgrid(**tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "0", "8", "<exists>", str(len(tiers))]
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', "0", "8", str(len(intervals))]
        lines += [line for start, end, label in intervals for line in (str(start), str(end), f'"{label}"')]
    return "\n".join(lines) + "\n"


ANNA, BEN = [(0.5, 2.5, "so, hello"), (2.5, 6, "sil"), (6, 7, "goodbye")], [(0, 2, ""), (2, 5, "grüß dich")]
LABELLED = [(0.5, 2, "anna"), (2.5, 5, "ben"), (6, 7, "anna")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "tiers",
    [
        {"anna": ANNA, "ben": BEN},
        {"anna - words": ANNA, "anna - phones": ANNA, "ben - words": BEN},
        {"words": ANNA, "Speakers": LABELLED},
    ],
)
def test_a_textgrid_with_a_tier_for_each_speaker_or_one_for_all(tmp_path, tiers, encoding):
    assert spans_in(tmp_path / "talk.TextGrid", textgrid(**tiers), encoding) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("talk.TextGrid", textgrid(tier=LABELLED), "may be speakers or words"),
        ("talk.TextGrid", textgrid(anna=ANNA, topic=[(0, 8, "weather")]), "overlap all of 'anna'"),
        ("talk.TextGrid", RTTM, "is not a TextGrid"),
        ("talk.csv", "start,end,speaker\n1,2,anna\n", "holds no turns.*talk.csv:1"),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        spans_in(tmp_path / name, text)


def test_joined_turns_keep_their_samples_and_their_times():
    samples = np.arange(3 * RATE, dtype=np.float32) / 1e5
    clip = open_array(samples, RATE, RATE).cut_turns(np.array([[0.5, 1], [2, 2.25], [2.5, 9]]), None)
    joined = np.r_[samples[8000:16000], samples[32000:36000], samples[40000:]]
    np.testing.assert_array_equal(clip.read(), joined)
    np.testing.assert_array_equal(clip.read(7000, 13000), joined[7000:13000])
    assert clip.times(8000, 12000) == (2, 2.25) and "the turns reach 9 s" in clip.notes[0]


@pytest.mark.parametrize(("leak", "delay"), [(0.2, 0), (0.1, 0.12), (0.02, 0)])
def test_the_other_sides_leak_is_left_out(leak, delay):
    child, adult = speak(7, "f", 1, 0, 3, RATE), speak(60, "m", 2, 0, 9, RATE)
    sides = np.column_stack([np.r_[child, 0 * adult], np.r_[0 * child, adult]])
    call = sides + leak * np.roll(sides[:, ::-1], round(delay * RATE), axis=0)
    kept = open_array(call, RATE, RATE).cut(0, None, 0).without_leaks().read()
    assert np.sum(kept**2) == pytest.approx(np.sum(call[: len(child), 0] ** 2), rel=0.01)


def test_two_voices_without_a_leak_lose_nothing():
    voices = [speak(age, "m", age, 0, 6, RATE)[: 6 * RATE] for age in (9, 50)]
    call = np.column_stack([0.2 * voices[0], voices[1]]) + np.random.default_rng(0).normal(0, 1e-4, (6 * RATE, 2))
    recording = open_array(call, RATE, RATE)
    assert [recording.cut(0, None, channel).without_leaks().length for channel in (0, 1)] == [6 * RATE] * 2
