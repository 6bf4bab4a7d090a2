"""What a rerun redoes and what --stage refuses, after a change to an output, the code, the settings or the data."""

import json
import os
import shutil

import pytest
from datadirs import ROOT, table
from recipes import SMALL, ages, assert_same_ages, copy_data, data_options, run, state

import speaker_age


@pytest.fixture(scope="module")
def finished(corpus, tmp_path_factory):
    exp = tmp_path_factory.mktemp("finished") / "exp"
    run("run.sh", *data_options(corpus), "--exp", exp, *SMALL, "--held-out-folds=0")
    return exp


@pytest.fixture
def exp(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "exp")


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_index_is_refused_and_then_made_again(share, exp, finished):
    index = exp / "feats/train/feats.scp"
    lines = index.read_text().splitlines(keepends=True)
    index.write_text("".join(lines[: int(share * len(lines))]))
    message = run("run.sh", "--exp", exp, "--stage", 2, fails=True)
    assert "feats.scp was changed" in message and "--stage 1" in message
    assert "feats.scp was changed" in run("steps/train_ubm.py", index.parent, exp / "other", fails=True)
    run("run.sh", "--exp", exp)
    assert len(table(index)) == len(lines)
    assert_same_ages(ages(exp), ages(finished))


def test_a_cut_archive_is_refused(exp):
    os.truncate(exp / "vectors/ivector/test/vectors.1.ark", 100)
    assert "--stage 5" in run("run.sh", "--exp", exp, "--stage", 7, fails=True)


@pytest.mark.parametrize(
    ("module", "stage"),
    [("models/gmm.py", 2), ("models/total_variability.py", 4), ("vectors/pitch.py", 5), ("backends/fusion.py", None)],
)
def test_changed_code_makes_stale_just_what_it_computes(module, stage, exp, tmp_path):
    ignored = shutil.ignore_patterns("*.pyc")
    package = shutil.copytree(ROOT / "speaker_age", tmp_path / "upgraded/speaker_age", ignore=ignored)
    with (package / module).open("a") as source:
        source.write("\nCHANGED = True\n")
    upgraded = os.environ | {"PYTHONPATH": str(package.parent)}
    output = run("run.sh", "--exp", exp, "--stage", 6, "--stop-stage", 6, fails=bool(stage), env=upgraded)
    if stage:
        assert "another version of the code" in output and f"--stage {stage}" in output
    else:
        assert "up to date" not in output


def test_systems_of_different_runs_cannot_share_a_report(exp, corpus):
    output = run("run.sh", "--exp", exp, "--feature-type", "lfcc", "--systems", "ivector_lssvr")
    assert "fusion" not in output + (exp / "report/tables/test_overall.csv").read_text()
    assert "fusion" not in json.loads((exp / "results.json").read_text())["test_sets"]["test"]
    both = [exp / "scores/fusion", exp / "scores/ivector_lssvr"]
    assert "has changed since" in run("steps/score.py", corpus / "test", *both, exp / "mixed", fails=True)


def test_data_that_has_only_moved_is_the_same_data(corpus, tmp_path):
    first, exp = shutil.copytree(corpus, tmp_path / "first"), tmp_path / "exp"
    run("run.sh", *data_options(first), "--exp", exp, *SMALL, "--held-out-folds=0", "--systems=pooled_lssvr")
    before = state(exp / "feats") | state(exp / "backends") | state(exp / "scores")
    moved = first.rename(tmp_path / "moved")
    run("run.sh", "--exp", exp, "--stage", 6)
    run("run.sh", *data_options(moved), "--exp", exp)
    assert state(exp / "feats") | state(exp / "backends") | state(exp / "scores") == before


def test_other_audio_of_the_same_size_and_time_is_noticed(corpus, tmp_path):
    key, path = next(iter(table(corpus / "test/wav.scp").items()))
    data = copy_data(corpus / "test", tmp_path / "data", wav_scp=lambda paths: paths | {key: tmp_path / "a.wav"})
    shutil.copy2(corpus / path, tmp_path / "a.wav")
    run("steps/compute_features.py", data, tmp_path / "feats")
    samples = (corpus / path).read_bytes()
    (tmp_path / "a.wav").write_bytes(samples[:44] + samples[2044:] + samples[44:2044])
    shutil.copystat(corpus / path, tmp_path / "a.wav")
    assert "up to date" not in run("steps/compute_features.py", data, tmp_path / "feats")


@pytest.mark.parametrize(
    ("line", "stage", "redone"),
    [
        ("--ridge=10", 6, "backends/ivector_lssvr"),
        ("--pitch-max=500", 5, "vectors/pitch/train_degraded"),
        ("--degraded-copies=2", 5, "feats/train_degraded"),
        ("--posterior-scale=1", 3, "stats/test"),
        ("--age-bands=40", 7, "report"),
    ],
)
def test_a_conf_file_is_edited_and_its_stage_is_run(line, stage, redone, exp, tmp_path):
    (conf := tmp_path / "conf").mkdir()
    (conf / "mine.conf").write_text("# nothing yet\n")
    run("run.sh", "--exp", exp, "--conf", conf, "--stage", 8)
    (conf / "mine.conf").write_text(f"{line}\n")
    assert f"run with --stage {stage}" in run("run.sh", "--exp", exp, "--stage", stage + 1, fails=True)
    kept, stale = state(exp / "ubm") | state(exp / "feats/train"), state(exp / redone)
    run("run.sh", "--exp", exp, "--stage", stage)
    assert state(exp / "ubm") | state(exp / "feats/train") == kept
    assert state(exp / redone) != stale


def test_stages_one_at_a_time_give_a_straight_run_and_none_touches_an_earlier_one(corpus, tmp_path):
    options = [*data_options(corpus), *SMALL, "--systems=ivector_lssvr"]
    run("run.sh", *options, "--exp", tmp_path / "straight")
    exp, before = tmp_path / "staged", {}
    for stage in range(9):
        run("run.sh", *options, "--exp", exp, "--stage", stage, "--stop-stage", stage)
        after = {path: time for path, time in state(exp).items() if path.parent != exp}
        assert before.items() <= after.items()
        before = after
    assert (exp / "results.json").read_text() == (tmp_path / "straight/results.json").read_text()
    assert "coverage" in (exp / "results.json").read_text()


def test_other_audio_under_the_same_ids_is_other_data(exp, corpus, tmp_path):
    other = copy_data(
        corpus / "train",
        tmp_path / "other",
        wav_scp=lambda paths: dict(zip(paths, reversed(paths.values()), strict=True)),
    )
    assert "--exp NEW_DIR" in run("run.sh", "--exp", exp, "--train", other, fails=True)


def test_a_model_that_is_exported_by_hand_has_the_experiments_settings(corpus, tmp_path):
    options = [*SMALL, "--systems=supervector_lssvr", "--normalisation=none", "--stop-stage=7"]
    run("run.sh", *data_options(corpus), "--exp", tmp_path, *options)
    run("steps/export_model.py", tmp_path, "--normalisation=mean")
    found = {p.id: p.age for p in speaker_age.load_model(tmp_path / "model").predict(corpus / "test")}
    assert_same_ages(found, ages(tmp_path, "supervector_lssvr"))
