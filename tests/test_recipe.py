"""run.sh from data directories to scores: what it leaves, what it remembers, and what it refuses."""

import json
import shutil

import kaldiio
import numpy as np
import pytest
import soundfile
import soxr
from datadirs import table
from recipes import IVECTORS, SMALL, ages, assert_same_ages, copy_data, data_options, figures, run, state

from speaker_age.data import archive


@pytest.fixture(scope="module")
def finished(corpus, tmp_path_factory):
    exp, before = tmp_path_factory.mktemp("finished") / "exp", state(corpus)
    run("run.sh", *data_options(corpus), "--exp", exp, *IVECTORS, "--nj", 2)
    assert state(corpus) == before
    return exp


@pytest.fixture
def exp(finished, tmp_path):
    """A copy to change. That it works at all shows that an experiment can be moved."""
    return shutil.copytree(finished, tmp_path / "exp")


def test_the_stages_leave_archives_that_kaldi_readers_open(finished, corpus):
    shapes = {"feats/test/feats.scp": (42,), "stats/test/stats.scp": (43,), "vectors/ivector/test/vectors.scp": (10,)}
    entries = {name: dict(kaldiio.load_scp(str(finished / name))) for name in shapes}
    for name, own in entries.items():
        assert own.keys() == table(corpus / "test/utt2spk").keys()
        assert {array.shape[-1:] for array in own.values()} == {shapes[name]}
    for key, statistics in entries["stats/test/stats.scp"].items():
        assert statistics[:, 0].sum() == pytest.approx(len(entries["feats/test/feats.scp"][key]), rel=1e-4)


def test_the_reported_error_is_that_of_the_predictions(finished, corpus):
    truth, predicted = table(corpus / "test/utt2age"), ages(finished)
    median = np.median(np.array(list(table(corpus / "train/utt2age").values()), float))
    found = figures(finished, "ivector_lssvr")
    assert found["mae"]["value"] == pytest.approx(np.mean([abs(predicted[k] - float(truth[k])) for k in truth]))
    assert found["constant_mae"]["value"] == pytest.approx(np.mean([abs(median - float(a)) for a in truth.values()]))
    assert all("synthetic" in (finished / name).read_text() for name in ("RESULTS.md", "report.html", "results.json"))


def test_the_logged_objective_rises(finished):
    lines = [line for line in (finished / "extractor/log").read_text().splitlines() if "log-likelihood" in line]
    objectives = [float(line.split("log-likelihood")[1].split()[0]) for line in lines]
    assert len(objectives) == 3
    assert objectives == sorted(objectives)


def test_a_repeated_command_does_nothing(exp):
    before = state(exp / "scores") | state(exp / "feats")
    assert "up to date" in run("run.sh", "--exp", exp, "--stop-stage", 7)
    assert state(exp / "scores") | state(exp / "feats") == before


@pytest.mark.parametrize("how", [["--nj", 1], ["--nj", 3, "--cmd", "utils/run.py"], ["--device", "torch-cpu"]])
def test_how_the_work_is_done_changes_no_result(how, finished, corpus, tmp_path):
    if "--device" in how:
        pytest.importorskip("torch")
    exp = tmp_path / 'my JOB\'s "exp" $HOME'
    run("run.sh", *data_options(corpus), "--exp", exp, *IVECTORS, *how)
    assert_same_ages(ages(exp), ages(finished))


def test_a_changed_setting_names_the_earliest_stale_stage(exp):
    message = run("run.sh", "--exp", exp, "--stage", 6, "--num-ceps", 12, fails=True)
    assert "--num-ceps=14" in message
    assert "--stage 1" in message
    shutil.rmtree(exp / "ubm")
    assert "--stage 2" in run("run.sh", "--exp", exp, "--stage", 4, fails=True)


