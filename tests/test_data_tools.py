import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from datadirs import ROOT, assert_kaldi_valid, call, make_dir, snapshot, table

from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UserError


def tool(name, *args):
    call(f"utils/{name}_data_dir.py", *args)


def source(folder, speakers=range(10), **files):
    """Two utterances for each speaker, with every kind of label."""
    keys = [(f"s{number}-{take}", number) for number in speakers for take in "ab"]
    lines = {
        "wav.scp": [f"{key} audio/{key}.wav" for key, _ in keys],
        "utt2spk": [f"{key} s{number}" for key, number in keys],
        "spk2age": [f"s{number} {15 + 10 * (number // 2)}" for number in speakers],
        "utt2age_kind": [f"{key} decade" for key, number in keys if number % 3],
        "utt2class": [f"{key} any" for key, _ in keys],
        "spk2gender": [f"s{number} {'fm'[number % 2]}" for number in speakers],
        "text": [f"{key} words of {key}" for key, _ in keys],
    }
    return make_dir(folder, {name: "\n".join(own) + "\n" for name, own in lines.items()} | files)


def read(folder):
    assert_kaldi_valid(folder)
    return read_data_dir(folder)


def test_validate_as_a_program(tmp_path):
    def validate(folder):
        return subprocess.run([ROOT / "utils/validate_data_dir.py", folder], capture_output=True, text=True)

    good, bad = validate(source(tmp_path / "good")), validate(source(tmp_path / "bad", spk2age="s0 1234\n"))
    assert good.returncode == 0 and "20 utterances from 10 speakers (5 female, 5 male); ages 15 to 55" in good.stdout
    assert "spk2utt untidy or missing" in good.stdout
    assert bad.returncode == 1 and "spk2age:1" in bad.stderr and "Traceback" not in bad.stderr


def test_fix_drops_only_what_is_in_doubt_and_keeps_a_backup(tmp_path, capsys):
    files = {
        "wav.scp": "e 5.wav\r\nd missing.wav\r\nc 3.wav\r\nb 2.wav\r\na 1.wav\r\na 1.wav\r\nf 6.wav\r\ng 7.wav",
        "utt2spk": "a s\nb s\nc s\nd s\ne t\nf u\nh u\n",
        "utt2age": "a 20\nb 20\nb 40\nc nan\nd 20\ne 30\ng 9\nh 9\n",
        "spk2gender": "s F\nt male\nu f\n",
        "text": "e\na one\nb two\n",
    }
    make_dir(tmp_path, files)
    tool("fix", tmp_path)
    assert [(u.id, u.age, u.gender) for u in read(tmp_path)] == [("a", 20, "f"), ("e", 30, "m")]
    assert table(tmp_path / "wav.scp") == {"a": "1.wav", "e": "5.wav"}
    assert table(tmp_path / "text") == {"a": "one", "e": ""}
    assert "utt2age:3: duplicate id b" in capsys.readouterr().out

    fixed = snapshot(tmp_path)
    tool("fix", tmp_path)
    tool("validate", tmp_path)
    assert snapshot(tmp_path) == fixed and "Kaldi" not in capsys.readouterr().out
    (tmp_path / "spk2utt").unlink()
    tool("fix", tmp_path)
    assert {name: (tmp_path / ".backup" / name).read_bytes().decode() for name in files} == files


def test_fix_says_why_it_removed_a_line_and_asks_for_no_change_to_it(tmp_path, capsys):
    files = {
        "wav.scp": "r 1.wav\nq missing.wav\n",
        "segments": "a r 0 1\nb r 1 2\nc p 0 1\nd r 2\ne q 0 1\nf r 3 4\n",
        "utt2spk": "a s\nc s\nd s\ne s\nf s\n",
        "utt2age": "a 20\ne 20\nc 20\n",
    }
    data = make_dir(tmp_path / "Dr. Li", files)
    tool("fix", data)
    listed = {line.removeprefix(f"  {data}/") for line in capsys.readouterr().out.splitlines() if line[0] == " "}
    assert listed == {
        "segments:2: b is not in utt2spk.",
        "segments:3: recording p is not in wav.scp.",
        "segments:4: d: this is no segment.",
        "segments:6: f (speaker s) has no age or class.",
        "wav.scp:2: audio file missing.wav is missing.",
    }


