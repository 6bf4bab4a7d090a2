from pathlib import Path

import numpy as np
import pytest
import soundfile
from datadirs import assert_kaldi_valid, call, table

from speaker_age.audio.reading import read_utterances
from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UserError

RATE = 8000


@pytest.fixture
def prepare(tmp_path):
    """Beside the table lie talk.wav (100 s), call.wav (2 s, with sound on the right only) and an undecodable file."""
    soundfile.write(tmp_path / "talk.wav", np.zeros(100 * RATE), RATE)
    soundfile.write(tmp_path / "call.wav", np.tile([0, 0.5], (2 * RATE, 1)), RATE)
    (tmp_path / "empty.wav").touch()

    def prepared(content, *options):
        (tmp_path / "t.csv").write_text(content)
        call("local/prepare_table.py", *options, tmp_path / "t.csv", tmp_path / "out")
        return read_data_dir(tmp_path / "out")

    return prepared


def one_row(titles, cells, file="talk.wav"):
    return f"path;speaker;age;{titles}\n{file};s;9;{cells}\n"


def test_turns_become_segments(prepare, tmp_path):
    turns = ["Anna,34,0:01,0:04.5", "Host,,4,6", "Ben,8,4.25,9", "Anna,34,1:00,-1"]
    found = prepare("path,speaker,age,start,end\n" + "".join(f"talk.wav,{turn}\n" for turn in turns))
    assert_kaldi_valid(tmp_path / "out")
    assert [(u.id, u.age, u.start, u.end) for u in found] == [
        ("Anna-talk-0001000-0004500", 34, 1, 4.5),
        ("Anna-talk-0060000-0100000", 34, 60, 100),
        ("Ben-talk-0004250-0009000", 8, 4.25, 9),
    ]
    assert table(tmp_path / "out/wav.scp") == {"talk": f"{tmp_path}/talk.wav"}


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("start;end", "61,5;90"),
        ("Begin;Stop", "1:01,5;1:30"),
        ("start_time;end_time", "0:01:01.500;00:01:30"),
        ("onset;offset", "61.5;90"),
        ("offset;duration", "61.5;28.5"),
        ("onset;offset;duration", "61.5;90;28.5"),
        ("start;end;duration", "61.5;90;100"),
        ("startMs;endMs", "61500;90000"),
        ("Start (ms);Length [s]", "61500;28.5"),
        ('"Start\n(ms)";"End\n(ms)"', "61500;90000"),
        ("Begin Time - msec;End Time - ss.msec", "61500;90.000"),
        ("start (mm:ss);end (min)", "01:01.5;1,5"),
        ("segment_start;segment_end", "61500 ms;90 s"),
        ("start;end", "61.500;90.000"),
        ("start_ms;end_ms", "61 500;90.000,0"),
        ("from;to", "61.5;90"),
        ("tmin;tmax", "61.5;90"),
        ("t0;t1", "61.5;90"),
        ("T0ms;T1ms", "61500;90000"),
        ("in;out", "1:01.5;1:30"),
        ("In point (ms);Out point (ms)", "61500;90000"),
        ("time_in;time_out", "61.5;90"),
        ("von;bis", "61,5;90"),
        ("start;end;t0;t1", "61.5;90;3;7"),
    ],
)
def test_spellings_of_a_stretch(prepare, titles, cells):
    assert [(u.start, u.end) for u in prepare(one_row(titles, cells))] == [(61.5, 90)]


