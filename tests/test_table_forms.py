"""Tables as researchers have them: workbooks, dates, written ages, lists of speakers and files of turns."""

from datetime import date, time
from pathlib import Path
from time import process_time

import numpy as np
import openpyxl
import pytest
import soundfile
import xlwt
from datadirs import assert_kaldi_valid, call, table
from odf import opendocument, text
from odf import table as ods
from praatio import textgrid

from speaker_age.corpora.audio_files import AudioFolder
from speaker_age.data.datadir import read_data_dir
from speaker_age.errors import UserError


@pytest.fixture
def prepare(tmp_path):
    """Takes a table's text, or the path of a workbook. Each of `files` lasts 100 s."""

    def prepared(content, *options, files=("a.wav", "b.wav")):
        for name in files:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / name, np.zeros(800_000, "int16"), 8000)
        if isinstance(content, str):
            (tmp_path / "t.txt").write_text(content)
            content = tmp_path / "t.txt"
        call("local/prepare_table.py", content, tmp_path / "out", *options)
        assert_kaldi_valid(tmp_path / "out")
        return read_data_dir(tmp_path / "out")

    return prepared


def xlsx(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(path)
    return path


def xls(path, turns):
    book = xlwt.Workbook()
    sheet, formats = book.add_sheet("turns"), {date: "dd/mm/yyyy", time: "h:mm:ss"}
    for y, row in enumerate(turns):
        for x, cell in enumerate(row):
            sheet.write(y, x, cell, xlwt.easyxf(num_format_str=formats.get(type(cell), "General")))
    book.save(path)
    return path


def open_document(path, turns):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), ods.Table(name="turns")
    for row in turns:
        sheet.addElement(line := ods.TableRow())
        for value in row:
            if isinstance(value, date):
                cell = ods.TableCell(valuetype="date", datevalue=value.isoformat())
            elif isinstance(value, time):
                cell = ods.TableCell(valuetype="time", timevalue=f"{value:PT%HH%MM%SS}")
            else:
                cell = ods.TableCell(valuetype="string")
                cell.addElement(text.P(text=str(value)))
            line.addElement(cell)
    book.spreadsheet.addElement(sheet)
    book.save(str(path))
    return path


@pytest.mark.parametrize(("write", "suffix"), [(xlsx, "xlsx"), (xls, "xls"), (open_document, "ods")])
def test_workbooks(prepare, tmp_path, write, suffix):
    rows = [
        ["Interviews, by speaker and age"],
        ["File", "Speaker", "Date of birth", "Date", "Start", "End", "Site"],
        ["a", 7, date(1990, 3, 4), date(2020, 9, 4), time(0, 0, 12), time(0, 1, 5), "Leeds"],
    ]
    [u] = prepare(write(tmp_path / f"t.{suffix}", turns=rows))
    assert (u.speaker, u.age, u.start, u.end) == ("7", 30.51, 12, 65)
    assert sorted(path.name for path in tmp_path.glob("out/utt2*")) == ["utt2age", "utt2site", "utt2spk"]


def test_sheets_of_speakers_and_turns_with_merged_cells_and_typed_minutes(prepare, tmp_path):
    people = [["ID", "Age", "Dialect"], ["Anna", "4;6", "north"]]
    turns = [["File", "Speaker", "Start", "End"], ["a.wav", "Anna", time(0, 12), time(0, 19)]]
    turns += [[None, "Host", time(0, 19), time(0, 30)], [None, "Anna", time(0, 30), time(1, 12)]]
    found = prepare(xlsx(tmp_path / "t.xlsx", ["A2:A4"], people=people, turns=turns))
    assert [(u.age, u.start, u.end) for u in found] == [(4.5, 12, 19), (4.5, 30, 72)]
    assert set(table(tmp_path / "out/utt2dialect").values()) == {"north"}


