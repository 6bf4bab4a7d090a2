"""Helpers for the tests that run whole programs, as a user does."""

import json
import subprocess
from pathlib import Path

import numpy as np
from datadirs import ROOT, table

from speaker_age.corpora.demo import demo_corpus

SMALL = ["--num-gaussians=8", "--ivector-dim=10", "--extractor-iterations=3", "--held-out-folds=2"]
IVECTORS = [*SMALL, "--systems=ivector_lssvr", "--stop-stage=7"]


def run(script, *arguments, fails=False, **options):
    """Everything that the program printed. `script` is relative to the checkout."""
    done = subprocess.run([ROOT / script, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def data_options(corpus):
    return ["--train", corpus / "train", "--test", corpus / "test"]


def state(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def ages(exp, system="ivector_lssvr", test_set=""):
    return {key: float(age) for key, age in table(Path(exp, "scores", system, test_set, "utt2pred")).items()}


def assert_same_ages(one, other, within=0.02):
    assert one.keys() == other.keys()
    np.testing.assert_allclose([one[key] for key in one], [other[key] for key in one], atol=within)


def figures(exp, system, test_set="test"):
    """The overall figures for each utterance."""
    return json.loads((exp / "results.json").read_text())["test_sets"][test_set][system]["utterance"]["all"]


def copy_data(source, target, **changes):
    """A data directory with absolute audio paths. Each change maps a file's table to its new one."""
    target.mkdir(parents=True)
    tables = {name: table(source / name) for name in ("wav.scp", "utt2spk", "utt2age", "spk2gender")}
    tables["wav.scp"] = {key: source.parent / path for key, path in tables["wav.scp"].items()}
    for name, rows in tables.items():
        rows = changes.get(name.replace(".", "_"), dict)(rows)
        (target / name).write_text("".join(f"{key} {value}\n" for key, value in rows.items()))
    return target


def write_demo(folder, **sizes):
    with demo_corpus(folder, **sizes) as takes:
        for take in takes:
            take.record()
