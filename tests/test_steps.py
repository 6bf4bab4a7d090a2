"""The steps on their own, without an experiment: on the recipe's features, and on features in Kaldi's formats."""

import json
import shutil

import kaldiio
import numpy as np
import pytest
from datadirs import table
from recipes import IVECTORS, ages, assert_same_ages, data_options, run, state

PARTS = ("train", "test")


def step(name, *arguments, **options):
    return run(f"steps/{name}.py", *arguments, **options)


def chain(data, feats, work):
    """docs/steps.md, from features to a report."""
    step("train_ubm", "--num-gaussians=8", feats / "train", work / "ubm")
    for part in PARTS:
        step("compute_stats", feats / part, work / "ubm", work / "stats" / part)
    step("train_extractor", "--ivector-dim=10", "--extractor-iterations=3", work / "stats/train", work / "extractor")
    for part in PARTS:
        step("extract_ivectors", work / "stats" / part, work / "extractor", work / "ivectors" / part)
    step("train_backend", data / "train", work / "ivectors/train", work / "backend")
    step("apply_backend", work / "backend", work / "ivectors/test", work / "scores/ivector_lssvr")
    step("score", data / "test", work / "scores/ivector_lssvr", work / "report")
    return work


@pytest.fixture(scope="module")
def by_hand(corpus, tmp_path_factory):
    work = tmp_path_factory.mktemp("by_hand")
    for part in PARTS:
        step("compute_features", corpus / part, work / "feats" / part)
    return chain(corpus, work / "feats", work)


@pytest.fixture(scope="module")
def exp(corpus, tmp_path_factory):
    exp = tmp_path_factory.mktemp("exp")
    run("run.sh", *data_options(corpus), "--exp", exp, *IVECTORS)
    return exp


def kaldi_dirs(corpus, by_hand, folder, compression):
    """Data directories without audio, whose features have wild frames that vad.scp marks as no speech."""
    for part in PARTS:
        shutil.copytree(corpus / part, folder / part, ignore=shutil.ignore_patterns("wav.scp"))
        speech = dict(kaldiio.load_scp(str(by_hand / "feats" / part / "feats.scp")))
        feats = {key: np.vstack([3 * frames[:40], frames]) for key, frames in speech.items()}
        vad = {key: np.r_[np.zeros(40), np.ones(len(frames))].astype(np.float32) for key, frames in speech.items()}
        for name, entries, method in ("feats", feats, compression), ("vad", vad, None):
            ark, scp = str(folder / f"{name}_{part}.ark"), str(folder / part / f"{name}.scp")
            kaldiio.save_ark(ark, entries, scp, compression_method=method)
    return folder


def overall(work):
    return json.loads((work / "report/results.json").read_text())["test_sets"]["test"]["ivector_lssvr"]["utterance"][
        "all"
    ]


def test_the_chain_by_hand_gives_the_ages_of_run_sh(by_hand, exp):
    assert_same_ages(ages(by_hand), ages(exp), within=0.001)
    assert overall(by_hand)["constant_mae"] == overall(exp)["constant_mae"]


def test_kaldis_features_and_vad_give_the_same_ages(corpus, by_hand, tmp_path):
    data = kaldi_dirs(corpus, by_hand, tmp_path / "data", None)
    assert_same_ages(ages(chain(data, data, tmp_path)), ages(by_hand), within=0.001)
    assert "docs/steps.md" in run(
        "run.sh", *data_options(corpus), "--exp", tmp_path / "e", "--ubm", tmp_path / "ubm", fails=True
    )


def test_compressed_features_work_as_well(corpus, by_hand, tmp_path):
    data = kaldi_dirs(corpus, by_hand, tmp_path / "data", 2)
    assert b"CM " in (data / "feats_train.ark").read_bytes()[:40]
    found = overall(chain(data, data, tmp_path))
    assert found["mae"]["value"] < 0.75 * found["constant_mae"]["value"]
    (data / "test/vad.scp").write_text("".join((data / "test/vad.scp").read_text().splitlines(True)[1:]))
    assert "no entry for" in step("compute_stats", data / "test", tmp_path / "ubm", tmp_path / "other", fails=True)


@pytest.mark.parametrize("given", ["ubm", "extractor"])
def test_run_sh_takes_what_was_trained_by_hand(given, corpus, by_hand, tmp_path):
    options = ["--train", corpus / "test", "--exp", tmp_path, f"--{given}", by_hand / given, "--systems=ivector_lssvr"]
    assert "--num-gaussians=8" in run("run.sh", *options, "--num-gaussians=4", fails=True)
    run("run.sh", *options, "--ivector-dim=10", "--held-out-folds=2")
    with np.load(tmp_path / "model/parameters.npz") as model, np.load(by_hand / "ubm/ubm.npz") as ubm:
        assert np.array_equal(model["ubm.means"], ubm["means"])
        assert np.array_equal(model["matrix"], np.load(by_hand / "extractor/matrix.npz")["array"]) == (given != "ubm")


