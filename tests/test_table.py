import csv
from pathlib import Path

import pytest
from datadirs import assert_kaldi_valid, call
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.corpora.table import read_table
from speaker_age.corpora.table_sheets import open_table
from speaker_age.data.datadir import read_data_dir
from speaker_age.data.summary import Notes
from speaker_age.errors import UserError

CLEAN = "path,speaker,age,gender\nday 1/take.wav,Anna Li,34,f\nday 2/take.wav,Anna Li,35,f\nb.wav,007,8.5,m\n"
EXPECTED = [
    ("007-b", "b.wav", "007", 8.5, "m"),
    ("Anna_Li-day_1_take", "day 1/take.wav", "Anna_Li", 34, "f"),
    ("Anna_Li-day_2_take", "day 2/take.wav", "Anna_Li", 35, "f"),
]


def touch(folder, names=("day 1/take.wav", "day 2/take.wav", "b.wav", "c.wav", "odd|")):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def prepare(folder, content, *options):
    (touch(folder) / "table.csv").write_bytes(content.encode())
    call("local/prepare_table.py", *options, folder / "table.csv", folder / "out")
    assert_kaldi_valid(folder / "out")
    utterances = read_data_dir(folder / "out")
    return [(u.id, str(Path(u.audio).relative_to(folder)), u.speaker, u.age, u.gender) for u in utterances]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("8.5", "8,5"),
        CLEAN.replace("8.5", ' "8,5" ').replace("Anna Li,35", "Anna\xa0 Li,35"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        '"Speakers, by age\n\nexported today,,,\n' + CLEAN.replace("\n", ",\n,,,\n\n"),
        CLEAN.replace("path,speaker,age,gender", "File Name, Speaker_ID ,AGE (years),Sex"),
        CLEAN.replace("34,f", "34,Female").replace("35,f", "35").replace(",m", ",MALE"),
        CLEAN.replace("/", "\\").replace("b.wav", "path,speaker,age,gender\nb.wav"),
        "\n".join(",".join(reversed(line.split(","))) for line in CLEAN.splitlines()),
        CLEAN.replace("gender", "gender,notes").replace("34,f", '34,f,"two\nlines, ""quoted"""'),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert prepare(tmp_path, content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("8.5", "8,5"), "table.csv:4: 5 cells"),
        ("path,age,speaker,notes\nb.wav,8,s,\nc.wav,8,5,s,\n", "table.csv:3: 5 cells"),
        (CLEAN.replace("34", "1234"), "table.csv:2: '1234' is not an age"),
        (CLEAN.replace("35,f", "35,m"), "table.csv:3: speaker Anna Li has another gender"),
        (CLEAN.replace("35,f", "35,2"), "table.csv:3: '2' is not a gender"),
        (CLEAN.replace("Anna Li,35", "anna_li,35"), "Spell one speaker one way"),
        (CLEAN + "c.wav,7,9,m\n", "Spell one speaker one way"),
        (CLEAN.replace("Anna Li,35", "\uff21nna Li.,35"), "Spell one speaker one way"),
        (CLEAN.replace("Anna Li,35", ",35"), "table.csv:3: '' names no speaker"),
        (CLEAN + "./b.wav,Cy,9,m\n", "table.csv:5: ./b.wav is already listed at"),
        (CLEAN + "odd|,Cy,9,m\n", "table.csv:5: odd| ends in '|'"),
        (CLEAN.replace("b.wav", "gone.wav"), "table.csv:4: there is no file"),
        (CLEAN.replace("Anna Li,34", '"Anna Li,34'), "table.csv:2: cannot read this row"),
        (CLEAN.replace("age", "age group"), "table.csv:1: no column 'age'"),
        (CLEAN.replace("gender", "Age"), "'age' and 'Age' could each be"),
        (CLEAN.replace("speaker", "who"), "--one-speaker-per-file true"),
        (CLEAN.partition("\n")[2], "has no header"),
        (CLEAN.partition("\n")[0], "no usable utterance"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UserError) as caught:
        prepare(tmp_path, content)
    assert message in str(caught.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("titles", "cells", "options", "years"),
    [
        ("age (months)", "54", [], 4.5),
        ("AgeInMonths", "54", [], 4.5),
        ('"Age\n(months)"', "150", [], 12.5),
        ("age_days", "1461", [], 4),
        ("Alter in Monaten (mo)", "54", ["--age-column", "Alter in Monaten (mo)"], 4.5),
        ("age at week 12", "34", ["--age-column", "age at week 12"], 34),
        ("age", "18 months", [], 1.5),
        ("age", "34 yrs", [], 34),
        ("age,age unit", "54,Months", [], 4.5),
        ("age,unit", "54,months", [], 4.5),
        ("age,unit", "54,cardiology", [], 54),
        ("age_years,age_months", "4,6", [], 4.5),
        ("age_years,age_months", "0,6", [], 0.5),
        ("age,age_months", "4.5,54", [], 4.5),
        ("age,months", "4,11", [], 4.9167),
        ("age (yrs),Mos.", "4,6", [], 4.5),
        ("age,months", "4,54", [], 4),
        ("age,months", "4,6", ["--ignore-column", "months"], 4),
        ("years,months", "4,6", ["--age-column", "years"], 4.5),
        ("age_years,age_months", "4,6", ["--age-column", "age_years"], 4.5),
        ("age,month", "4,June", [], 4),
        ("age,year,month", "4,2024,6", [], 4),
        ("age,age at recording", "60,34", ["--age-column", "age at recording"], 34),
    ],
)
def test_ages_in_other_units(tmp_path, titles, cells, options, years):
    [(*_, age, _)] = prepare(tmp_path, f"path,speaker,{titles}\nb.wav,s,{cells}\n", *options)
    assert age == years


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("path,speaker,age,age_months\nb.wav,s,54,54", [], ":2: 54 years and 54 months are not the same age"),
        ("path,speaker,age,months\nb.wav,s,4,18", [], ":2: 4 years and 18 months are not the same age"),
        ("path,speaker,age,month\nb.wav,s,4,6", [], ":1: column 'month' may be part of the age"),
        ("path,speaker,age,extra weeks\nb.wav,s,1,30", [], ":1: column 'extra weeks' may be part of the age"),
        ("path,age,speaker,months\nb.wav,4,s,6", [], ":1: column 'months' may be part of the age"),
        ("path,speaker,age,age unit\nb.wav,s,54,", [], ":2: '' is not a unit of age"),
        ("path,speaker,age,age at recording\nb.wav,s,60,34", [], "could each be the age column"),
        ("Ages are in months\npath,speaker,age\nb.wav,s,54", [], ":2: column 'age' may be in months"),
        ("path,speaker,years.months\nb.wav,s,4.11", ["--age-column", "years.months"], "names two units"),
        ("path,speaker,age_m\nb.wav,s,54", ["--age-column", "age_m"], "Write the unit out"),
        (CLEAN, ["--ignore-column", "age"], "the age column cannot be ignored"),
        (CLEAN, ["--ignore-column", "strat"], "no column 'strat'"),
    ],
)
def test_ages_of_doubtful_meaning_are_refused(tmp_path, content, options, message):
    with pytest.raises(UserError, match=message):
        prepare(tmp_path, content, *options)


