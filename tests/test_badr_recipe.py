import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import miniatures
import numpy as np
import pytest

import speaker_age
from speaker_age.data import archive
from speaker_age.data.datadir import Utterance, write_data_dir

RECIPE = Path(__file__).parents[1] / "egs/voxceleb1_cmukids/run.sh"
QUICK = ["--num-splits=2", "--train-percents=50 80", "--nj=1"]


@pytest.fixture(autouse=True, scope="module")
def this_python():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPEAKER_AGE_PYTHON", sys.executable)
        yield


def recipe(exp, *arguments, fails=None):
    done = subprocess.run([RECIPE, "--exp", exp, *arguments], capture_output=True, text=True, cwd=exp.parent)
    assert "Traceback" not in done.stderr, done.stderr
    assert bool(done.returncode) == bool(fails), done.stderr
    assert (fails or "") in done.stderr
    return done


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder, audio = tmp_path_factory.mktemp("two corpora"), miniatures.synthetic(1.0)
    speakers = miniatures.voxceleb1_speakers()
    voxceleb = miniatures.voxceleb1(folder / "vox", speakers, audio, segments=1)
    kids = miniatures.cmu_kids(folder / "kids", audio, children=2, utterances=3)
    listed = miniatures.write_speaker_list(folder / "speakers.txt", speakers)
    corpora = ["--voxceleb", voxceleb, "--cmu-kids", kids, "--speakers", listed]
    done = recipe(folder / "exp", *corpora, *QUICK, "--folds=2", "--held-out-folds=2")
    return SimpleNamespace(exp=folder / "exp", stdout=done.stdout, listed=listed, kids=kids)


def test_the_papers_corpora_give_every_table_and_a_model(finished):
    results = json.loads((finished.exp / "results.json").read_text())
    assert results["classes"] == ["MK", "FK", "MY", "FY", "MA", "FA", "MS", "FS"]
    assert [(c["speakers"], c["utterances"]) for c in results["counts"]] == [(2, 6)] * 8 + [(0, 0)] * 2
    assert [c["ages"] for c in results["counts"][2:8]] == ["n/a"] * 6  # VoxCeleb1 has none
    assert len({row["backend"] for row in results["classifiers"]}) == 10
    for row in results["training_shares"]:
        assert np.sum(row["unseen_speakers"]["confusion"], axis=1).tolist() == [6] * 8
        assert row["unseen_speakers"]["accuracy"]["mean"] > row["unseen_speakers"]["guess"]["mean"] == 12.5
        assert row["shared_speakers"]["total"] == 2 * {50: 24, 80: 10}[row["percent"]]
    assert "the paper's (shared)" in finished.stdout
    assert "90.25" in finished.stdout
    links = [line.partition("](")[2][:-1] for line in (finished.exp / "RESULTS.md").read_text().splitlines()]
    assert [(finished.exp / link).is_file() for link in links if link] == [True] * 4
    assert len((finished.exp / "scores/pnn/utt2pred").read_text().splitlines()) == 48
    assert speaker_age.load_model(finished.exp / "model").card.system == "pnn_tuned"


def test_a_later_stage_needs_no_data_and_repeats_nothing(finished):
    assert recipe(finished.exp, "--stage=10").stderr.count("up to date") == 3


def test_stale_inputs_name_their_stage(finished):
    recipe(finished.exp, "--stage=12", "--num-splits=3", fails="run with --stage 9")
    recipe(finished.exp, "--stage=9", "--num-splits=2", "--f0-max=400", fails="run with --stage 5")
    text = finished.listed.read_text()
    finished.listed.write_text(text.replace("MY", "MA"))
    try:
        recipe(finished.exp, "--stage=9", fails="run with --stage 0")
    finally:
        finished.listed.write_text(text)
    recipe(finished.exp, "--stage=12", "--num-splits=2")


def test_other_data_is_refused(finished, tmp_path):
    other = shutil.copytree(finished.kids, tmp_path / "kids")
    recipe(finished.exp, "--cmu-kids", other, fails="--exp NEW_DIR")
    recipe(finished.exp, "--data", tmp_path, fails="--exp NEW_DIR")


@pytest.mark.parametrize("stage", ["0", "9"])
def test_a_second_run_is_refused(finished, stage):
    with (finished.exp / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        recipe(finished.exp, "--stage", stage, fails="another run")


def test_a_data_directory_with_ages_and_vectors_of_its_own(finished, tmp_path):
    recordings = [line.split(maxsplit=1)[1] for line in (finished.exp / "corpus/wav.scp").read_text().splitlines()]
    ages = [11.9, 7, 13, 15, 20, 29, 60]  # two boys, one between the classes, three youths and one senior
    utterances = [
        Utterance(f"s{number // 2}-{number}", f"s{number // 2}-{number}", path, f"s{number // 2}", age=age, gender="m")
        for number, (path, age) in enumerate(zip(recordings, np.repeat(ages, 2).tolist(), strict=False))
    ]
    (data := tmp_path / "data").mkdir()
    write_data_dir(utterances, data)
    with (tmp_path / "mine.ark").open("wb") as ark:
        offsets = {u.id: archive.append(ark, u.id, np.float32([u.age > 12, u.age > 50])) for u in utterances}
    miniatures.write_lines(tmp_path / "mine.scp", [f"{key} {tmp_path}/mine.ark:{at}" for key, at in offsets.items()])
    exp, own = tmp_path / "exp", ["--vectors=mine", f"--archives=mine={tmp_path}/mine.scp"]
    recipe(exp, "--data", data, *own, *QUICK, "--num-splits=1", "--stop-stage=6")
    stdout = recipe(exp, "--stage=9").stdout

    results = json.loads((exp / "results.json").read_text())
    counts = {count["group"]: count["utterances"] for count in results["counts"]}
    assert counts == {"MK": 4, "MY": 6, "MS": 2, "left out: in no class": 2, "left out: no voice features": 0}
    mine = {row["backend"]: row["unseen_speakers"] for row in results["classifiers"] if row["kind"] == "mine"}
    assert mine["pnn_tuned"]["accuracy"] == {"mean": 100, "deviation": None, "values": [100]}
    assert "one speaker cannot be tested on unseen speakers: MS" in stdout
    assert "90.25" not in (exp / "RESULTS.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--voxceleb DIR is missing"),
        (["--voxceleb=v"], "--cmu-kids DIR is missing"),
        (["--voxceleb=v", "--data=d"], "either --data"),
        (["--data=d", "--stage=13", "--stop-stage=13"], "from 0 to 12"),
        (["--data=d", "--train-percents="], "--train-percents is empty"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(arguments, message, tmp_path):
    recipe(tmp_path / "exp", *arguments, fails=message)
    assert not list(tmp_path.iterdir())


def test_a_foreign_folder_is_left_alone(finished, tmp_path):
    miniatures.write_lines(tmp_path / "exp/corpus/wav.scp", ["mine"])
    corpora = ["--voxceleb", finished.kids.parent / "vox", "--cmu-kids", finished.kids, "--speakers", finished.listed]
    recipe(tmp_path / "exp", *corpora, fails="not written by this recipe")
    assert (tmp_path / "exp/corpus/wav.scp").read_text() == "mine\n"