def test_plain_archives_of_vectors_train_a_back_end_and_a_fusion(corpus, by_hand, tmp_path):
    for part in PARTS:
        vectors = dict(kaldiio.load_scp(str(by_hand / "ivectors" / part / "vectors.scp")))
        kaldiio.save_ark(str(tmp_path / f"{part}.ark"), vectors, str(tmp_path / f"{part}.scp"))
        step("compute_vectors", "pooled", by_hand / "feats" / part, tmp_path / "pooled" / part)
    for backend, more in ("lssvr", []), ("fusion", ["pooled"]):
        train, test = ([tmp_path / f"{part}.scp", *(tmp_path / kind / part for kind in more)] for part in PARTS)
        step("train_backend", "--backend", backend, corpus / "train", *train, tmp_path / "backends" / backend)
        step("apply_backend", tmp_path / "backends" / backend, *test, tmp_path / backend)
    step("score", corpus / "test", tmp_path / "lssvr", tmp_path / "fusion", tmp_path / "report")
    for own in json.loads((tmp_path / "report/results.json").read_text())["test_sets"]["test"].values():
        assert own["scored"] == 30 and own["utterance"]["all"]["gain_over_constant"]["value"] > 3


def test_predictions_from_another_program_are_scored(corpus, tmp_path):
    truth = table(corpus / "test/utt2age")
    (tmp_path / "theirs.txt").write_text("".join(f"{key} {float(age) + 2}\n" for key, age in truth.items()))
    assert "own median" in step("score", corpus / "test", tmp_path / "theirs.txt", tmp_path / "report")
    [own] = json.loads((tmp_path / "report/results.json").read_text())["test_sets"]["test"].values()
    assert own["utterance"]["all"]["mae"]["value"] == pytest.approx(2)


def test_things_that_do_not_go_together_are_refused(corpus, by_hand, tmp_path):
    step("compute_features", "--feature-type=lfcc", corpus / "test", tmp_path / "lfcc")
    assert "--feature-type=lfcc" in step(
        "compute_stats", tmp_path / "lfcc", by_hand / "ubm", tmp_path / "x", fails=True
    )
    step("train_extractor", "--ivector-dim=10", "--seed=1", by_hand / "stats/train", tmp_path / "extractor")
    step("extract_ivectors", by_hand / "stats/test", tmp_path / "extractor", tmp_path / "ivectors")
    message = step("apply_backend", by_hand / "backend", tmp_path / "ivectors", tmp_path / "x", fails=True)
    assert "differ in their extractor" in message
    step("apply_backend", by_hand / "backend", by_hand / "ivectors/train", tmp_path / "seen")
    assert "also in the training data" in step("score", corpus / "train", tmp_path / "seen", tmp_path / "x", fails=True)
    assert "has no feats.scp" in step("train_ubm", corpus / "train", tmp_path / "x", fails=True)


def test_a_step_replaces_neither_data_nor_another_steps_output(corpus, by_hand, tmp_path):
    run("utils/subset_data_dir.py", "--num-speakers", 3, corpus / "test", tmp_path / "data")
    scores = shutil.copytree(by_hand / "scores/ivector_lssvr", tmp_path / "scores")
    ubm, before = shutil.copytree(by_hand / "ubm", tmp_path / "ubm"), state(tmp_path)
    assert "is a data directory" in step("compute_features", tmp_path / "data", tmp_path / "data", fails=True)
    assert "holds an input" in step("score", corpus / "test", scores, scores, fails=True)
    assert "ubm.npz of another step" in step("compute_features", corpus / "test", ubm, fails=True)
    assert state(tmp_path) == before


def test_a_change_in_the_middle_of_a_users_archive_is_noticed(corpus, tmp_path):
    vectors = {
        key: np.random.default_rng(0).normal(size=2000) + n for n, key in enumerate(table(corpus / "train/utt2spk"))
    }
    command = ["train_backend", "--ridge=1", corpus / "train", tmp_path / "own.ark", tmp_path / "backend"]
    for change, current in (0, False), (0, True), (1, False):
        vectors[list(vectors)[45]] += change
        kaldiio.save_ark(str(tmp_path / "own.ark"), vectors)
        assert ("up to date" in step(*command)) == current


def test_vectors_of_different_windows_are_not_joined(corpus, by_hand, tmp_path):
    step("compute_vectors", "spectrum", "--window-seconds=1", corpus / "train", tmp_path / "spectrum")
    both = [by_hand / "ivectors/train", tmp_path / "spectrum"]
    assert "--window-seconds" in step("train_backend", corpus / "train", *both, tmp_path / "backend", fails=True)
    shutil.copy(tmp_path / "spectrum/vectors.scp", tmp_path / "bare.scp")
    assert "90 utterances used" in step("train_backend", corpus / "train", tmp_path / "bare.scp", tmp_path / "backend")
