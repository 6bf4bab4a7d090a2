"""Models that a release wrote open in this one, and keep their answers.

tests/released/format1 holds models of synthetic voices that commit 9a7caee trained, five further voices, and what
that commit answered for them. The encoder has random weights. Never write these files again: add a folder beside
them for each new format.
"""

import json
from pathlib import Path

import pytest

import speaker_age

FORMAT_1 = Path(__file__).parent / "released/format1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())


@pytest.fixture(scope="module", params=ANSWERS)
def system(request):
    if "encoder" in request.param:
        pytest.importorskip("torch")
    return request.param


@pytest.fixture(scope="module")
def model(system):
    return speaker_age.load_model(FORMAT_1 / system)


def test_the_answers_are_kept(system, model):
    for name, released in ANSWERS[system].items():
        found = model.predict(FORMAT_1 / "voices" / name)
        for column, value in released.items():
            assert getattr(found, column) == pytest.approx(value, abs=0.02), (name, column)
