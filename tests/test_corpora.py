import shutil
from collections import Counter
from pathlib import Path

import miniatures
import pytest
from datadirs import ROOT, assert_kaldi_valid, call, snapshot, table

from speaker_age.audio.reading import read_utterances
from speaker_age.corpora.voxceleb import read_speaker_list
from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UserError

TABLE_2 = ROOT / "egs/voxceleb1_cmukids/conf/speakers.txt"


def read(folder):
    assert_kaldi_valid(folder)
    return read_data_dir(folder)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_agender(tmp_path):
    corpus = miniatures.agender(tmp_path / "download/agender_distribution")
    before = snapshot(corpus)
    call("local/prepare_agender.py", corpus.parent, tmp_path / "out")
    train, devel = read(tmp_path / "out/train"), read(tmp_path / "out/devel")
    assert (len(train), len(devel)) == (56, 28)
    assert len({u.audio for u in train}) == 56 and len({Path(u.audio).name for u in train}) == 28
    assert {(u.label, u.gender, u.age) for u in train} == {
        (label, gender, age)
        for label, gender, ages in [("CHILD", None, (7, 14))]
        + [(g + s.upper(), s, ages) for g, ages in [("Y", (15, 24)), ("A", (25, 54)), ("S", (55, 80))] for s in "fm"]
        for age in ages
    }
    assert all(u.audio.startswith(f"{corpus}/wav_traindevel/{u.speaker}/") for u in train)
    assert snapshot(corpus) == before


def test_agender_oddities(tmp_path, capsys):
    corpus = miniatures.agender(tmp_path / "corpus")
    listing = corpus / "trainSampleList_train.txt"
    edit(listing, "1 1100 7 x", "1 1100 6 f")
    edit(listing, "7 7701 80 m", "5 7701 91 m")
    (corpus / "wav_traindevel/1100/1/a11100s9.raw").rename(corpus / "wav_traindevel/1100/1/a11100s9.wav")
    (corpus / "wav_traindevel/1101/1/a11101s9.raw").unlink()
    call("local/prepare_agender.py", corpus, tmp_path / "out")
    speakers = {u.speaker: (u.label, u.gender) for u in read(tmp_path / "out/train")}
    assert (speakers["1100"], speakers["7701"]) == (("CHILD", "f"), ("SM", "m"))
    printed = capsys.readouterr().out
    assert "audio missing: 1 " in printed and "against the list: 4" in printed
    edit(listing, "1 1100 6 f", "1100 6 f")
    with pytest.raises(UserError, match=r"train\.txt:1: expected"):
        call("local/prepare_agender.py", corpus, tmp_path / "out")


@pytest.mark.parametrize(
    ("corpus", "shown"),
    [
        ("agender", "wav_traindevel/<speaker>"),
        ("timit", "DR<1-8>"),
        ("crema_d", "AudioWAV/"),
        ("common_voice", "clips/"),
        ("speechocean762", "WAVE/"),
    ],
)
def test_a_wrong_folder_shows_the_layout(tmp_path, corpus, shown):
    for folder in tmp_path, tmp_path / "nowhere":
        with pytest.raises(UserError, match=shown):
            call(f"local/prepare_{corpus}.py", folder, tmp_path / "out")


def test_speechocean762(tmp_path):
    corpus = miniatures.speechocean762(tmp_path / "speechocean762")
    call("local/prepare_speechocean762.py", corpus, tmp_path / "out")
    for part in "train", "test":
        utterances = read(tmp_path / "out" / part)
        assert {u.id: u.speaker for u in utterances} == table(corpus / part / "utt2spk")
        assert {u.speaker: f"{u.age:g}" for u in utterances} == table(corpus / part / "spk2age")


@pytest.mark.parametrize("release", [1, 16, 17])
def test_common_voice(tmp_path, capsys, release):
    miniatures.common_voice(tmp_path / "cv/en", release=release)
    call("local/prepare_common_voice.py", tmp_path / "cv", tmp_path / "out")
    utterances = read(tmp_path / "out")
    assert [(u.age, u.gender) for u in utterances] == [(15, "f"), (25, "f"), (45, "m"), (95, None), (65, None)]
    assert all(u.age_is_inexact for u in utterances)
    assert "decade midpoints" in capsys.readouterr().out
    call("local/prepare_common_voice.py", "--per-speaker", 1, tmp_path / "cv", tmp_path / "out")
    assert len(read(tmp_path / "out")) == 4
    shutil.copytree(tmp_path / "cv/en", tmp_path / "cv/de")
    with pytest.raises(UserError, match="several corpora"):
        call("local/prepare_common_voice.py", tmp_path / "cv", tmp_path / "out")


@pytest.mark.parametrize("lower_case", [False, True])
def test_timit(tmp_path, capsys, lower_case):
    call("local/prepare_timit.py", miniatures.timit(tmp_path / "timit", lower_case=lower_case), tmp_path / "out")
    train, test = read(tmp_path / "out/train"), read(tmp_path / "out/test")
    assert [(u.id, u.age, u.gender) for u in train[::2] + test[::2]] == [
        ("FAAA0-SA1", 75.5, "f"),
        ("MAAA0-SA1", 25.7, "m"),
        ("FCCC0-SA1", 40, "f"),
    ]
    assert len(train) == 4 and all(len(Path(u.audio).suffixes) == 1 for u in train)
    assert "MBBB0" in capsys.readouterr().out