def test_fewer_jobs_leave_no_old_shards_and_foreign_files_stay(exp):
    (exp / "feats/train/notes.txt").write_text("mine")
    run("run.sh", "--exp", exp, "--stage", 1, "--stop-stage", 1, "--num-ceps", 12, "--nj", 1)
    assert [path.name for path in (exp / "feats/train").glob("*.ark")] == ["feats.1.ark"]
    assert (exp / "feats/train/notes.txt").read_text() == "mine"


def test_changed_labels_are_noticed_and_recompute_no_features(corpus, tmp_path):
    train, exp = copy_data(corpus / "train", tmp_path / "train"), tmp_path / "exp"
    run("run.sh", "--train", train, "--exp", exp, *IVECTORS, "--stop-stage", 1)
    before = state(exp / "feats")
    (train / "utt2age").write_text("".join(f"{key} 33\n" for key in table(train / "utt2age")))
    assert "--stage 0" in run("run.sh", "--exp", exp, "--stage", 2, fails=True)
    run("run.sh", "--exp", exp, "--test", corpus / "test", "--stop-stage", 7)
    assert state(exp / "feats/train") == before
    assert set(ages(exp).values()) == {33}


def test_other_training_data_is_refused(exp, corpus):
    assert "--exp NEW_DIR" in run("run.sh", "--exp", exp, "--train", corpus / "test", fails=True)


def test_a_new_test_set_needs_no_retraining_and_loudness_changes_nothing(exp, corpus, tmp_path):
    def quieter(paths):
        for key, path in paths.items():
            soundfile.write(tmp_path / f"{key}.wav", soundfile.read(path)[0] / 50, 16000, "FLOAT")
        return {key: tmp_path / f"{key}.wav" for key in paths}

    before = state(exp / "backends")
    quiet = copy_data(corpus / "test", tmp_path / "quiet", wav_scp=quieter)
    run("run.sh", "--exp", exp, "--test", quiet, "--stop-stage", 7)
    assert state(exp / "backends") == before
    assert_same_ages(ages(exp, test_set="quiet"), ages(exp))


def test_unusable_audio_is_listed_and_counted(exp, corpus, tmp_path):
    keys = list(table(corpus / "test/wav.scp"))
    soundfile.write(tmp_path / "silent.wav", np.zeros(32000), 16000)
    samples = soundfile.read(corpus / f"audio/{keys[1]}.wav")[0]
    soundfile.write(tmp_path / "narrow.wav", soxr.resample(samples, 16000, 8000), 8000)
    broken = {keys[0]: tmp_path / "silent.wav", keys[1]: tmp_path / "narrow.wav"}
    test = copy_data(corpus / "test", tmp_path / "odd", wav_scp=lambda paths: paths | broken)
    assert "28/30" in run("run.sh", "--exp", exp, "--test", test, "--stop-stage", 7)
    reasons = table(exp / "scores/ivector_lssvr/odd/skipped")
    assert reasons[keys[0]] == "silence"
    assert "bandwidth" in reasons[keys[1]]


def test_shared_speakers_and_shared_audio_are_refused(corpus, tmp_path):
    def renamed(rows):
        return {key: f"other-{speaker}" for key, speaker in rows.items()}

    same = copy_data(corpus / "train", tmp_path / "same")
    options = ["--train", corpus / "train", "--exp", tmp_path / "exp", "--test"]
    assert "also in the training data" in run("run.sh", *options, same, fails=True)
    copies = copy_data(corpus / "train", tmp_path / "copies", utt2spk=renamed)
    (copies / "spk2gender").unlink()
    assert "same audio" in run("run.sh", *options, copies, fails=True)


