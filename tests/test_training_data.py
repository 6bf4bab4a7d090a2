"""What a run does with its training audio, and what it lets out about it."""

import json

import numpy as np
import pytest
import soundfile
from datadirs import table
from recipes import SMALL, ages, assert_same_ages, copy_data, data_options, run, state
from test_windows import held_vowel

import speaker_age


@pytest.fixture(scope="module")
def exp(corpus, tmp_path_factory):
    """The default systems. The second test set's commands count their runs, and one of them fails."""
    folder = tmp_path_factory.mktemp("confidential")

    def counted(paths):
        commands = {key: f"echo {key} >>{folder}/decoded; cat {path} |" for key, path in paths.items()}
        return commands | {min(paths): f"cat {folder}/patient_miller.wav |"}

    clinic = copy_data(corpus / "test", folder / "clinic_smith", wav_scp=counted)
    run("run.sh", *data_options(corpus), "--test", clinic, "--exp", folder / "exp", *SMALL, "--allow-pipes=true")
    return folder / "exp"


def test_a_recording_is_decoded_once_for_all_systems(exp):
    decoded = (exp.parent / "decoded").read_text().split()
    assert len(decoded) == len(set(decoded)) == 29


def test_what_is_passed_on_holds_no_name_or_path(exp, corpus):
    assert "patient_miller" in (exp / "scores/fusion/clinic_smith/skipped").read_text()
    private = [str(corpus), "confidential", "patient_miller", "synthetic00", "clinic_smith"]
    for path in [*state(exp / "model"), exp / "report.html", exp / "RESULTS.md"]:
        assert not [word for word in private if word.encode() in path.read_bytes()], path
    assert not [word for word in private[:-1] if word in (exp / "results.json").read_text()]
    assert list(json.loads((exp / "model/model.json").read_text())["test_sets"]) == ["test", "test_2"]


def test_only_the_fusion_learns_from_degraded_copies(exp, corpus):
    systems = json.loads((exp / "results.json").read_text())["systems"]
    assert "90 degraded copies" in systems["fusion"] and "degraded" not in systems["ivector_lssvr"]
    assert table(exp / "feats/train/feats.scp").keys() == table(corpus / "train/utt2spk").keys()


def test_copies_stay_with_their_speaker_in_every_fold(exp):
    for fold in exp / "held_out/1", exp / "held_out/2":
        copied = {row.split()[0] for row in table(fold / "vectors/supervector/train_degraded/windows").values()}
        assert copied == table(fold / "data/train/utt2spk").keys()


@pytest.mark.parametrize(
    ("choice", "augmented"),
    [("false", []), ("ivector_lssvr", ["ivector_lssvr"]), ("true", ["fusion", "ivector_lssvr"])],
)
def test_any_system_or_none_can_be_augmented(choice, augmented, corpus, tmp_path):
    run("run.sh", *data_options(corpus), "--exp", tmp_path, *SMALL, "--held-out-folds=0", "--augment", choice)
    systems = json.loads((tmp_path / "results.json").read_text())["systems"]
    assert [name for name in systems if "degraded" in systems[name]] == augmented


def test_a_speaker_spelled_otherwise_in_the_test_set_is_refused(corpus, tmp_path):
    test = copy_data(corpus / "test", tmp_path / "test", utt2spk=lambda rows: dict.fromkeys(rows, "Synthetic3"))
    options = ["--train", corpus / "train", "--test", test, "--exp", tmp_path / "exp", "--stop-stage=0"]
    assert "looks like the training speaker synthetic0003" in run("run.sh", *options, fails=True)
    run("run.sh", *options, "--similar-speakers=distinct")


def test_a_model_of_held_vowels_takes_them_and_the_recipe_refuses_what_it_does(corpus, tmp_path):
    def vowels(part):
        def written(paths):
            for key in paths:
                soundfile.write(tmp_path / f"{key}.wav", held_vowel(len(list(tmp_path.glob("*.wav")))), 16000)
            return {key: tmp_path / f"{key}.wav" for key in paths}

        return copy_data(corpus / part, tmp_path / part, wav_scp=written)

    train, test = vowels("train"), vowels("test")
    soundfile.write(tmp_path / "synthetic0030-00.wav", np.random.default_rng(0).normal(0, 0.1, 32000), 16000)
    run("run.sh", "--train", train, "--test", test, "--exp", tmp_path / "exp", *SMALL, "--systems=pooled_lssvr")
    model = speaker_age.load_model(tmp_path / "exp/model")
    assert all(prediction.age for prediction in model.predict(train))
    found = model.predict(test)
    assert_same_ages({p.id: p.age for p in found if p.age}, ages(tmp_path / "exp", "pooled_lssvr"))
    refused = {p.id: p.refused for p in found if p.refused}
    assert refused == table(tmp_path / "exp/scores/pooled_lssvr/skipped") == {"synthetic0030-00": "noise, not speech"}


def test_a_model_that_has_learnt_nothing_says_so_in_every_answer(corpus, tmp_path):
    def shuffled(rows):
        guesses = np.random.default_rng(0).integers(10, 70, 100)
        return {key: guesses[int(key[9:13])] for key in rows}

    train = copy_data(corpus / "train", tmp_path / "train", utt2age=shuffled)
    run("run.sh", "--train", train, "--exp", tmp_path / "exp", *SMALL, "--systems=pooled_lssvr")
    found = speaker_age.load_model(tmp_path / "exp/model").predict(corpus / "test")
    assert all("no better than a constant guess" in prediction.note for prediction in found)