def test_doubtful_workbooks(prepare, tmp_path):
    rows = [["path", "speaker", "age"], ["a.wav", "s", 9]]
    book = xlsx(tmp_path / "t.xlsx", one=rows, two=[*rows, ["b.wav", "t", "old"]])
    with pytest.raises(UserError, match="'one', 'two'"):
        prepare(book)
    with pytest.raises(UserError, match=r"t.xlsx\[two\]:3: 'old' is not an age"):
        prepare(book, "--sheet", "two")
    book.write_text("path,speaker,age\n")
    with pytest.raises(UserError, match="as a workbook"):
        prepare(book)


@pytest.mark.parametrize(
    ("written", "years", "bounds"),
    [
        ("4;11", 4.9167, None),
        ("3;00.01", 3.0027, None),
        ("7y6m", 7.5, None),
        ("7 years, 6 months", 7.5, None),
        ("30-39", 35, (30, 40)),
        ("30 \u2013 39 years", 35, (30, 40)),
        ("18-23 months", 1.75, (1.5, 2)),
        ("4;0-4;11", 4.5, (4, 5)),
        ("30s", 35, (30, 40)),
        ("65+", 70, (65, 120)),
        ("under 18", 9, (0, 18)),
    ],
)
def test_written_ages(prepare, written, years, bounds):
    [u] = prepare(f"path\tspeaker\tage\na.wav\ts\t{written}\n")
    assert (u.age, u.age_range, u.age_is_inexact) == (years, bounds, bool(bounds))


@pytest.mark.parametrize(
    ("born", "recorded", "options", "years", "bounds"),
    [
        ("1990-03-04", "2020-09-04 10:30", [], 30.51, None),
        ("04/03/1990", "25/08/2020", [], 30.48, None),
        ("3/4/90", "8/25/20", [], 30.48, None),
        ("4.3.1990", "4.9.2020", ["--date-order", "dmy"], 30.51, None),
        ("4-Mar-60", "September 4th, 2020", [], 60.5, None),
        ("19900304", "44078", [], 30.51, None),
        ("1990", "", ["--recorded", "2020"], 30, (29, 31)),
    ],
)
def test_dates(prepare, born, recorded, options, years, bounds):
    [u] = prepare(f"path;speaker;DOB;Recording date\na.wav;s;{born};{recorded}\n", *options)
    assert (u.age, u.age_range) == (years, bounds)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,speaker,born,date\na,s,04/03/1990,04/09/2020", ":2: '04/09/2020' may be 9 April 2020 or 4 September"),
        ("path,speaker,born,date\na,s,2021-01-01,2020-01-01", ":2: the dates give an age of -1"),
        ("path,speaker,born\na,s,1990", "--recorded"),
        ("path,speaker,age\na,s,4;13", ":2: '4;13' is not an age"),
        ("path,speaker,age\na,s,39-30", ":2: '39-30' is not a range"),
        ("path,speaker,age\nc,s,9", ":2: there is no file .* --missing-audio drop"),
        ("Datei,speaker,age\na.wav,a,9", "--path-column"),
        ("speaker,age\nzoe,9", "no audio under"),
        ("id weight age height\na 60 30 170\nb 30 170", ":3: a cell is missing"),
    ],
)
def test_doubtful_forms_are_refused(prepare, content, message):
    with pytest.raises(UserError, match=message):
        prepare(content)


@pytest.mark.parametrize(
    ("content", "files"),
    [
        (
            "ID  AGE  GENDER  ACCENTS  REGION\n1  23  F    English    Southern  England\n10  38  M    Indian\n",
            ["wav48/p1/p1_010.wav", "wav48/p10/p10_001.wav"],
        ),
        (
            "Speaker_ID Gender Height Waist Age\nHin_0001 F 30 60 23\nKan_0001 M 30 70 38\n",
            ["Hindi/RECS/Hin_0001_Eng_f_0000.wav", "Kan/RECS/Kan_0001_Eng_m_0000.wav"],
        ),
        ("id,a,covid_status,g\nxY1,23,healthy,female\nzZ2,38,,male\nq,9,,male\n", ["2020/xY1/c.wav", "2020/zZ2/c.wav"]),
        ("Speaker age list\nSpeaker ID   Site    Age   Sex\n---\n"
         "S1           Leeds   23    f\nS10                  38    m\n",
         ["S1_a.wav", "s10 b.wav"]),
        ("speaker,age,sex\n1,23,f\n2,38,m\n", ["1/2.wav", "2/1.wav"]),
        (
            "age,age_onset,filename,sex,speakerid,file_missing?,,\n23,9,x1,famale,1,FALSE,,\n38,1,x10,male,2,FALSE,,\n"
            "5,1,gone,male,3,TRUE,,\n0,0,synthesized,male,4,FALSE,,\n",
            ["recordings/recordings/x1.wav", "recordings/recordings/x10.wav"],
        ),
    ],
)  # fmt: skip
def test_published_lists_of_speakers(prepare, tmp_path, content, files):
    found = [(u.age, u.gender, Path(u.audio)) for u in prepare(content, files=files)]
    assert sorted(found) == [(23, "f", tmp_path / files[0]), (38, "m", tmp_path / files[1])]