def test_one_speakers_ages_lie_close_together(tmp_path, capsys):
    content = "path,speaker,age\nb.wav,s,34\nc.wav,s,43\nday 1/take.wav,s,4\n"
    with pytest.raises(UserError, match=r"csv:2: speaker s is 34 here, but 43 at \S+csv:3 and 4 at \S+csv:4"):
        prepare(tmp_path, content)
    with pytest.raises(UserError, match="over 10 years apart"):
        prepare(tmp_path, content, "--max-age-spread", 10)
    assert [row[3] for row in prepare(tmp_path, content, "--max-age-spread", 40)] == [34, 43, 4]
    assert "1 speaker with ages more than 3 years apart (s: 4 to 43)" in capsys.readouterr().out
    assert len(prepare(tmp_path, "path,speaker,age\nb.wav,s,5.3\nc.wav,s,8.3\n")) == 2


def test_similar_speakers_are_two_only_on_request(tmp_path):
    content = "path,speaker,age\nb.wav,S01,9\nc.wav,S1,30\n"
    with pytest.raises(UserError, match=r"csv:3: speaker 'S1' looks like 'S01' at \S+csv:2"):
        prepare(tmp_path, content)
    assert [row[2] for row in prepare(tmp_path, content, "--similar-speakers", "distinct")] == ["S01", "S1"]
    with pytest.raises(UserError, match="same id"):
        prepare(tmp_path, content.replace("S01", "S 1").replace("S1", "S_1"), "--similar-speakers", "distinct")


