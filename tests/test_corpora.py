import shutil
from collections import Counter
from pathlib import Path

import miniatures
import numpy as np
import pytest
from datadirs import ROOT, assert_kaldi_valid, call, snapshot, table

from speaker_age.audio.reading import AUDIO_SUFFIXES, read_utterances
from speaker_age.corpora.prepare import whole_file
from speaker_age.corpora.voxceleb import read_speaker_list
from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UserError

TABLE_2 = ROOT / "egs/voxceleb1_cmukids/conf/speakers.txt"


def read(folder):
    assert_kaldi_valid(folder)
    return read_data_dir(folder)


def prepare(name, corpus, *options):
    out = corpus.with_name(f"{corpus.name}_out")
    call(f"local/prepare_{name}.py", *options, corpus, out)
    return read(out)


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
    edit(listing, "1 1100 7 x", "child 1100 6 f")
    edit(listing, "7 7701 80 m", "5 7701 91 m")
    (corpus / "wav_traindevel/1100/1/a11100s9.raw").rename(corpus / "wav_traindevel/1100/1/a11100s9.wav")
    (corpus / "wav_traindevel/1101/1/a11101s9.raw").unlink()
    call("local/prepare_agender.py", corpus, tmp_path / "out")
    speakers = {u.speaker: (u.label, u.gender) for u in read(tmp_path / "out/train")}
    assert (speakers["1100"], speakers["7701"]) == (("CHILD", "f"), ("SM", "m"))
    printed = capsys.readouterr().out
    assert "audio missing: 1 " in printed and "against the list: 4" in printed
    edit(listing, "child 1100 6 f", "1100 6 f")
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
        ("saarbruecken", "sentences/<recording>-phrase.nsp"),
        ("coswara", "Extracted_data/<date>"),
        ("samromur", "data_{train,dev,test}"),
        ("accent_archive", "recordings/<filename>"),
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
        assert {u.corpus for u in utterances} == {"speechocean762"}


@pytest.mark.parametrize("release", [1, 16, 17])
def test_common_voice(tmp_path, capsys, release):
    miniatures.common_voice(tmp_path / "cv/en", release=release)
    call("local/prepare_common_voice.py", tmp_path / "cv", tmp_path / "out")
    utterances = read(tmp_path / "out")
    assert [(u.age, u.gender) for u in utterances] == [(15, "f"), (25, "f"), (45, "m"), (95, None), (65, None)]
    assert all(u.age_is_inexact for u in utterances)
    assert [u.age_bounds for u in utterances] == [(13, 20), (20, 30), (40, 50), (90, 100), (60, 70)]
    assert (utterances[0].id, utterances[0].speaker) == ("a" * 128 + "-common_voice_en_0", "a" * 128)
    assert {(u.corpus, u.age_kind) for u in utterances} == {("common_voice/en", "decade")}
    printed = capsys.readouterr().out
    assert "decade midpoints" in printed and "never split" not in printed
    call("local/prepare_common_voice.py", "--per-speaker", 1, tmp_path / "cv", tmp_path / "out")
    assert len(read(tmp_path / "out")) == 4
    shutil.copytree(tmp_path / "cv/en", tmp_path / "cv/older/en")
    with pytest.raises(UserError, match="several corpora"):
        call("local/prepare_common_voice.py", tmp_path / "cv", tmp_path / "out")


@pytest.mark.parametrize("release", [1, 17])
def test_common_voice_keeps_each_speaker_in_one_language(tmp_path, capsys, release):
    for language, clients in {"de": "abc", "en": "aad", "sv-SE": "be"}.items():
        clips = [(client, "thirties", "male") for client in clients]
        miniatures.common_voice(tmp_path / "cv/release" / language, release=release, language=language, clips=clips)
    parts = {"a": "en", "b": "de", "c": "de", "d": "en", "e": "sv-SE"}
    for options, count in ([], 8), (["--per-speaker", 1], 5):
        utterances = prepare("common_voice", tmp_path / "cv", *options)
        assert len(utterances) == count
        assert {(u.speaker[0], u.corpus) for u in utterances} == {(s, f"common_voice/{p}") for s, p in parts.items()}
    assert "most clips: 2 " in capsys.readouterr().out


def test_common_voice_in_a_renamed_folder_with_another_table(tmp_path):
    corpus = miniatures.common_voice(tmp_path / "download", language="cy")
    (corpus / "validated.tsv").rename(corpus / "train.tsv")
    assert {u.corpus for u in prepare("common_voice", corpus, "--table", "train.tsv")} == {"common_voice/cy"}


