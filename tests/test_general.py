"""egs/general in miniature, over a tiny encoder with random weights, and the systems that build on its model."""

import json
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from datadirs import ROOT, table
from recipes import ages, assert_same_ages, copy_data, data_options, figures, run, write_demo

import speaker_age
from speaker_age.errors import UserError
from speaker_age.model import general
from speaker_age.model.folder import read_settings

TINY = ROOT / "tests/released/format1/fusion_encoder/encoder"
TUNING_STEPS = 3 if find_spec("torch") else 0
SMALL = [f"--encoder={TINY}", "--encoder-layers=1 2", f"--tuning-steps={TUNING_STEPS}", "--ladder-ridge=0.1"]


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    """The data directories train and test, as two corpora."""
    folder = tmp_path_factory.mktemp("corpora") / "voices"
    write_demo(folder, train_speakers=24, test_speakers=24, utterances_each=2)
    return folder


@pytest.fixture(scope="module")
def exp(corpora, tmp_path_factory):
    folder = tmp_path_factory.mktemp("general") / "exp"
    run("egs/general/run.sh", f"--data=one={corpora / 'train'}", "--data", corpora / "test", "--exp", folder, *SMALL)
    return folder


@pytest.fixture(scope="module")
def users_exp(exp, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user") / "exp"
    copy = shutil.copytree(exp / "model", folder.parent / "general")
    options = ["--systems=general adapted", f"--general-model={copy}", "--held-out-folds=2"]
    run("run.sh", *data_options(corpus), "--exp", folder, *options)
    shutil.rmtree(copy)
    return folder


def test_simulated_children_are_learnt_from_but_never_counted_or_scored(exp):
    kinds, speakers = table(exp / "pooled/utt2age_kind"), table(exp / "pooled/utt2spk")
    children = [key for key, kind in kinds.items() if kind == "simulated"]
    assert children and all(speakers[key] == speakers[key.removesuffix("-as_child")] for key in children)
    assert set(children) <= table(exp / "vectors/encoder/train/vectors.scp").keys()
    assert len(table(exp / "calibration/encoder_ladder/utt2pred")) == 96
    assert json.loads((exp / "model/model.json").read_text())["training_data"]["utterances"] == 96


def test_each_corpus_is_predicted_by_a_fold_that_has_heard_nothing_of_it(exp):
    for fold in ("1", "2"):
        train, test = (
            set(table(exp / "held_out" / fold / "data" / part / "utt2corpus").values()) for part in ("train", "test")
        )
        assert len(train) == len(test) == 1 and train | test == {"one", "test"}
    groups = json.loads((exp / "left_out/results.json").read_text())["test_sets"]["test"]["encoder_ladder"]["utterance"]
    assert groups["corpus one"]["count"] == 48
    assert groups["all"]["mae"]["value"] < groups["all"]["constant_mae"]["value"]


@pytest.mark.skipif(not TUNING_STEPS, reason="needs torch")
def test_each_fold_tunes_its_own_adapters_and_makes_its_own_vectors(exp):
    homes = [exp, exp / "held_out/1", exp / "held_out/2"]
    assert len({(home / "adapters/adapters.safetensors").read_bytes() for home in homes}) == 3
    assert not list(exp.glob("held_out/*/vectors/encoder/*/parent.*"))


@pytest.mark.skipif(not TUNING_STEPS, reason="needs torch")
def test_a_model_without_its_adapters_gives_no_answer(exp, tmp_path):
    model = shutil.copytree(exp / "model", tmp_path / "model")
    next(model.glob("adapters.*")).unlink()
    with pytest.raises(UserError, match=r"adapters.*missing"):
        speaker_age.load_model(model)


def test_the_system_general_answers_as_the_model_does(exp, users_exp, corpus):
    predictions = speaker_age.load_model(exp / "model").predict(corpus / "test")
    assert_same_ages(ages(users_exp, "general"), {each.id: each.age for each in predictions})
    intervals = table(users_exp / "scores/general/utt2interval")
    np.testing.assert_allclose(
        [float(intervals[p.id].split()[0]) for p in predictions], [p.low for p in predictions], atol=0.05
    )
    assert "If the general model has learnt from the scored speakers" in (users_exp / "RESULTS.md").read_text()


def test_the_system_general_needs_no_vectors_of_the_training_set(exp, corpus, tmp_path):
    output = run(
        "run.sh", *data_options(corpus), "--exp", tmp_path, "--systems=general", f"--general-model={exp / 'model'}"
    )
    assert [path.name for path in (tmp_path / "vectors/general").iterdir()] == ["test"]
    assert "No model was exported" in output


def test_an_adapted_model_carries_the_general_one_that_it_began_as(users_exp, corpus):
    predictions = speaker_age.load_model(users_exp / "model").predict(corpus / "test")
    assert_same_ages(ages(users_exp, "adapted"), {each.id: each.age for each in predictions})
    assert str(users_exp.parent) not in (users_exp / "model/model.json").read_text()


def test_adapting_learns_what_the_general_model_gets_wrong(exp, corpus, tmp_path):
    def older(rows):
        return {key: float(age) + 15 for key, age in rows.items()}

    for part in ("train", "test"):
        copy_data(corpus / part, tmp_path / part, utt2age=older)
    options = ["--systems=general adapted", f"--general-model={exp / 'model'}", "--held-out-folds=0"]
    run("run.sh", *data_options(tmp_path), "--exp", tmp_path / "exp", *options)
    before, after = (figures(tmp_path / "exp", name)["mae"]["value"] for name in ("general", "adapted"))
    assert after < 0.85 * before


def test_a_saved_general_model_holds_its_encoder(exp, corpus, tmp_path, monkeypatch):
    def files_only(folder, names):
        return [name for name in names if name in ("encoder", "fingerprint.json")]

    monkeypatch.setattr(general, "SHIPPED", shutil.copytree(exp / "model", tmp_path / "shipped", ignore=files_only))
    monkeypatch.setattr(general, "read_settings", lambda card, _: read_settings(card, exp / "model"))
    general.save_general(tmp_path / "saved")
    saved, original = (speaker_age.load_model(f).predict(corpus / "test") for f in (tmp_path / "saved", exp / "model"))
    assert [each.age for each in saved] == [each.age for each in original]


def test_a_weight_for_an_unknown_corpus_is_refused(exp, tmp_path):
    output = run("run.sh", "--train", exp / "pooled", "--exp", tmp_path, "--corpus-weights=One:2", fails=True)
    assert "--corpus-weights names One" in output and "one, test" in output


def test_two_corpora_do_not_merge_because_their_folders_have_one_name(corpora, corpus, tmp_path):
    assert "Write NAME=DIR" in run("steps/pool_corpora.py", corpora / "test", corpus / "test", tmp_path, fails=True)


def test_another_kind_of_model_is_no_general_model(corpus, tmp_path):
    other = f"--general-model={TINY.parent}"
    output = run("run.sh", *data_options(corpus), "--exp", tmp_path, "--systems=adapted", other, fails=True)
    assert "is not a general model" in output


def test_ids_that_two_corpora_share_are_set_apart(corpora, tmp_path):
    (tmp_path / "excluded").write_text(f"b {min(table(corpora / 'train/utt2spk').values())}\n")
    run(
        "steps/pool_corpora.py",
        f"a={corpora / 'train'}",
        f"b={corpora / 'train'}",
        tmp_path / "out",
        "--exclude",
        tmp_path / "excluded",
    )
    speakers = set(table(tmp_path / "out/utt2spk").values())
    assert len(speakers) == 47 and sum(speaker.startswith("b-") for speaker in speakers) == 23
    assert "Name it once" in run(
        "steps/pool_corpora.py", corpora / "train", corpora / "train", tmp_path / "out", fails=True
    )
