import csv
import io
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.corpora.table_sheets import open_table
from speaker_age.errors import UserError
from speaker_age.files.text import Problems

SEPARATORS = ",;\t|"
COLUMNS = ["speaker", "path", "text", "age"]
PEOPLE = [("a", "1.wav", "9"), ("b", "2.wav", "30"), ("c", "3.wav", "71"), ("d", "4.wav", "45")]


def cells_of(texts, columns):
    rows = [
        dict(zip(["speaker", "path", "age", "text"], (*p, t), strict=True)) for p, t in zip(PEOPLE, texts, strict=True)
    ]
    return [columns, *([row[name] for name in columns] for row in rows)]


def typed(texts, separator="\t", columns=COLUMNS):
    return "".join(separator.join(row) + "\n" for row in cells_of(texts, columns))


def read(folder, content):
    (folder / "t.csv").write_text(content)
    problems = Problems()
    rows = [(row["speaker"], row["path"], row["age"]) for _, row in open_table(folder / "t.csv", {}).rows(problems)]
    problems.raise_any(folder, "")
    return rows


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("columns", [COLUMNS, ["text", "age", "path", "speaker"], ["path", "speaker", "age", "text"]])
@pytest.mark.parametrize(
    "texts",
    [
        ['"The kettle is on', "the cups are out", 'so come in"', "thank you"],
        ['"never closed', "b", "c", "d"],
        ['"one', '"two', '"three', '"four'],
        ['"Hello" she said', 'a 12" record', '"fine"', 'end"'],
        ["the same text", '"', '"', '"'],
    ],
)
def test_stray_quotes_are_text(tmp_path, texts, columns, separator):
    assert read(tmp_path, typed(texts, separator, columns)) == PEOPLE


def test_a_stray_quote_beside_a_real_cell_of_two_lines(tmp_path):
    assert read(tmp_path, typed(['"open', "b", '"two\nlines"', "d"])) == PEOPLE


def test_a_stray_quote_in_the_header_swallows_no_row(tmp_path):
    content = typed(["a", 'b"', "c", "d"], columns=["speaker", "path", "age", "text"])
    assert read(tmp_path, content.replace("text", '"text')) == PEOPLE


def test_files_without_a_suffix_are_known_by_being_there(tmp_path):
    for name in "1234":
        (tmp_path / name).touch()
    assert len(read(tmp_path, typed(['"a', "b", 'c"', "d"]).replace(".wav", ""))) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('speaker,path,text,age\na,1.wav,"no age\nb,2.wav,in",71\n', "t.csv:2: .* quote .* up to line 3"),
        ('speaker,path,text,age\na,1.wav,"on,9\nb,,in",71\n', "t.csv:2: .* quote .* up to line 3"),
        ('speaker,path,text,age\na,1.wav,"on,9\nand on\nb,2.wav,in",71\n', "t.csv:2: .* quote .* up to line 4"),
        ('speaker,path,text,age\na,1.wav,"Well, yes,9\nb,2.wav,in",71\n', "t.csv:2: 5 cells"),
        ('text,speaker,path,age\n"Well, yes,a,1.wav,9\nin",b,2.wav,71\n', "t.csv:2: 5 cells"),
        ('speaker,path,text,age,notes,score\na,1.wav,"on,9,off",5\n', "t.csv:2: .* quote .* several cells"),
        ('speaker,path,age\n"a,1.wav,9\nb",2.wav,30\n', "t.csv:2: .* stray quote"),
        ('speaker,path,text,age\na,1.wav,"aged 3, 5\nsaid "hi" twice",9\n', "t.csv:2: .* quote"),
    ],
)
def test_unclear_quotes_are_refused_with_their_line(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


PROSE = st.lists(st.sampled_from([*SEPARATORS, "\n", "\n", '"', " ", "well", "so, yes"]), max_size=12).map("".join)


@given(st.lists(PROSE, min_size=4, max_size=4), st.permutations(COLUMNS), st.sampled_from(SEPARATORS), st.booleans())
def test_cells_as_a_spreadsheet_saves_them(tmp_path_factory, texts, columns, separator, quote_all):
    saved, quoting = io.StringIO(), csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(saved, delimiter=separator, quoting=quoting).writerows(cells_of(texts, columns))
    assert read(tmp_path_factory.mktemp("table"), saved.getvalue()) == PEOPLE


TYPED = st.lists(st.sampled_from(['"', '"', " ", "well"]), max_size=4).map("".join)


@given(st.lists(TYPED, min_size=4, max_size=4), st.permutations(COLUMNS), st.sampled_from(SEPARATORS))
def test_typed_quotes_never_change_a_row(tmp_path_factory, texts, columns, separator):
    assert read(tmp_path_factory.mktemp("table"), typed(texts, separator, columns)) == PEOPLE


def test_many_stray_quotes_take_linear_time(tmp_path):
    content = "path,a,speaker,age,b\n" + "".join(f'{number}.wav,x",s,9,"y\n' for number in range(20_000))
    started = time.process_time()
    assert len(read(tmp_path, content)) == 20_000
    assert time.process_time() - started < 10
