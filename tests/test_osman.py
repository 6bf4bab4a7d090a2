"""The grid's parts that need no experiment."""

import numpy as np
import pytest

from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.experiments.osman.cells import WHOLE, Cell, effective
from speaker_age.experiments.osman.groups import split_groups
from speaker_age.experiments.osman.results import PAPER_FILE, paper_key, read_paper, relative_gain
from speaker_age.experiments.osman.studies import STUDIES
from speaker_age.files.conf import recipe_root, with_values
from speaker_age.settings import CropSettings, Settings

PAPER = recipe_root() / "egs/agender/conf" / PAPER_FILE
STUDY = {study.name: study for study in STUDIES}


def people(part, *kinds):
    """One utterance for each speaker, from (how many, age, gender)."""
    names = [(f"{part}-{age}-{gender}-{n}", age, gender) for count, age, gender in kinds for n in range(count)]
    return [Utterance(name, name, f"{name}.wav", name, age=age, gender=gender) for name, age, gender in names]


def test_children_are_one_group_whatever_their_gender_and_adults_without_one_are_another():
    kinds = [(1, 14.9, "f"), (1, 7, "m"), (1, 9, None), (3, 15, "f"), (3, 40, None), (2, 30, "m"), (1, None, "f")]
    kept, small = split_groups(people("train", *kinds), people("test", *kinds), 14)
    assert {group.name: sorted(u.age for u in group.train) for group in kept} == {
        "female": [15, 15, 15],
        "child": [7, 9, 14.9],
        "unknown_gender": [40, 40, 40],
    }
    assert [str(group) for group in small] == ["male has 2 training and 2 test speakers"]


def test_unusable_test_audio_counts_in_the_total_only():
    train, test = people("train", (3, 30, "f")), people("test", (3, 30, "f"))
    [group], _ = split_groups(train, test, 14, {test[0].id})
    assert (group.test, group.total) == (test[1:], 3)
    with pytest.raises(UserError, match="female has 3 training and 1 test speakers"):
        split_groups(train, test, 14, {test[0].id, test[1].id})


def test_only_a_crop_that_cuts_nothing_is_the_whole_utterance():
    assert effective(Cell("lfcc", CropSettings(300, "end")), longest=300) == Cell("lfcc", WHOLE)
    assert effective(Cell("lfcc", CropSettings(299, "end")), longest=300).crop == CropSettings(299, "end")


def test_seconds_become_frames_by_the_frame_shift():
    settings = with_values(Settings(), {"frame_shift": 20.0, "grid_seconds": [3]})
    assert {c.trial.train.crop.max_frames for c in STUDY["pooled"].comparisons("mfcc", settings)} == {150}


def test_the_relative_gain_is_paired():
    reference = np.random.default_rng(0).uniform(1, 20, 60)
    gain = relative_gain(0.75 * reference, reference, np.arange(60) // 3, 200)
    assert [gain.low, gain.value, gain.high] == pytest.approx([0.25] * 3)


def test_every_figure_of_the_paper_has_its_place_in_the_default_grid():
    settings, paper = Settings(), read_paper(PAPER)
    places = {
        paper_key(study, comparison, group)
        for study in STUDIES
        for feature in settings.grid.grid_features
        for comparison in study.comparisons(feature, settings)
        for group in ("female", "male")
    }
    assert len(paper) == 6 + 2 * 4 * 9 + 12
    assert paper.keys() <= places


def test_the_quoted_gains_follow_from_the_quoted_errors():
    paper = read_paper(PAPER)
    gains = {key: figures for key, figures in paper.items() if "gain (%)" in figures}
    assert len(gains) == 6
    for key, figures in gains.items():
        pooled = paper[(*key[:3], "pooled_lssvr", *key[4:])]["MAE"]
        assert 100 * (1 - figures["MAE"] / pooled) == pytest.approx(figures["gain (%)"], abs=0.01)


def test_a_broken_line_of_quoted_figures_is_named(tmp_path):
    (tmp_path / PAPER_FILE).write_text("# a comment\nposition,female\n")
    with pytest.raises(UserError, match=r"csv:2: expected nine fields"):
        read_paper(tmp_path / PAPER_FILE)