def test_fix_never_empties_a_directory(tmp_path):
    before = snapshot(source(tmp_path, [0], spk2age="s0 -1\n", utt2class=""))
    with pytest.raises(UserError, match="nothing was changed"):
        tool("fix", tmp_path)
    assert snapshot(tmp_path) == before


def test_ids_are_renamed_only_on_request(tmp_path, capsys):
    files = {"wav.scp": "1_2 a.wav\n13_1 b.wav\n", "utt2spk": "1_2 1\n13_1 13\n", "text": "1_2 one\n13_1 thirteen\n"}
    tool("fix", make_dir(tmp_path, files))
    assert "--prefix-speakers true" in capsys.readouterr().out and set(table(tmp_path / "text")) == {"1_2", "13_1"}
    tool("fix", "--prefix-speakers", "true", tmp_path)
    assert_kaldi_valid(tmp_path)
    assert table(tmp_path / "text") == {"1-1_2": "one", "13-13_1": "thirteen"}
    assert table(tmp_path / "wav.scp") == {"1-1_2": "a.wav", "13-13_1": "b.wav"}


def test_subset(tmp_path):
    data, out = source(tmp_path / "data"), tmp_path / "out"
    everything = read_data_dir(data)
    (tmp_path / "speakers").write_text("s3\r\ns4 f\r\n")
    (tmp_path / "utterances").write_text("s3-a\ns5-b\n")
    for options, expected in [
        (["--gender", "m", "--min-age", 25, "--max-age", 35], ["s3-a", "s3-b", "s5-a", "s5-b"]),
        (["--spk-list", tmp_path / "speakers", "--utt-list", tmp_path / "utterances"], ["s3-a"]),
    ]:
        tool("subset", *options, data, out)
        assert read(out) == [u for u in everything if u.id in expected]
        assert table(out / "text") == {key: f"words of {key}" for key in expected}
    assert table(out / "spk2age") == {"s3": "25"}
    tool("subset", "--num-speakers", 4, "--per-speaker", 1, data, out)
    assert sorted(u.gender for u in read(out)) == ["f", "f", "m", "m"]
    for options, message in [
        (["--min-age", 99, data, tmp_path / "none"], "no utterance"),
        (["--utt-list", tmp_path / "speakers", data, tmp_path / "none"], "speakers:1: s3 is not in"),
        (["--gender", "f", out, out], "is an input"),
        ([out, data], "not written by this recipe"),
    ]:
        with pytest.raises(UserError, match=message):
            tool("subset", *options)


def test_split_and_combine_undo_each_other(tmp_path):
    data = source(tmp_path / "data")
    before = snapshot(data)
    tool("split", "--test-fraction", 0.4, data, tmp_path)
    train, test = read(tmp_path / "train"), read(tmp_path / "test")
    assert (len(train), len(test)) == (12, 8) and not {u.speaker for u in train} & {u.speaker for u in test}
    for _ in range(2):
        tool("combine", tmp_path / "all", tmp_path / "test", tmp_path / "train")
    assert read(tmp_path / "all") == read_data_dir(data)
    assert table(tmp_path / "all/text") == table(data / "text")
    assert snapshot(data) == before
    with pytest.raises(UserError, match="output comes first"):
        tool("combine", tmp_path / "train", tmp_path / "test")


def test_folds_test_everybody_once(tmp_path):
    data, tested = source(tmp_path / "data"), []
    for fold in 1, 2, 3:
        tool("split", "--folds", 3, "--fold", fold, data, tmp_path)
        assert len(read(tmp_path / "train")) + len(read(tmp_path / "test")) == 20
        tested += read(tmp_path / "test")
    assert sorted(tested, key=lambda u: u.id) == read_data_dir(data)
    with pytest.raises(UserError, match="one speaker"):
        tool("split", source(tmp_path / "one", [0]), tmp_path)


def test_combine_refuses_colliding_speakers(tmp_path):
    one, two, out = source(tmp_path / "one", [0, 1]), source(tmp_path / "two", [1, 2]), tmp_path / "out"
    with pytest.raises(UserError, match="speaker id s1 is in both"):
        tool("combine", out, one, two)
    with pytest.raises(UserError, match="utterance id s1-a is in both"):
        tool("combine", "--shared-speakers", "merge", out, one, two)
    tool("combine", "--shared-speakers", "rename", out, one, two)
    assert {u.speaker for u in read(out)} == {"one-s0", "one-s1", "two-s1", "two-s2"}
    assert table(out / "text")["two-s1-a"] == "words of s1-a"
    with pytest.raises(UserError, match="stretch of audio"):
        tool("combine", "--shared-speakers", "rename", tmp_path / "again", one, out)


