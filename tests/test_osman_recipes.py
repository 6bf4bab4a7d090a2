"""egs/agender and egs/speechocean762 from end to end, on miniatures with synthetic voices."""

import csv
import json
import shutil

import miniatures
import numpy as np
import pytest
from recipes import copy_data, run, state

from speaker_age.data.archive import Archive
from speaker_age.data.keyed import read_table
from speaker_age.files.conf import recipe_root

ROOT = recipe_root()
SMALL = """
--systems=ivector_lssvr ivector_logistic
--num-gaussians=8
--ivector-dim=10
--extractor-iterations=2
--rbf-max-epochs=16
--grid-features=pfmfcc
--grid-frames=50 500
--grid-mismatch-frames=50 500
--grid-seconds=5
"""


def table(exp, name):
    with (exp / f"grid/report/tables/{name}.csv").open() as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def exp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a gender")
    corpus = miniatures.agender(folder / "corpus", miniatures.synthetic(1.2), train=3, devel=2, items=1)
    (folder / "conf").mkdir()
    (folder / "conf/small.conf").write_text(SMALL)
    before, exp = state(corpus), folder / "exp"
    run("egs/agender/run.sh", "--corpus", corpus, "--exp", exp, "--conf", folder / "conf", "--stop-stage", 7)
    assert not (exp / "grid").exists()
    assert str(exp / "grid/report/report.html") in run("egs/agender/run.sh", "--exp", exp, "--stage", 9)
    assert state(corpus) == before
    return exp


def test_another_corpus_on_a_trained_experiment_is_refused(exp, tmp_path):
    before = state(exp / "corpus")
    assert "--exp NEW_DIR" in run("egs/agender/run.sh", "--corpus", tmp_path, "--exp", exp, fails=True)
    assert state(exp / "corpus") == before


@pytest.fixture
def copy(exp, tmp_path):
    return shutil.copytree(exp, tmp_path / "exp")


def test_the_main_report_has_the_seven_classes(exp):
    classifier = json.loads((exp / "results.json").read_text())["test_sets"]["test"]["ivector_logistic"]
    assert classifier["classes"] == ["AF", "AM", "CHILD", "SF", "SM", "YF", "YM"]


def test_each_cell_is_made_once_and_keeps_no_statistics(exp):
    home = exp / "grid/pfmfcc"
    assert {path.name for path in (home / "cells").iterdir()} == {"whole", "50_beginning", "50_middle", "50_end"}
    assert [path for path in home.rglob("stats") if "front_end" not in path.parts] == []


def test_a_cropped_cell_borrows_the_t_matrix_instead_of_training_it_again(exp, tmp_path):
    front_end = exp / "grid/pfmfcc/front_end"
    run("run.sh", "--parent", front_end, "--exp", tmp_path, "--max-frames", 30, "--stop-stage", 4)
    assert (tmp_path / "extractor/matrix.npz").samefile(front_end / "extractor/matrix.npz")
    assert not (tmp_path / "stats/train/stats.1.ark").samefile(front_end / "stats/train/stats.1.ark")


@pytest.mark.parametrize(("cell", "rows"), [("50_beginning", slice(50)), ("50_end", slice(-50, None))])
def test_a_cell_sees_its_own_frames_of_its_own_feature_type(exp, cell, rows):
    home = exp / "grid/pfmfcc"
    feats, mfcc = (Archive.of_output(folder / "feats/test/feats.scp") for folder in (home / "front_end", exp))
    means = [frames[rows].mean(axis=0) for frames in feats.read(feats.keys)]
    pooled = Archive.of_output(home / "cells" / cell / "pooled/test/vectors.scp").stack(feats.keys)
    np.testing.assert_allclose(pooled[:, :42], means, atol=1e-4)
    assert not np.allclose(feats.stack(feats.keys[:1]), mfcc.stack(feats.keys[:1]), atol=0.01)


def test_a_mismatched_error_follows_from_the_predictions_and_the_corpus_lists(exp):
    def women(part):
        lines = map(str.split, (exp.parent / f"corpus/trainSampleList_{part}.txt").read_text().splitlines())
        return {speaker: float(age) for _, _, speaker, age, gender in lines if gender == "f"}

    ages = women("devel")

    def error(pair):
        predicted = read_table(exp / "grid/pfmfcc/scores/ivector_lssvr" / pair / "utt2pred")
        return np.mean([abs(float(age) - ages[key[:4]]) for key, age in predicted.items() if key[:4] in ages])

    results = json.loads((exp / "grid/report/results.json").read_text())["mismatch"]
    [found] = [r for r in results if (r["group"], r["condition"]) == ("female", ["50", "500"])]
    assert found["mae"]["value"] == pytest.approx(error("50_beginning_on_whole"))
    assert found["difference"]["value"] == pytest.approx(error("50_beginning_on_whole") - error("whole_on_whole"))
    assert found["difference"]["value"] != 0
    median = np.median(list(women("train").values()))
    assert found["constant_mae"] == pytest.approx(np.mean([abs(age - median) for age in ages.values()]))
    assert (found["scored"], found["total"]) == (12, 12)