@pytest.mark.parametrize(
    ("titles", "cells", "options", "expected"),
    [
        ("von (ms);bis (ms)", "1500;4000", ["--start-column", "von (ms)", "--end-column", "bis (ms)"], (1.5, 4)),
        ("start", "30", ["--start-column", "start"], (30, 100)),
        ("duration", "30", ["--duration-column", "duration"], (0, 30)),
        ("start;end", "9:30;10:15", ["--ignore-column", "start", "--ignore-column", "End"], (0, None)),
        ("start;end", "99;100,8", [], (99, 100)),
        ("duration", "99.6", [], (0, None)),
        ("in;out", "1;5", ["--start-column", "in"], (1, 5)),
        ("cue;in;out", "30;200;40", ["--start-column", "cue"], (30, 100)),
        ("a;b", "1;5", ["--start-column", "a", "--end-column", "b"], (1, 5)),
        ("a;b;c", "1;5;9", ["--ignore-column", "b"], (0, None)),
        ("in;out", "yes;no", [], (0, None)),
        ("t1;time in seconds", "120;100", [], (0, None)),
        ("weight;height;sample rate;samples", "30;135;8000;800000", [], (0, None)),
        ("session;recorded", "2;2024", [], (0, None)),
        ("start;end", ";", [], (0, None)),
        ("from;start date;age of onset;tot;channel", "Leeds;2024-03-01;5;12;1", [], (0, None)),
    ],
)
def test_options_and_columns_that_cut_nothing(prepare, titles, cells, options, expected):
    assert [(u.start, u.end) for u in prepare(one_row(titles, cells), *options)] == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (one_row("start;end", "1500;4000"), ":2: the file lasts 100.00 s.*unit"),
        (one_row("start;end", "5;5"), ":2: 5 to 5 s is no stretch"),
        (one_row("start;end", "-2;5"), ":2: '-2' is not a time"),
        (one_row("start;end", "0:75;2:00"), ":2: '0:75' is not a time"),
        (one_row("start;end", "1;2") + "talk.wav;s;9;3;\n", ":3: this row has a start but no end"),
        (one_row("start;end", "1;2") + "talk.wav;s;9;;4\n", ":3: this row has an end but no start"),
        (one_row("start;end", "1;2") + "talk.wav;t;30;1;2\n", ":3: talk.wav is already listed"),
        (one_row("start;end", "1;2") + "talk.wav;t;30;;\n", ":3: this row runs to the end of the file"),
        (one_row("start;end;duration", "1;20;5"), ":2: start and end are 19 s apart"),
        (one_row("start (ms);end (ms)", "1.500;4.000"), ":2: '1.500' may have decimals or a thousands"),
        (one_row("start (mm:ss);end (mm:ss)", "1.10;1.30"), ":2: '1.10' is not a time as the column's title"),
        (one_row("duration", "30"), ":2: .* nothing says where these 30 s start"),
        (one_row("start", "30"), ":1: column 'start' has no column with an end"),
        (one_row("end", "30"), ":1: column 'end' has no column with a start"),
        (one_row("start;begin;end", "1;2;3"), "'start' and 'begin' could each be the start column"),
        (one_row("start_sample;end_sample", "8;80"), ":1: column 'start_sample' may give a stretch.*in seconds"),
        (one_row("answer start;answer end", "1;2"), ":1: column 'answer start' may give a stretch"),
        (one_row("in;out", "5;1"), ":2: 5 to 1 s is no stretch"),
        (one_row("in;out", "00:00:01:12;00:00:05:00"), ":2: '00:00:01:12' is not a time"),
        (one_row("a;b", "1;5"), r":2: columns 'a' and 'b' look like a start and an end \(1 to 5\).\nName them"),
        (one_row("a;text;b", "0:01;hello;0:05"), ":2: columns 'a' and 'b' look like"),
        (one_row("a;b", "1500;4000"), ":2: columns 'a' and 'b' look like"),
        (one_row("a;b", ";") + "call.wav;t;30;0;1,5\n", ":3: columns 'a' and 'b' look like"),
        (one_row("t0;t1;t2", "1;5;3"), ":2: columns 't0' and 't1' look like"),
        (one_row("first_sample;last_sample", "8000;400000"), ":2: columns 'first_sample' and 'last_sample' look like"),
        (one_row("where", "0:10 - 0:25"), ":1: column 'where' may give a stretch"),
        (one_row("segment", "10-25"), ":1: column 'segment' may give a stretch"),
        ("path,speaker,age\ntalk.wav,Host,\ntalk.wav,s,9\n", ":3: speaker Host is in this file too"),
        (one_row("channel", "1", "call.wav"), ":2: channel 1 may be counted from 0 or from 1"),
        (one_row("channel", "right"), ":2: the file has no channel 'right'"),
        (one_row("channel", "caller", "call.wav"), ":2: 'caller' is not a channel"),
    ],
)
def test_doubtful_stretches_are_refused_with_the_cause(prepare, content, message):
    with pytest.raises(UserError, match=message):
        prepare(content)


