import subprocess
import sys
from dataclasses import replace

import pytest
from datadirs import assert_kaldi_valid, call, make_dir, table
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.data.datadir import FILES, Utterance, read_data_dir, write_data_dir
from speaker_age.errors import UserError
from speaker_age.files import text
from speaker_age.files.text import numbered_lines

CLEAN = {
    "wav.scp": "a-1 audio/first take.wav\na-2 audio/2.wav\n李-1 audio/3.wav\n",
    "utt2spk": "a-1 a\na-2 a\n李-1 李\n",
    "utt2age": "a-1 30\na-2 31.5\n李-1 8\n",
    "spk2gender": "a f\n李 m\n",
}


def error_of(folder, **options):
    with pytest.raises(UserError) as caught:
        read_data_dir(folder, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content,
        lambda content: "".join(reversed(content.splitlines(keepends=True))),
        lambda content: content.replace(" ", " \t").replace(" \ttake", " take"),
        lambda content: "\ufeff" + content.replace("\n", "\r\n"),
        lambda content: content.replace("\n", "\r"),
        lambda content: "\n" + content.replace("\n", " \n\n  "),
        lambda content: content.rstrip(),
        lambda content: content.replace("31.5", "31,5").replace(" f\n", " Female\n").replace(" m\n", " M\n"),
    ],
)
def test_reads_files_as_they_come(tmp_path, change):
    folder = make_dir(tmp_path / "it's JOB 1", CLEAN)
    for name, content in CLEAN.items():
        (folder / name).write_bytes(change(content).encode())
    assert read_data_dir(folder) == [
        Utterance("a-1", "a-1", f"{folder}/audio/first take.wav", "a", age=30, gender="f"),
        Utterance("a-2", "a-2", f"{folder}/audio/2.wav", "a", age=31.5, gender="f"),
        Utterance("李-1", "李-1", f"{folder}/audio/3.wav", "李", age=8, gender="m"),
    ]


def test_reports_all_problems_together(tmp_path):
    files = {
        "wav.scp": "u1 1.wav\nu2 missing.wav\n\nu1 2.wav\nu3 3.wav\nu4 4.wav\nu5 5.wav\n",
        "utt2spk": "u1 a\nu2 a\nu3 a b\nu4 a\nu6 a\n",
        "utt2age": "u1 1234\nu2 -1\nu3 nan\nu5\n",
        "spk2gender": "a 1\n",
    }
    message = error_of(make_dir(tmp_path, files))
    for expected in [
        *(
            "wav.scp:2: audio file missing.wav",
            "wav.scp:4: duplicate id u1, first on line 1",
            "wav.scp:6: u4 (speaker a)",
        ),
        *("wav.scp:7: u5 is not in utt2spk", "utt2spk:3: u3", "utt2spk:5: u6 is not in wav.scp", "spk2gender:1"),
        *("utt2age:1: u1: '1234'", "utt2age:2: u2: '-1'", "utt2age:3: u3: 'nan'", "utt2age:4: u5", "11 problems"),
    ]:
        assert expected in message


def test_a_flood_of_one_problem_hides_no_other(tmp_path):
    files = {
        name: "".join(f"u{n} {value}\n" for n in range(500))
        for name, value in [("wav.scp", "missing.wav"), ("utt2spk", "a")]
    }
    message = error_of(make_dir(tmp_path, files | {"spk2age": "a 30\n", "spk2gender": "a 1\n"}))
    assert "spk2gender:1" in message and "481 more" in message and len(message.splitlines()) < 25


@pytest.mark.parametrize("age", ["0", "inf", "2_5", "1e9", "1,234", "20-29", "25 30", "twenties"])
def test_refuses_what_is_no_age(tmp_path, age):
    assert "utt2age:3" in error_of(make_dir(tmp_path, CLEAN | {"utt2age": f"a-1 3\na-2 3\n李-1 {age}\n"}))


def test_a_byte_order_mark_inside_a_file_is_shown(tmp_path):
    assert "spk2gender:2: \\ufeff李" in error_of(make_dir(tmp_path, CLEAN | {"spk2gender": "a f\n\ufeff李 m\n"}))


def test_labels_by_speaker_by_utterance_or_by_class(tmp_path):
    labels = {"utt2age": "a-2 31\nelsewhere 50\n", "spk2age": "a 30\n", "utt2class": "李-1 MK\n"}
    utterances = read_data_dir(make_dir(tmp_path, CLEAN | labels))
    assert [(u.age, u.label) for u in utterances] == [(30, None), (31, None), (None, "MK")]


