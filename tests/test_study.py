"""Sweeps, comparisons of experiments and corpus folds, run as a user does."""

import csv
import json
import shutil

import numpy as np
import pytest
from datadirs import table
from recipes import SMALL, ages, assert_same_ages, copy_data, run, state

from speaker_age.errors import UserError
from speaker_age.workflow.sweep import Sweep, parse_sweep

QUICK = [*SMALL, "--systems=ivector_lssvr", "--held-out-folds=0", "--bootstrap-samples=200"]


def results(folder):
    return json.loads((folder / "results.json").read_text())


def errors(exp, data):
    predicted = ages(exp)
    return {key: abs(predicted[key] - float(age)) for key, age in table(data / "utt2age").items()}


def write_label(data, name, values):
    """The speakers take the values in turn. Returns each utterance's."""
    speakers = table(data / "utt2spk")
    chosen = {speaker: values[n % len(values)] for n, speaker in enumerate(sorted(set(speakers.values())))}
    labels = {key: chosen[speaker] for key, speaker in speakers.items()}
    (data / f"utt2{name}").write_text("".join(f"{key} {value}\n" for key, value in labels.items()))
    return labels


@pytest.fixture(scope="module")
def swept(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("confidential")
    write_label(copy_data(corpus / "test", folder / "clinic"), "dialect", ["north & east", "south"])
    data = ["--train", corpus / "train", "--test", folder / "clinic", "--exp", folder / "exp"]
    printed = run("run.sh", *data, *QUICK, "--sweep", "feature-type=lfcc,rfcc", "--by-label", "dialect")
    assert "ivector_lssvr (lfcc)  ivector_lssvr (rfcc)" in printed
    return folder / "exp"


def test_a_report_says_what_it_is(swept):
    found = results(swept)
    assert found["main_settings"]["ivector_lssvr"] == {"feature_type": "lfcc", "num_gaussians": 8, "ivector_dim": 10}
    assert found["changed_settings"]["extractor_iterations"] == 3 and "num_ceps" not in found["changed_settings"]
    assert found["command"].startswith("./run.sh --train TRAIN --test TEST --systems ivector_lssvr --feature-type lfcc")
    assert all(found["command"] in (swept / name).read_text() for name in ("report.html", "RESULTS.md"))


def test_a_report_by_hand_says_it_too(swept, tmp_path):
    run("steps/score.py", swept / "data/test", swept / "scores/ivector_lssvr", tmp_path)
    with (tmp_path / "tables/earlier_settings.csv").open() as stream:
        made_with = {row["setting"]: row["ivector_lssvr"] for row in csv.DictReader(stream)}
    assert made_with.items() >= {"feature-type": "lfcc", "extractor-iterations": "3"}.items()


def test_a_sweep_ends_in_the_paired_difference_of_its_predictions(swept):
    lfcc, rfcc = (errors(exp, swept / "data/test") for exp in (swept, swept / "sweep/feature-type_rfcc"))
    found = results(swept / "sweep/feature-type")
    [pair] = found["pairs"]["test"]
    assert found["differing_settings"] == ["feature_type"]
    assert pair["difference"]["value"] == pytest.approx(np.mean([lfcc[key] - rfcc[key] for key in lfcc]))
    assert pair["difference"]["low"] < pair["difference"]["value"] != 0 < pair["difference"]["p"]
    south = [rfcc[key] for key, value in table(swept.parent / "clinic/utt2dialect").items() if value == "south"]
    groups = found["test_sets"]["test"]["ivector_lssvr (rfcc)"]["utterance"]
    assert groups["dialect south"]["mae"]["value"] == pytest.approx(np.mean(south))


def test_what_a_comparison_passes_on_holds_no_name_or_path(swept, corpus):
    for path in state(swept / "sweep/feature-type"):
        if path.name not in ("log", "fingerprint.json"):
            private = (str(corpus), "confidential", "clinic", "synthetic00")
            assert not [word for word in private if word.encode() in path.read_bytes()], path


def test_a_repeated_sweep_does_nothing(swept):
    before = state(swept / "sweep/feature-type") | state(swept / "sweep/feature-type_rfcc/scores")
    assert "ivector_lssvr (rfcc)" in run("run.sh", "--exp", swept)
    assert state(swept / "sweep/feature-type") | state(swept / "sweep/feature-type_rfcc/scores") == before


def test_a_sweep_reuses_what_is_unchanged_and_gives_what_a_run_of_its_own_gives(swept, tmp_path):
    exp = shutil.copytree(swept, tmp_path / "exp")
    run("run.sh", "--exp", exp, "--sweep", "ivector-dim 10 4")
    sub = exp / "sweep/ivector-dim_4"
    assert all((sub / name).samefile(exp / name) for name in ("ubm/ubm.npz", "stats/train/stats.1.ark"))
    assert ages(exp) == ages(swept) != ages(sub)
    run("run.sh", "--exp", exp, "--sweep", "", "--ivector-dim", 4)
    assert_same_ages(ages(exp), ages(sub))


def test_experiments_are_paired_only_on_the_same_test_set(swept, corpus, tmp_path):
    def copied(paths):
        return {key: shutil.copyfile(path, tmp_path / path.name) for key, path in paths.items()}

    def swapped(paths):
        return dict(zip(paths, reversed(paths.values()), strict=True))

    other, comparing = (
        tmp_path / "other",
        ["utils/compare.py", swept, f"mine={tmp_path}/other", "--out", tmp_path / "out"],
    )
    assert "not an experiment" in run(*comparing, fails=True)
    test = copy_data(corpus / "test", tmp_path / "swapped", wav_scp=swapped)
    run("run.sh", "--train", corpus / "train", "--test", test, "--exp", other, *QUICK, "--systems=pooled_lssvr")
    assert "different test sets" in run(*comparing, fails=True)
    run("run.sh", "--exp", other, "--test", copy_data(corpus / "test", tmp_path / "copy", wav_scp=copied))
    assert "are left out" in run(*comparing)
    [pair] = results(tmp_path / "out")["pairs"]["test"]
    assert (pair["first"], pair["second"]) == ("ivector_lssvr (lfcc)", "pooled_lssvr (mine)")
    run("run.sh", "--exp", other, "--num-ceps", 12, "--stop-stage", 1)
    assert "has changed since" in run(*comparing, fails=True)


def test_each_corpus_is_held_out_in_turn_also_in_a_sweep(corpus, tmp_path):
    train, exp = copy_data(corpus / "train", tmp_path / "train"), tmp_path / "exp"
    options = ["run.sh", "--train", train, "--exp", exp, *QUICK, "--corpus-folds", "--sweep", "ivector-dim 10 4"]
    assert "utt2corpus" in run(*options, fails=True)
    corpora = write_label(train, "corpus", ["a/one", "b", "a/two"])
    run(*options)
    for number, held_out in (1, {"a/one", "a/two"}), (2, {"b"}):
        tested, trained = (set(table(exp / f"folds/{number}/data/{n}/utt2corpus").values()) for n in ("test", "train"))
        assert tested == held_out and not tested & trained
    found = results(exp)["test_sets"]["corpus_folds"]["ivector_lssvr"]["utterance"]["corpus b"]
    assert found["mae"]["value"] == pytest.approx(
        np.mean([e for k, e in errors(exp, train).items() if corpora[k] == "b"])
    )
    assert (exp / "sweep/ivector-dim/figures/corpus_folds_by_corpus.pdf").is_file()
    assert (exp / "sweep/ivector-dim_4/folds/1/ubm/ubm.npz").samefile(exp / "folds/1/ubm/ubm.npz")


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--folds=2", "--sweep=feature-type mfcc lfc"], "unknown feature type lfc"),
        (["--sweep=seed 1 2"], "something to score"),
        (["--folds=2", "--by-label=dialect"], "no utt2dialect or spk2dialect"),
        (["--folds=2", "--corpus-folds"], "without --folds"),
    ],
)
def test_mistakes_are_named_before_any_work(options, remedy, corpus, tmp_path):
    assert remedy in run("run.sh", "--train", corpus / "train", "--exp", tmp_path, *options, fails=True)
    assert not (tmp_path / "data").exists()


def test_the_ways_to_write_a_sweep():
    for text in ("num-gaussians 8 16", "num_gaussians=8,16", "--num-gaussians = 8, 16, 8"):
        assert parse_sweep(text) == Sweep("num_gaussians", [8, 16])
    assert parse_sweep("fusion-vectors pitch; pitch spectrum").values == [("pitch",), ("pitch", "spectrum")]
    mistakes = {
        "num-gausians 1 2": "Did you mean",
        "seed 1": "too few",
        "seed 1 x": "whole number",
        "nj 1 2": "changes no",
    }
    for text, message in mistakes.items():
        with pytest.raises(UserError, match=message):
            parse_sweep(text)