def test_combine_merges_a_speaker_who_has_aged(tmp_path):
    later = make_dir(tmp_path / "later", {"wav.scp": "s0-c c.wav\n", "utt2spk": "s0-c s0\n", "spk2age": "s0 18\n"})
    arguments = ["--shared-speakers", "merge", tmp_path / "out", source(tmp_path / "early", [0]), later]
    tool("combine", *arguments)
    assert [(u.age, u.gender) for u in read(tmp_path / "out")] == [(15, "f"), (15, "f"), (18, "f")]
    (later / "spk2gender").write_text("s0 m\n")
    with pytest.raises(UserError, match="two genders"):
        tool("combine", *arguments)


def test_combine_gives_whole_recordings_an_end(tmp_path):
    cut = make_dir(tmp_path / "cut", {"wav.scp": "r r.wav\n", "segments": "a r 1 2\n"})
    whole = make_dir(tmp_path / "whole", {"wav.scp": "b b.wav\nc c.wav\n", "utt2dur": "c 7\n"})
    soundfile.write(whole / "b.wav", 0.3 * np.sin(np.arange(24000) / 9), 16000)
    tool("combine", tmp_path / "out", cut, whole)
    assert_kaldi_valid(tmp_path / "out")
    a, b, c = (u for folder in (cut, whole) for u in read_data_dir(folder, labelled=False))
    assert read_data_dir(tmp_path / "out", labelled=False) == [a, replace(b, end=1.5), replace(c, end=7)]


@pytest.mark.parametrize("name", ["validate", "fix", "subset", "combine", "split"])
def test_commands_need_permission(tmp_path, name):
    files = {"wav.scp": "a sox a - |\nb sox b - |\n", "utt2spk": "a a\nb b\n", "utt2age": "a 9\nb 9\n"}
    data, out = make_dir(tmp_path / "data", files), tmp_path / "out"
    folders = {"validate": [data], "fix": [data], "combine": [out, data]}.get(name, [data, out])
    with pytest.raises(UserError, match="--allow-pipes true"):
        tool(name, *folders)
    tool(name, "--allow-pipes", "true", *folders)


def test_further_labels_survive_the_tools(tmp_path):
    one = source(tmp_path / "one", [0, 1], utt2site="s0-a New York\n", spk2health="s0 well\n")
    files = {"wav.scp": "s0-c c.wav\n", "utt2spk": "s0-c s0\n", "spk2age": "s0 16\n", "spk2health": "s0 ill\n"}
    tool("combine", "--shared-speakers", "merge", tmp_path / "all", one, make_dir(tmp_path / "two", files))
    tool("subset", "--gender", "f", tmp_path / "all", tmp_path / "out")
    tool("fix", tmp_path / "out")
    assert table(tmp_path / "out/utt2site") == {"s0-a": "New York"}
    assert table(tmp_path / "out/utt2health") == {"s0-a": "well", "s0-b": "well", "s0-c": "ill"}


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_copies_of_audio_are_noticed(tmp_path, container):
    one, two = source(tmp_path / "one", [0, 1]), source(tmp_path / "two", [2])
    samples = np.random.default_rng(0).integers(-999, 999, 8000, "int16")
    soundfile.write(one / "audio/s0-a.wav", samples, 8000)
    for copy in one / "audio/s1-b.wav", two / "audio/s2-a.wav":
        soundfile.write(copy, samples, 8000, format=container)
    with pytest.raises(UserError, match="s0-a and s1-b are the same audio"):
        tool("split", one, tmp_path)
    with pytest.raises(UserError, match=r"s0-a in .* and s2-a in .* are copies"):
        tool("combine", tmp_path / "all", one, two)


def test_split_keeps_speakers_together_whose_turns_overlap(tmp_path):
    files = {"wav.scp": "q q.wav\nr r.wav\n", "segments": "a q 0 5\nb q 4 9\nc r 0 5\nd r 4 9\n"}
    data = make_dir(tmp_path / "data", files | {"utt2spk": "a a\nb b\nc c\nd d\n", "utt2age": "a 9\nb 40\nc 9\nd 40\n"})
    tool("split", data, tmp_path)
    assert [u.id for u in read(tmp_path / "test")] in (["a", "b"], ["c", "d"])