@pytest.mark.parametrize("doubled_folders", [False, True])
def test_common_voice_of_2017(tmp_path, capsys, doubled_folders):
    corpus = miniatures.common_voice_2017(tmp_path / "cv/cv_corpus_v1", doubled_folders=doubled_folders)
    utterances = prepare("common_voice", corpus.parent)
    assert [(u.speaker, u.age, u.age_bounds, u.gender) for u in utterances] == [
        ("cv-valid-dev_sample-000000", 15, (13, 20), "f"),
        ("cv-valid-dev_sample-000002", 45, (40, 50), "m"),
        ("cv-valid-train_sample-000000", 15, (13, 20), "f"),
        ("cv-valid-train_sample-000002", 45, (40, 50), "m"),
    ]
    assert {u.corpus for u in utterances} == {"common_voice/en"}
    assert "never split" in capsys.readouterr().out
    others = prepare("common_voice", corpus, "--table", "cv-other-dev.csv")
    assert [Path(u.audio).parent.name for u in others] == ["cv-other-dev", "cv-other-dev"]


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


def test_nsp_gives_its_samples_and_shows_a_cut(tmp_path):
    pcm = np.random.default_rng(0).integers(-9000, 9000, 5001)
    path = miniatures.write_nsp(tmp_path / "1-phrase.nsp", pcm, 16000)
    utterances = [whole_file("1", path, "1", None, None)]
    [(_, samples)] = read_utterances(utterances, 16000)
    np.testing.assert_array_equal(samples, pcm / 32768)
    assert path.suffix in AUDIO_SUFFIXES
    whole = path.read_bytes()
    for size in 10, 40, len(whole) - 100:
        path.write_bytes(whole[:size])
        [(_, error)] = read_utterances(utterances, 16000)
        assert "truncated" in str(error)


@pytest.mark.parametrize("arrangement", ["whole", "pathologies", "export"])
def test_saarbruecken(tmp_path, capsys, arrangement):
    utterances = prepare("saarbruecken", miniatures.saarbruecken(tmp_path / "svd", arrangement=arrangement))
    assert [(u.id, u.speaker, u.age, u.gender, Path(u.audio).stem) for u in utterances] == [
        ("saarbruecken-0007-0001", "saarbruecken-0007", 20.5, "f", "1-phrase"),
        ("saarbruecken-1500-0007", "saarbruecken-1500", 70, "m", "7-phrase"),
        ("saarbruecken-1500-1200", "saarbruecken-1500", 72, "m", "1200-phrase"),
    ]
    assert {(u.corpus, u.age_kind) for u in utterances} == {("saarbruecken", "exact")}
    assert "EGG in place of the voice: 1 (139-phrase" in capsys.readouterr().out
    assert [len(samples) for _, samples in read_utterances(utterances, 16000)] == [160, 160, 160]


def test_saarbruecken_tables(tmp_path, capsys):
    corpus = miniatures.saarbruecken(tmp_path / "svd", arrangement="export")
    listing = (corpus / "voice_data.csv").rename(tmp_path / "table.csv")
    with pytest.raises(UserError, match=r"no table of recordings.*--table"):
        prepare("saarbruecken", corpus)
    edit(listing, "1977-05-20", "")
    edit(listing, "1200,p", "1201,p")
    assert [u.age for u in prepare("saarbruecken", corpus, "--table", listing)] == [70]
    assert "both dates: 2 (1-phrase.wav, 1200-phrase.wav)" in capsys.readouterr().out
    edit(listing, ",7,,", ",7,20.5.77,")
    edit(listing, "1930-01-01", "2030-01-01")
    with pytest.raises(UserError, match=r"(?s)table.csv:2: '20.5.77' is not a date.*table.csv:3: .* age of -30"):
        prepare("saarbruecken", corpus, "--table", listing)


def test_coswara(tmp_path, capsys):
    utterances = prepare("coswara", miniatures.coswara(tmp_path / "Coswara-Data"))
    assert [(u.id, u.age, u.gender) for u in utterances] == [
        ("coswara-Ann-counting-fast", 28, "f"),
        ("coswara-Ann-counting-normal", 28, "f"),
        ("coswara-Bob-counting-fast", 61, "m"),
        ("coswara-Bob-counting-normal", 61, "m"),
        ("coswara-Cyd-counting-normal", 11, None),
    ]
    assert utterances[2].audio.endswith("/Extracted_data/20210406/Bob/counting-fast.wav")
    assert {u.corpus for u in utterances} == {"coswara"}
    printed = capsys.readouterr().out
    assert "empty files: 3 " in printed and "impossible one: 2 (Eve: 1, Fay: 250)" in printed