def test_a_folder_and_a_prefix_that_disagree(prepare):
    content, files = "speaker,age\nanna,9\nben,40\n", ["anna/ben_1.wav"]
    with pytest.raises(UserError, match="--speakers-by"):
        prepare(content, files=files)
    assert [u.age for u in prepare(content, "--speakers-by", "prefix", files=files)] == [40]


def test_turns_beside_a_table_of_speakers(prepare, tmp_path):
    line = "SPEAKER a 1 {} {} <NA> <NA> {} <NA> <NA>\n"
    (tmp_path / "all.rttm").write_text(line.format(1, 5, "Anna_Li") + line.format(5, 4, "Host"))
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("Ben", [(2, 4, "hello")], 0, 100))
    grid.addTier(textgrid.IntervalTier("Host", [(5, 9, "well")], 0, 100))
    grid.save(str(tmp_path / "b.TextGrid"), "long_textgrid", True)
    found = prepare("speaker,age\nAnna Li,34\nBen,8\n")
    assert [(u.recording, u.age, u.start, u.end) for u in found] == [("a", 34, 1, 5), ("b", 8, 2, 4)]
    [u] = prepare("file,speaker,tier,age\nb,Cy,Host,50\n", "--turns", tmp_path)
    assert (u.speaker, u.recording, u.start, u.end) == ("Cy", "b", 5, 9)


def test_a_label_beside_the_first_turn_goes_with_the_age(prepare, tmp_path):
    prepare(
        "path,speaker,age,dialect,mood,start,end\n"
        "a.wav,A,30,Scots,calm,0,5\na.wav,A,,,,6,9\nb.wav,B,40,Irish,,0,5\nb.wav,B,,,angry,6,9\n"
    )
    assert list(table(tmp_path / "out/utt2dialect").values()) == ["Scots", "Scots", "Irish", "Irish"]
    assert list(table(tmp_path / "out/utt2mood").values()) == ["calm", "angry"]


def test_labels_in_two_cases_are_named_and_a_title_keeps_its_accent(prepare, tmp_path, capsys):
    prepare("path,speaker,age,Re\u0301gion\na.wav,A,30,Nord\nb.wav,B,40,nord\n")
    assert "'Nord' and 'nord' in utt2région" in capsys.readouterr().out


def test_a_name_that_every_speaker_has_is_found_without_a_search_through_all(tmp_path):
    folder = AudioFolder(tmp_path)
    folder.audio = [tmp_path / f"s{n}/session1/001.wav" for n in range(5000)]
    started = process_time()
    assert [folder.named(f"s{n}/session1/001") for n in range(5000)] == [[path] for path in folder.audio]
    assert process_time() - started < 5  # a search for each would take a minute


def test_pooled_corpora_keep_their_labels_under_new_ids(prepare, tmp_path):
    prepare("path,speaker,age,site\na.wav,A,50,Oslo\nb.wav,B,60,\n")
    (tmp_path / "out/spk2site").write_text("B Rome\n")
    call("steps/pool_corpora.py", f"x={tmp_path / 'out'}", f"y={tmp_path / 'out'}", tmp_path / "pooled")
    assert table(tmp_path / "pooled/utt2site") == {"A-a": "Oslo", "B-b": "Rome", "y-A-a": "Oslo", "y-B-b": "Rome"}