def test_other_columns_are_kept_unless_they_are_personal(tmp_path, capsys):
    content = "path,speaker,age,Study site,Full name,E-mail,dur\nb.wav,s,9,=Leeds  West,Al Li,a@b.c,\n"
    prepare(tmp_path, content)
    assert sorted(path.name for path in tmp_path.glob("out/utt2*")) == ["utt2age", "utt2spk", "utt2study_site"]
    assert (tmp_path / "out/utt2study_site").read_text() == "s-b =Leeds West\n"
    assert "'Full name', 'E-mail'" in capsys.readouterr().out
    prepare(tmp_path, content, "--keep-column", "full name")
    assert (tmp_path / "out/utt2full_name").read_text() == "s-b Al Li\n"


def test_an_accent_has_one_spelling(tmp_path):
    content = CLEAN.replace("Anna Li,34", "Zoe\u0308,34").replace("Anna Li", "Zo\xeb")
    assert [speaker for _, _, speaker, _, _ in prepare(tmp_path, content)] == ["007", "Zoë", "Zoë"]


def test_rows_without_an_age_are_counted(tmp_path, capsys):
    assert prepare(tmp_path, CLEAN + "c.wav,Cy,N/A,m\nTotal,,,\n") == EXPECTED
    assert "dropped, rows without an age: 2" in capsys.readouterr().out


def test_one_speaker_per_file(tmp_path):
    rows = prepare(tmp_path, CLEAN.replace("speaker", "who"), "--one-speaker-per-file", "true")
    assert [speaker for _, _, speaker, _, _ in rows] == ["b", "day_1_take", "day_2_take"]
    with pytest.raises(UserError, match="has a speaker column"):
        prepare(tmp_path, CLEAN, "--one-speaker-per-file=true")


def test_named_columns_and_audio_folder(tmp_path):
    (tmp_path / "t.tsv").write_text("Datei\tName\tGruppe\nb.wav\tZoë\tjunge Frau\n")
    options = ["--path-column", "Datei", "--speaker-column=name", "--class-column", "Gruppe", "--audio-dir"]
    call("local/prepare_table.py", *options, touch(tmp_path / "audio"), tmp_path / "t.tsv", tmp_path / "out")
    [u] = read_data_dir(tmp_path / "out")
    assert (u.audio, u.speaker, u.age, u.label) == (f"{tmp_path}/audio/b.wav", "Zoë", None, "junge_Frau")


def test_a_folder_of_the_users_is_not_replaced(tmp_path):
    touch(tmp_path, ["out/mine"])
    with pytest.raises(UserError, match="not written by this recipe"):
        prepare(tmp_path, CLEAN)


SPEAKERS = st.sampled_from(["1", "13", "1_3", "Anne", "Anne-Marie", "Anne (2)", "a,b", 'O"Neil', "李"])
FILES = st.tuples(
    st.sampled_from(["x", "y", "y/x"]), st.sampled_from(["a b.wav", "a_b.wav", "a_b.flac", "x_a_b.wav", "Z"])
)


@given(
    st.dictionaries(FILES.map("/".join), st.tuples(SPEAKERS, st.integers(1, 99)), min_size=1), st.sampled_from(",;\t")
)
def test_every_row_becomes_one_utterance_that_kaldi_accepts(tmp_path_factory, rows, separator):
    folder = touch(tmp_path_factory.mktemp("table"), rows)
    with (folder / "source").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("path", "speaker", "age"), *((p, *rows[p]) for p in rows)])
    result = prepare(folder, (folder / "source").read_text(), "--max-age-spread", 99)
    assert {path: (speaker, age) for _, path, speaker, age, _ in result} == {
        path: (speaker.replace(" ", "_"), age) for path, (speaker, age) in rows.items()
    }


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.text(',;\t"\n\r\0|\\/. 1a\u2028', max_size=3) | st.text()), max_size=4
    )
)
def test_any_table_gives_utterances_or_a_clear_error(tmp_path_factory, edits):
    content, path = CLEAN, touch(tmp_path_factory.mktemp("table")) / "table.csv"
    for position, insertion in edits:
        content = content[:position] + insertion + content[position + 1 :]
    path.write_bytes(content.encode())
    try:
        utterances, _ = read_table(open_table(path, {}), Notes())
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert all(Path(u.audio).is_file() and 0 < u.age <= 120 and len(u.id.split()) == 1 for u in utterances)