def test_coswara_that_is_not_wholly_unpacked(tmp_path, capsys):
    corpus = miniatures.coswara(tmp_path / "Coswara-Data")
    shutil.rmtree(corpus / "Extracted_data/20210406")
    (corpus / "Extracted_data/20200413/Ann/counting-fast.wav").write_bytes(b"RIFF")
    (corpus / "Extracted_data/20200413/Cyd/counting-fast.wav").unlink()
    assert [u.speaker for u in prepare("coswara", corpus)] == ["coswara-Ann", "coswara-Cyd"]
    printed = capsys.readouterr().out
    for note in "in the corpus): 1 (20210406)", "without a folder: 2", "cannot be read: 1", "audio missing: 1":
        assert note in printed
    shutil.rmtree(corpus / "Extracted_data")
    with pytest.raises(UserError, match=r"still packed. Run `python extract_data.py`"):
        prepare("coswara", corpus)


@pytest.mark.parametrize("adults", ["samromur_21.05", "."])  # its archive has no folder of its own
def test_both_samromur_corpora(tmp_path, capsys, adults):
    miniatures.samromur(tmp_path / "slr" / adults)
    miniatures.samromur(tmp_path / "slr/samromur_children_21.09", children=True)
    utterances = prepare("samromur", tmp_path / "slr")
    assert len(utterances) == 12 and {u.corpus for u in utterances} == {"samromur"}
    assert [(u.speaker, u.age, u.age_kind, u.age_range, u.gender) for u in utterances[::2]] == [
        ("samromur-000001", 25, "range", (20, 30), "m"),
        ("samromur-000002", 95, "range", (90, 100), "f"),
        ("samromur-000030", 19, "range", (18, 20), "f"),
        ("samromur-000030", 17, "exact", None, "f"),
        ("samromur-000031", 6, "exact", None, None),
        ("samromur-000032", 15.5, "range", (13, 18), "m"),
    ]
    assert "no possible age or no speaker: 2 (000033-" in capsys.readouterr().out


def test_samromur_oddities(tmp_path, capsys):
    corpus = miniatures.samromur(tmp_path / "slr/first")
    edit(corpus / "metadata.tsv", "\t000001\t", "\t1\t")
    (corpus / "test/000002/000002-0000004.flac").unlink()
    ids = [u.id for u in prepare("samromur", corpus)]
    assert ids[:3] == ["samromur-000001-0000002", "samromur-000001-0000003", "samromur-000002-0000005"]
    assert "audio missing: 1 (000002-0000004.flac)" in capsys.readouterr().out
    miniatures.samromur(tmp_path / "slr/second")
    assert len(prepare("samromur", tmp_path / "slr")) == 6
    assert "second copies of a clip: 5" in capsys.readouterr().out
    edit(corpus / "metadata.tsv", "\tage\t", "\taldur\t")
    with pytest.raises(UserError, match=r"metadata.tsv:1: no column 'age'"):
        prepare("samromur", corpus)


@pytest.mark.parametrize("recordings", ["recordings", "recordings/recordings"])
def test_accent_archive(tmp_path, capsys, recordings):
    corpus = miniatures.accent_archive(tmp_path / "archive", recordings=recordings)
    utterances = prepare("accent_archive", corpus)
    assert [(u.id, u.age, u.gender, u.end, u.corpus) for u in utterances] == [
        ("saa0001", 27, "f", None, "accent_archive"),
        ("saa0020", 64.5, "f", None, "accent_archive"),
        ("saa0300", 19, "m", None, "accent_archive"),
    ]
    printed = capsys.readouterr().out
    assert "audio missing: 1 (elvish4)" in printed and "no speaker: 1 (elvish5)" in printed
    edit(corpus / "speakers_all.csv", "elvish300", "elvish20")
    assert [u.id for u in prepare("accent_archive", corpus)] == ["saa0001"]


def test_accent_archive_in_segments(tmp_path, capsys):
    utterances = prepare("accent_archive", miniatures.accent_archive(tmp_path / "archive"), "--segments", "true")
    assert (tmp_path / "archive_out/segments").read_text().splitlines() == [
        *["saa0001-1 saa0001 0 5", "saa0001-2 saa0001 5 10", "saa0001-3 saa0001 10 15", "saa0001-4 saa0001 15 20"],
        *["saa0020-1 saa0020 0 5", "saa0020-2 saa0020 5 10"],
    ]
    assert {(u.speaker, u.age) for u in utterances} == {("saa0001", 27), ("saa0020", 64.5)}
    assert {len(samples) for _, samples in read_utterances(utterances, 16000)} == {80000}
    assert "shorter than 5 s: 1 (elvish300.mp3)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "options"),
    [("saarbruecken", []), ("coswara", []), ("samromur", []), ("accent_archive", ["--segments", "true"])],
)
def test_per_speaker_keeps_every_speaker(tmp_path, name, options):
    corpus = getattr(miniatures, name)(tmp_path / name)
    everything, sample = prepare(name, corpus, *options), prepare(name, corpus, *options, "--per-speaker", 1)
    assert set(sample) < set(everything)
    assert [u.speaker for u in sample] == sorted({u.speaker for u in everything})
