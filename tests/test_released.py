"""Models that a release wrote open in this one, and keep their answers.

tests/released/format1 holds models of synthetic voices that commit 9a7caee trained, five further voices, and what
that commit answered for them. The encoder has random weights. Never write these files again: add a folder beside
them for each new format.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import speaker_age
from speaker_age.audio import excerpts

FORMAT_1 = Path(__file__).parent / "released/format1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())


@pytest.fixture(scope="module", params=ANSWERS)
def system(request):
    return request.param


@pytest.fixture(scope="module")
def model(system):
    return speaker_age.load_model(FORMAT_1 / system)


def assert_answers_kept(system, model, years):
    for name, released in ANSWERS[system].items():
        found = model.predict(FORMAT_1 / "voices" / name)
        for column, value in released.items():
            within = years if column in ("age", "low", "high") else 0.02
            assert getattr(found, column) == pytest.approx(value, abs=within), (name, column)


def test_the_answers_are_kept(system, model):
    assert_answers_kept(system, model, years=0.5)


def test_only_the_conditioning_moves_them_at_all(system, model, monkeypatch):
    monkeypatch.setattr(excerpts, "conditioned", lambda samples, *_: samples)
    assert_answers_kept(system, model, years=0.01)


def answers(model, change):
    """The ages or the likeliest class's probability, for each voice after `change`."""
    found = model.predict([change(soundfile.read(FORMAT_1 / "voices" / name)[0]) for name in ANSWERS["fusion"]], 16000)
    return np.array([each.age or max(each.probabilities.values()) for each in found])


def test_an_offset_no_longer_moves_them(model):
    np.testing.assert_allclose(answers(model, lambda x: x + 0.05), answers(model, lambda x: x), atol=0.01)


def test_hum_moves_them_little(model):
    def with_hum(samples):
        return samples + 0.14 * samples.std() * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / 16000)

    assert np.median(np.abs(answers(model, with_hum) - answers(model, lambda x: x))) < 1


def edited(tmp_path, change):
    folder = shutil.copytree(FORMAT_1 / "fusion", tmp_path / "model")
    change(card := json.loads((folder / "model.json").read_text()))
    (folder / "model.json").write_text(json.dumps(card))
    return speaker_age.load_model(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["settings"]["features"].update(num_ceps=20),
        lambda card: card["training_data"].update(oldest=37),
        lambda card: card.update(held_out=None),
        lambda card: card.update(sample_rate=0),
        lambda card: card.update(system="ivector_lssvr"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(change, tmp_path):
    with pytest.raises(speaker_age.UserError, match=r"model\.json"):
        edited(tmp_path, change)


def test_intervals_lose_what_they_could_not_hold(tmp_path):
    voice = FORMAT_1 / "voices/m45.flac"
    few = edited(tmp_path / "a", lambda card: card["held_out"].update(speakers=5)).predict(voice)
    assert few.high is None
    assert "5 speakers are too few" in few.note
    some = edited(tmp_path / "b", lambda card: card["held_out"].update(speakers=10)).card.held_out.intervals
    stored = json.loads((FORMAT_1 / "fusion/model.json").read_text())["held_out"]["intervals"]
    assert some.above == -some.below == max(stored["above"], -stored["below"])
    long = edited(tmp_path / "c", lambda card: card["held_out"]["intervals"].update(longest=300))
    assert long.card.held_out.intervals.longest < 5


def test_one_that_was_no_better_than_the_constant_says_so(tmp_path):
    model = edited(tmp_path, lambda card: card["held_out"].update(error=30, constant_error=20))
    assert "no better than a constant guess" in model.predict(FORMAT_1 / "voices/m45.flac").note