def test_children_are_predicted_by_a_model_of_children(exp):
    predicted = read_table(exp / "grid/pfmfcc/scores/ivector_rbfnet/whole_on_whole/utt2pred")
    assert {(key[0] == "1", float(age) <= 14) for key, age in predicted.items()} == {(True, True), (False, False)}


def test_the_papers_figures_stand_beside_their_own_cells_only(exp):
    assert [row["the paper's MAE"] for row in table(exp, "position_male")] == ["7.598", "7.452", "7.577"]
    assert [row["the paper's MAE"] for row in table(exp, "mismatch_female")] == ["", "", "", "6.4467"]
    assert "the paper's MAE" not in table(exp, "position_child")[0]


def test_the_report_tells_how_many_utterances_are_that_long(exp):
    assert {(row["50"], row["500"]) for row in table(exp, "frames_shares")} == {("100.0", "0.0")}
    figures = {path.stem for path in (exp / "grid/report/figures").iterdir()}
    assert figures >= {"frames_mae", "frames_pearson", "filter_banks", "ages"}


def test_a_stopped_grid_redoes_only_what_is_missing(copy):
    lost = copy / "grid/pfmfcc/scores/ivector_lssvr/50_end_on_50_end"
    predicted = (lost / "utt2pred").read_text()
    shutil.rmtree(lost)
    before = state(copy / "grid")
    run("steps/run_grid.py", "--settings", copy / "settings.json", copy, 10)
    assert (lost / "utt2pred").read_text() == predicted
    assert {path: time for path, time in state(copy / "grid").items() if path.parent != lost} == before


def test_a_changed_setting_redoes_the_regressors_and_withdraws_stale_tables(copy):
    before = state(copy / "grid/pfmfcc/cells")
    output = run("steps/run_grid.py", "--settings", copy / "settings.json", "--grid-oldest-child=0", copy, 12)
    assert "unknown_gender" in output
    assert state(copy / "grid/pfmfcc/cells") == before
    assert table(copy, "pooled_unknown_gender")
    assert "Stage 10 runs it" in (copy / "grid/report/RESULTS.md").read_text()
    assert not list((copy / "grid/report/tables").glob("position_*"))


def test_the_grid_does_not_get_round_the_checks_of_scoring(copy):
    shutil.rmtree(copy / "scores")
    assert "--stage 7" in run("steps/run_grid.py", "--settings", copy / "settings.json", copy, 9, fails=True)


def test_the_grid_asks_for_a_test_set(exp, tmp_path):
    arguments = ["--train", exp / "corpus/train", "--exp", tmp_path, "--systems", "constant", "--stop-stage", 13]
    assert "need a test set" in run("run.sh", *arguments, fails=True)


def test_agender_says_what_it_needs(tmp_path):
    assert "--corpus DIR" in run("egs/agender/run.sh", "--exp", tmp_path / "exp", fails=True)
    output = run("egs/agender/run.sh", "--corpus", tmp_path, "--exp", tmp_path / "exp", fails=True)
    assert "wav_traindevel/<speaker>/<session>" in output


def test_agender_runs_on_any_data_and_keeps_further_labels(corpus, tmp_path):
    data = copy_data(corpus / "train", tmp_path / "data")
    speakers = set(read_table(data / "utt2spk").values())
    (data / "spk2site").write_text("".join(f"{speaker} New York\n" for speaker in speakers))
    run("egs/agender/run.sh", "--data", data, "--exp", tmp_path / "exp", "--stop-stage", 0)
    train, test = (read_table(tmp_path / "exp/data" / name / "spk2site") for name in ("train", "test"))
    assert test and train | test == dict.fromkeys(speakers, "New York")


def test_speechocean762_prepares_a_given_corpus_and_passes_settings_on(tmp_path):
    corpus, exp = miniatures.speechocean762(tmp_path / "corpus", miniatures.synthetic(0.5)), tmp_path / "exp"
    assert "stage 0" in run("egs/speechocean762/run.sh", "--exp", exp, "--stage", 6, fails=True)
    run("egs/speechocean762/run.sh", "--corpus", corpus, "--exp", exp, "--stop-stage", 0, "--ivector-dim", 7)
    settings = json.loads((exp / "settings.json").read_text())
    assert settings["extractor"]["ivector_dim"] == 7
    assert "ivector_rbfnet" in settings["systems"]["systems"]
    assert len(read_table(exp / "data/test/utt2spk")) == 8