def test_a_lone_wav_scp_is_enough_only_without_labels(tmp_path):
    make_dir(tmp_path, {"wav.scp": "u 1.wav\n"})
    assert read_data_dir(tmp_path, labelled=False) == [Utterance("u", "u", f"{tmp_path}/1.wav", "u")]
    assert "utt2spk" in error_of(tmp_path) and "utt2age" in error_of(tmp_path)


def test_wrong_folders(tmp_path):
    make_dir(tmp_path / "train", CLEAN | {"wav.scp": "\n"})
    assert f"Did you mean {tmp_path}/train" in error_of(tmp_path)
    assert "does not exist" in error_of(tmp_path / "nowhere")
    assert "is empty" in error_of(tmp_path / "train")


def test_segments(tmp_path):
    files = {"wav.scp": "r 1.wav\nunused missing.wav\n", "segments": "a r 0 1.5\nb r 1.5 -1 1\n"}
    utterances = read_data_dir(make_dir(tmp_path, files), labelled=False)
    assert [(u.recording, u.start, u.end, u.channel) for u in utterances] == [("r", 0, 1.5, None), ("r", 1.5, None, 1)]
    for line in "r 2 1", "r 1 1", "r -1 2", "r 0 nan", "r 0", "r 0 1 -1", "other 0 1":
        assert "segments:1" in error_of(make_dir(tmp_path, {"segments": f"a {line}\n"}), labelled=False)


def test_relative_paths_share_one_base(tmp_path, monkeypatch):
    bases = [tmp_path / "work", tmp_path / "corpus/data", tmp_path / "corpus"]
    for base in bases:
        base.mkdir(parents=True, exist_ok=True)
    data = bases[1]
    (data / "wav.scp").write_text("a 1.wav\nb 2.wav\n")
    monkeypatch.chdir(bases[0])
    for base in bases:
        for name in "1.wav", "2.wav":
            (base / name).touch()
        assert [u.audio for u in read_data_dir(data, labelled=False)] == [f"{base}/1.wav", f"{base}/2.wav"]
        for name in "1.wav", "2.wav":
            (base / name).unlink()
    (bases[0] / "1.wav").touch()
    (data / "2.wav").touch()
    assert "2.wav is missing" in error_of(data, labelled=False)
    (data / "1.wav").touch()
    assert f"one file under {data} and another under {bases[0]}" in error_of(data, labelled=False)
    (data / "1.wav").unlink()
    (data / "1.wav").symlink_to(bases[0] / "1.wav")
    assert len(read_data_dir(data, labelled=False)) == 2


def test_audio_check_can_be_skipped(tmp_path):
    make_dir(tmp_path, {"wav.scp": f"u {tmp_path}/missing.wav\n"})
    assert "is missing" in error_of(tmp_path, labelled=False)
    assert len(read_data_dir(tmp_path, labelled=False, check_audio=False)) == 1


def test_commands_need_permission_and_are_not_run(tmp_path):
    command = f"touch {tmp_path}/ran |"
    make_dir(tmp_path, {"wav.scp": f"b 1.wav\nz {command} \r\na other |\n"})
    message = error_of(tmp_path, labelled=False, check_audio=False)
    assert "wav.scp:2" in message and command in message and "--allow-pipes true" in message
    assert read_data_dir(tmp_path, labelled=False, allow_pipes=True)[-1].audio == command
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("entry", ["odd|/", "odd|/.", "link.flac"])
def test_a_path_never_turns_into_a_command(tmp_path, entry):
    (tmp_path / "odd|").touch()
    (tmp_path / "link.flac").symlink_to("odd|")
    [utterance] = read_data_dir(make_dir(tmp_path, {"wav.scp": f"u {entry}\n"}), labelled=False, check_audio=False)
    assert not utterance.audio.endswith("|")


def test_text_files(tmp_path, monkeypatch):
    path = tmp_path / "list"
    path.write_bytes("\ufeff a\r\n\r\nb\x0cc\u2028d ".encode())
    assert numbered_lines(path) == [(1, "a"), (3, "b\x0cc\u2028d")]
    for encoding in "utf-16", "utf-16-le", "latin-1":
        path.write_bytes("Zoë 7\n".encode(encoding))
        with pytest.raises(UserError, match="Save it as UTF-8"):
            numbered_lines(path)
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 3)
    with pytest.raises(UserError, match="limit"):
        numbered_lines(path)


