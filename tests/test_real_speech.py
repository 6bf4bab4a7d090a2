"""The default systems on real voices."""

import numpy as np
import pytest
from datadirs import table
from recipes import ages, assert_same_ages, data_options, figures, run

import speaker_age
from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir


def test_the_defaults_beat_the_constant_and_the_model_repeats_them(real_speech, tmp_path):
    corpus = real_speech / "speechocean762_sample"
    run("run.sh", *data_options(corpus), "--exp", tmp_path, "--held-out-folds=2")
    fusion, ivectors = figures(tmp_path, "fusion"), figures(tmp_path, "ivector_lssvr")
    assert fusion["gain_over_constant"]["low"] > 1
    assert ivectors["gain_over_constant"]["low"] > 0
    assert 0.75 < fusion["coverage"]["value"] < 0.98
    model = speaker_age.load_model(tmp_path / "model")
    predictions = model.predict(corpus / "test")
    assert_same_ages({p.id: p.age for p in predictions if p.age}, ages(tmp_path, "fusion"))

    assert np.mean([bool(p.unlike_training) for p in predictions]) < 0.05
    utterances = read_data_dir(corpus / "test")[::4]
    clips, truth = [samples for _, samples in read_utterances(utterances, 16000)], [u.age for u in utterances]

    def error(change):
        return np.mean(np.abs(np.array([p.age for p in model.predict(list(map(change, clips)), 16000)]) - truth))

    def with_noise(samples):
        return samples + np.random.default_rng(0).normal(0, samples.std() / 10**0.75, len(samples))

    assert error(lambda samples: samples + 0.01) == pytest.approx(error(np.asarray), abs=0.01)
    assert error(with_noise) < error(np.asarray) + 1


def test_with_ages_shuffled_among_speakers_nothing_is_learnt(real_speech, tmp_path):
    run("utils/subset_data_dir.py", real_speech / "speechocean762_sample/train", tmp_path / "data", "--per-speaker", 3)
    speakers, truth = table(tmp_path / "data/utt2spk"), table(tmp_path / "data/utt2age")
    own = {speaker: truth[key] for key, speaker in speakers.items()}
    shuffled = dict(zip(own, np.random.default_rng(0).permutation(list(own.values())), strict=True))
    (tmp_path / "data/utt2age").write_text("".join(f"{key} {shuffled[s]}\n" for key, s in speakers.items()))
    options = ["--systems=ivector_lssvr", "--num-gaussians=32", "--ivector-dim=40", "--folds=2", "--stop-stage=7"]
    run("run.sh", "--train", tmp_path / "data", "--exp", tmp_path / "exp", *options)
    found = figures(tmp_path / "exp", "ivector_lssvr", "2_folds")
    assert 0.95 < found["mae"]["value"] / found["constant_mae"]["value"] < 1.2