def test_commands_run_only_when_allowed(finished, corpus, tmp_path):
    def piped(paths):
        return {key: f"touch {tmp_path}/ran; cat {path} |" for key, path in paths.items()}

    test = copy_data(corpus / "test", tmp_path / "piped", wav_scp=piped)
    options = ["--train", corpus / "train", "--test", test, "--exp", tmp_path / "exp", *IVECTORS]
    assert "--allow-pipes true" in run("run.sh", *options, fails=True)
    assert not (tmp_path / "ran").exists()
    run("run.sh", *options, "--allow-pipes", "true")
    assert_same_ages(ages(tmp_path / "exp"), ages(finished))


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--num-gaussians=4096", "--ivector-dim=2"], "--num-gaussians=4096"),
        (["--num-gaussians=16384", "--ivector-dim=2000"], "GB of memory"),
        (["--num-gausians=4"], "Did you mean --num-gaussians?"),
        (["--systems=ivector_magic"], "unknown system"),
        (["--stop-stage=9"], "need a test set"),
    ],
)
def test_impossible_settings_are_named(options, remedy, corpus, tmp_path):
    assert remedy in run("run.sh", "--train", corpus / "train", "--exp", tmp_path / "e", *options, fails=True)


def test_one_speaker_is_refused(corpus, tmp_path):
    train = copy_data(corpus / "train", tmp_path / "one", utt2spk=lambda rows: dict.fromkeys(rows, "only"))
    assert "one speaker" in run("run.sh", "--train", train, "--exp", tmp_path / "exp", fails=True)


def test_a_users_vectors_are_a_system_and_an_input_to_the_fusion(exp, corpus, tmp_path):
    rng = np.random.default_rng(0)
    with (tmp_path / "own.ark").open("wb") as ark:
        for key, age in (table(corpus / "train/utt2age") | table(corpus / "test/utt2age")).items():
            archive.append(ark, key, float(age) + rng.normal(size=3))
    options = [f"--archives=own={tmp_path}/own.ark", "--systems=own_lssvr fusion", "--fusion-vectors=pooled own"]
    run("run.sh", "--exp", exp, "--stage", 5, *options)
    assert figures(exp, "own_lssvr")["mae"]["value"] < 2
    assert figures(exp, "fusion")["mae"]["value"] < 4 < figures(exp, "constant")["mae"]["value"]


def test_folds_predict_every_utterance_from_other_speakers(corpus, tmp_path):
    exp = tmp_path / "exp"
    run(
        "run.sh",
        "--train",
        corpus / "train",
        "--exp",
        exp,
        *SMALL,
        "--systems=pooled_lssvr",
        "--folds=2",
        "--stop-stage=7",
    )
    assert ages(exp, "pooled_lssvr").keys() == table(corpus / "train/utt2spk").keys()
    assert not (exp / "ubm").exists()
    for fold in exp / "folds/1", exp / "folds/2":
        train, test = (set(table(fold / "data" / name / "utt2spk").values()) for name in ("train", "test"))
        assert train and test and not train & test
    assert "2_folds" in json.loads((exp / "results.json").read_text())["test_sets"]


def test_one_recording_under_two_speakers_is_refused_before_folds(corpus, tmp_path):
    def one_twice(paths):
        return paths | {list(paths)[-1]: next(iter(paths.values()))}

    train = copy_data(corpus / "train", tmp_path / "train", wav_scp=one_twice)
    options = ["--exp", tmp_path / "exp", "--systems=pooled_lssvr", "--folds=2"]
    assert "same audio under two speakers" in run("run.sh", "--train", train, *options, fails=True)


def test_audio_that_can_be_read_again_is_no_longer_skipped(corpus, tmp_path):
    key, path = next(iter(table(corpus / "test/wav.scp").items()))
    command = f"test -d {tmp_path}/mounted && cat {corpus / path} |"
    data = copy_data(corpus / "test", tmp_path / "data", wav_scp=lambda paths: paths | {key: command})
    step = ["steps/compute_features.py", data, tmp_path / "feats", "--allow-pipes=true"]
    assert "1 skipped" in run(*step)
    assert "up to date" in run(*step)
    (tmp_path / "mounted").mkdir()
    assert "0 skipped" in run(*step)
    assert "up to date" in run(*step)


def test_a_mistyped_test_set_does_not_inherit_old_scores(exp, corpus):
    options = ["--exp", exp, "--train", corpus / "train", "--test", corpus / "tset", "--stage", 7]
    assert "no wav.scp" in run("run.sh", *options, fails=True)