def test_three_decimals_or_thousands(prepare, tmp_path):
    soundfile.write(tmp_path / "long.flac", np.zeros(1100 * RATE, "int16"), RATE)
    content = 'path,speaker,age,start,end\nlong.flac,s,9,"1,020","1,090"\n'
    with pytest.raises(UserError, match=":2: '1,020' may have decimals or a thousands"):
        prepare(content)
    assert prepare(content.replace("long.flac", "talk.wav"))[0].start == 1.02
    assert prepare(content + 'long.flac,s,9,"2,5",4\n')[0].start == 1.02
    assert prepare(content.replace('0"', '0.0"'))[0].start == 1020


@pytest.mark.parametrize(("left", "right"), [("0", "1"), ("1", "2"), ("L", "R"), ("A", "B"), ("left", "Right")])
def test_each_speaker_gets_their_channel(prepare, left, right):
    found = prepare(f"path,speaker,age,channel\ncall.wav,a,9,{left}\ncall.wav,b,30,{right}\n")
    assert [(u.age, samples.max()) for u, samples in read_utterances(found, RATE)] == [(9, 0), (30, 0.5)]


@pytest.mark.parametrize("first", [0, 1])
def test_the_first_channel_can_be_given(prepare, first):
    [utterance] = prepare(one_row("channel", "1", "call.wav"), "--first-channel", first)
    assert utterance.channel == 1 - first


def test_whole_files_beside_turns(prepare, tmp_path, capsys):
    found = prepare(one_row("start;end", "1:00:00;1:00:05", "empty.wav") + "talk.wav;t;30;;\n")
    assert [(Path(u.audio).name, u.start, u.end) for u in found] == [("empty.wav", 3600, 3605), ("talk.wav", 0, 100)]
    assert_kaldi_valid(tmp_path / "out")
    assert "taken as the whole file: 1" in capsys.readouterr().out


def test_turns_of_one_file_are_one_speaker(prepare):
    content = "path,age,start,end\ntalk.wav,9,1,2\ntalk.wav,9,3,4\n"
    assert [u.speaker for u in prepare(content, "--one-speaker-per-file", "true")] == ["talk", "talk"]
    with pytest.raises(UserError, match="is 9 here, but 40"):
        prepare(content + "talk.wav,40,5,6\n", "--one-speaker-per-file", "true")


@pytest.mark.parametrize(
    ("turns", "kept", "dropped"),
    [
        ("a,9,1,20 b,40,2,19 a,9,30,40", [30], 2),
        ("a,9,1,20 b,40,5,6", [1], 1),
        ("a,9,1,20 b,40,18,30", [1, 18], 0),
        ("a,9,1,20 a,9,2,19", [1, 2], 0),
        ("a,9,10,20 b,40,0,13 c,30,17,40", [0, 17], 1),
        ("a,9,10,20 b,,0,14 c,,1,14", [10], 0),
        ("a,9,0.1,0.7 b,,0.4,9", [0.1], 0),
        ("a,9,80,-1 b,40,10,95", [10], 1),
        ("a,9,2,19 Host,,1,20 a,9,30,40", [30], 1),
        ("a,9,2,19 Host,,, Host,,soon,later", [2], 0),
    ],
)
def test_a_turn_mostly_within_other_speakers_is_dropped(prepare, capsys, turns, kept, dropped):
    found = prepare("path,speaker,age,start,end\n" + "".join(f"talk.wav,{turn}\n" for turn in turns.split()))
    assert sorted(u.start for u in found) == kept
    out = capsys.readouterr().out
    assert f"turns on the same channel: {dropped} (" in out if dropped else "same channel" not in out


def test_only_turns_on_one_channel_overlap(prepare):
    content = "path,speaker,age,start,end,channel\ncall.wav,a,9,0,2,left\ncall.wav,b,40,0.1,1.9,{}\n"
    assert len(prepare(content.format("right"))) == 2
    for channel in ("left", "both"):
        with pytest.raises(UserError, match=r"mostly within other speakers' turns.*: 2 \(.*t.csv:2, .*t.csv:3"):
            prepare(content.format(channel))


def test_unread_columns_are_judged_by_most_of_their_rows(prepare, tmp_path):
    def content(cells):
        return "path,speaker,age,a,b\n" + "".join(f"{n}.wav,s,9,{own}\n" for n, own in enumerate(cells.split()))

    for n in range(4):
        soundfile.write(tmp_path / f"{n}.wav", np.zeros(10 * RATE), RATE)
    assert len(prepare(content("1,5 7,3 4,4 2,9"))) == 4
    with pytest.raises(UserError, match="look like a start and an end"):
        prepare(content("1,5 7,3 4,6 2,9"))