def test_partial_genders_stay_out_of_spk2gender(tmp_path):
    utterances = read_data_dir(make_dir(tmp_path / "in", CLEAN | {"spk2gender": "a f\n李 x\n"}))
    write_data_dir(utterances, tmp_path)
    assert_kaldi_valid(tmp_path)
    assert table(tmp_path / "utt2gender") == {"a-1": "f", "a-2": "f"}


@pytest.mark.parametrize(
    "change",
    [{"id": "a"}, {"id": "b c"}, {"speaker": "x y"}, {"recording": "a"}, {"audio": "/x\nc rm |"}, {"audio": "/x| "}],
)
def test_writes_nothing_that_would_read_back_differently(tmp_path, change):
    with pytest.raises(UserError, match="Rename"):
        write_data_dir([Utterance("a", "a", "/a", "s"), replace(Utterance("b", "b", "/b", "s"), **change)], tmp_path)


WORDS = st.text("ab-_1é李|", min_size=1, max_size=3)


@st.composite
def utterances(draw):
    key, age, start = draw(WORDS), draw(st.none() | st.floats(0.01, 120)), draw(st.just(0.0) | st.floats(0, 1e4))
    recording = draw(st.just(key) | WORDS)
    return Utterance(
        *(key, recording, f"/audio/{recording} x.wav", draw(WORDS), start),
        end=draw(st.none() | st.floats(start + 0.01, 1e5)),
        channel=draw(st.sampled_from([None, 0, 1])),
        age=age,
        gender=draw(st.sampled_from([None, "f", "m"])),
        label=draw(st.none() | WORDS),
        age_kind=(kind := draw(st.sampled_from(["exact", "decade", "range", "simulated"])) if age else "exact"),
        age_range=(age / 2, age) if kind == "range" else None,
        corpus=draw(st.sampled_from(["", "voices/de"])),
    )


@given(st.lists(utterances(), min_size=1, max_size=6, unique_by=lambda u: u.id))
def test_round_trip(tmp_path_factory, written):
    folder = tmp_path_factory.mktemp("data")
    write_data_dir(written, folder)
    assert read_data_dir(folder, labelled=False, check_audio=False) == sorted(written, key=lambda u: u.id)


PIECES = st.sampled_from([*"\n\n\t |/.~\r\0,-", "a-1", "a", "30", "-1", "nan", "audio/2.wav", "x" * 300, "\ufeff", "٣"])


@given(
    st.dictionaries(st.sampled_from(FILES), st.lists(PIECES).map("".join).map(str.encode) | st.binary(), max_size=2),
    st.booleans(),
)
def test_any_files_give_utterances_or_a_clear_error(tmp_path_factory, damage, labelled):
    folder = make_dir(tmp_path_factory.mktemp("data"), CLEAN)
    for name, content in damage.items():
        (folder / name).write_bytes(content)
    try:
        result = read_data_dir(folder, labelled=labelled)
    except UserError as error:
        assert str(folder) in str(error)
    else:
        assert result and all(u.audio.endswith(".wav") and (u.age is None or 0 < u.age <= 120) for u in result)


def test_starts_without_numpy():
    code = "import sys, speaker_age.data.datadir, speaker_age.data.splits; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_added_segments_take_the_labels_of_their_recording(tmp_path):
    added = {"segments": "x a-1 0 2\ny a-1 2 4\n李-1 李-1 1 3\n", "utt2class": "a-1 adult\ny loud\n"}
    utterances = read_data_dir(make_dir(tmp_path, CLEAN | added))
    assert [(u.id, u.speaker, u.age, u.gender, u.label, u.start, u.end) for u in utterances] == [
        ("a-2", "a", 31.5, "f", None, 0, None),
        ("x", "a", 30, "f", "adult", 0, 2),
        ("y", "a", 30, "f", "loud", 2, 4),
        ("李-1", "李", 8, "m", None, 1, 3),
    ]
    call("utils/fix_data_dir.py", tmp_path)
    assert read_data_dir(tmp_path) == utterances and list(table(tmp_path / "utt2spk")) == [u.id for u in utterances]


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ("x take 0 2\ny take 2 4\n", "segments:1: no line names a recording of wav.scp"),
        ("x a-1 0 2\ny a-3 2 4\n", "segments:2: recording a-3 is not in wav.scp"),
        ("x a-1 0 2\ny a-2 4 2\n", "segments:2: y: 4 to 2 s"),
        ("x a-1 0 2\na-2 a-1 2 4\n", "segments:2: a-2 is the id of another recording"),
    ],
)
def test_a_mistake_in_added_segments_gives_one_message(tmp_path, segments, message):
    error = error_of(make_dir(tmp_path, CLEAN | {"segments": segments}))
    assert message in error and error.count("segments:") == 1
