import pytest
from datadirs import call, make_dir

from speaker_age.data.speakers import lookalikes
from speaker_age.errors import UserError


@pytest.mark.parametrize(
    "pair",
    [
        *["S01/S1", "s_01/S-01", "007/7", "7.0/7", "P01_02/p1-2", "\uff33\uff11/s1", "S\u0661/S1", "Anna Li/annali."],
        *["Zoë/Zoe", "Müller/Mueller", "Müller/Muller", "Søren/Soren", "Łucja/Lucja", "Weiß/Weiss", "O'Neil/ONeil"],
    ],
)
def test_spellings_of_one_id(pair):
    one, other = pair.split("/")
    assert lookalikes([one], [other]) == {one: other} and lookalikes([other], [one]) == {other: one}


@pytest.mark.parametrize(
    "pair",
    [
        "S1/S10",
        "1-11/11-1",
        "1_3/13",
        "1.1/1.10",
        "S0/S",
        "S1a/S1b",
        "李/王",
        "Иван/Ольга",
        "राम/रमा",
        "かい/がい",
        "*/#",
    ],
)
def test_different_ids(pair):
    names = pair.split("/")
    assert lookalikes(names, names) == {}


def directory(folder, speakers, ages):
    lines = {"wav.scp": [f"{number}.wav" for number in range(len(ages))], "utt2spk": speakers, "utt2age": ages}
    keyed = {name: [f"{folder.name}{n} {value}\n" for n, value in enumerate(own)] for name, own in lines.items()}
    return make_dir(folder, {name: "".join(own) for name, own in keyed.items()})


def test_a_data_directory_is_accepted_and_its_doubts_are_said(tmp_path, capsys):
    call("utils/validate_data_dir.py", directory(tmp_path, ["S01", "S01", "S01", "S1"], [34, 43, 4, 9]))
    printed = capsys.readouterr().out
    assert "more than 3 years apart (S01: 4 to 43)" in printed and "only in spelling (S01 and S1)" in printed


def test_combine_refuses_speakers_who_look_alike(tmp_path):
    folders = [tmp_path / "out", directory(tmp_path / "a", ["S01"], [9]), directory(tmp_path / "b", ["S1"], [9])]
    with pytest.raises(UserError, match=r"speaker S1 in \S+ looks like S01"):
        call("utils/combine_data_dir.py", *folders)
    call("utils/combine_data_dir.py", "--similar-speakers", "distinct", *folders)
    call("utils/combine_data_dir.py", "--shared-speakers", "rename", *folders)