@pytest.mark.parametrize("separator", ",;")
def test_crema_d(tmp_path, separator):
    corpus = miniatures.crema_d(tmp_path / "CREMA-D", separator=separator)
    call("local/prepare_crema_d.py", corpus, tmp_path / "out")
    assert [(u.id, u.age, u.gender) for u in read(tmp_path / "out")] == [
        ("1001_DFA_ANG_XX", 33, "m"),
        ("1001_MTI_SAD_XX", 33, "m"),
        ("1076_DFA_ANG_XX", 62, "f"),
    ]
    for path in corpus.glob("AudioWAV/*"):
        path.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(UserError, match="git lfs pull"):
        call("local/prepare_crema_d.py", corpus, tmp_path / "out")


def test_voxceleb2(tmp_path, capsys):
    miniatures.voxceleb2(tmp_path)
    call("local/prepare_voxceleb2.py", tmp_path / "vox2", tmp_path / "ages", tmp_path / "out")
    train, test = read(tmp_path / "out/train"), read(tmp_path / "out/test")
    assert [(u.speaker, u.age, u.gender) for u in train + test] == [
        *[("id00012", 30, "m"), ("id00012", 31, "m"), ("id00017", 50, "f"), ("id00017", 51, "f")],
        *[("id00042", 70, "f"), ("id00042", 71, "f")],
    ]
    assert test[0].audio == f"{tmp_path}/vox2/dev/aac/id00042/-0aB_cd-EfG/00001.m4a"
    assert "audio missing: 1 (id09999" in capsys.readouterr().out


def prepare_badr(folder, *options, speakers=None, upper_case=False, **layout):
    if not (folder / "vox").exists():
        miniatures.voxceleb1(folder / "vox", miniatures.voxceleb1_speakers(1), **layout)
        miniatures.cmu_kids(folder / "cmu_kids", upper_case=upper_case)
    listing = miniatures.write_speaker_list(folder / "list", speakers or miniatures.voxceleb1_speakers(1))
    folders = [folder / name for name in ("vox", "cmu_kids", "out")]
    call("local/prepare_voxceleb1_cmukids.py", "--speakers", listing, *options, *folders)
    return read(folder / "out")


@pytest.mark.parametrize(("arrangement", "separator"), [("merged", "\t"), ("split", ","), ("oldest", "\t")])
def test_voxceleb1_and_cmu_kids(tmp_path, arrangement, separator):
    options = ["--per-speaker", 3, "--children", 2, "--per-child-class", 5]
    found = prepare_badr(tmp_path, *options, arrangement=arrangement, separator=separator, upper_case=separator == ",")
    assert Counter(u.label for u in found) == {"MK": 5, "FK": 5} | dict.fromkeys(
        ["MY", "FY", "MA", "FA", "MS", "FS"], 3
    )
    assert all(u.gender == u.label[0].lower() for u in found)
    adults, children = [u for u in found if u.label[1] != "K"], [u for u in found if u.label[1] == "K"]
    assert all(u.age is None for u in adults)
    assert Counter(video for u in adults for video in miniatures.VIDEOS if video in u.audio) == dict.fromkeys(
        miniatures.VIDEOS, 6
    )
    assert sorted(Counter(u.speaker for u in children).values()) == [2, 2, 3, 3]


def test_childrens_ages_and_shortfalls(tmp_path, capsys):
    found = prepare_badr(tmp_path, speakers={"id10001": "FY", "id10999": "MY"})
    ages = {u.speaker: u.age for u in found}
    assert ages == {"faaa": None, "faab": 7, "faac": 8, "maaa": 6, "maab": 7, "maac": 8, "id10001": None}
    printed = capsys.readouterr().out
    for note in "VoxCeleb1: 1 (id10999)", "vox1_meta.csv: 1 (id10001)", "25 utterances: 1", "250 utterances: 2":
        assert note in printed
    with pytest.raises(UserError, match="wav/id10001/<video>"):
        prepare_badr(tmp_path, speakers={"id10999": "MY"})


def test_the_choice_follows_the_seed_and_not_the_listing_order(tmp_path, monkeypatch):
    options = ["--per-speaker", 2, "--children", 2, "--per-child-class", 3]
    first = prepare_badr(tmp_path, *options)
    assert prepare_badr(tmp_path, *options, "--seed", 1) != first
    assert set(prepare_badr(tmp_path, *options, speakers={"id10004": "FA"})) < set(first)
    iterdir = Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda self: reversed(list(iterdir(self))))
    assert prepare_badr(tmp_path, *options) == first


def test_raw_and_sphere_files_decode_in_place(tmp_path):
    call("local/prepare_agender.py", miniatures.agender(tmp_path / "agender", items=1), tmp_path / "out_agender")
    for utterances, rate in (read(tmp_path / "out_agender/devel"), 8000), (prepare_badr(tmp_path), 16000):
        for _, samples in read_utterances(utterances, rate):
            assert len(samples) == rate // 100 and 0.2 < abs(samples).max() < 0.31


def test_speaker_lists(tmp_path):
    classes = read_speaker_list(TABLE_2)
    assert Counter(classes.values()) == dict.fromkeys(["MY", "FY", "MA", "FA", "MS", "FS"], 10)
    assert classes["id11083"] == "FS"
    (tmp_path / "list").write_text("id10001 MY\nid10001 MA\nid10002\nid10003 YM\n")
    with pytest.raises(UserError, match=r"(?s)list:2: .*list:3: .*list:4: "):
        read_speaker_list(tmp_path / "list")
