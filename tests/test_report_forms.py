"""Tables and figures in each form, and what a report may say of its settings."""

import csv
import json
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.reports import plots
from speaker_age.reports.cells import out_of, p_value, with_interval
from speaker_age.reports.contents import Command, Section
from speaker_age.reports.document import write_report
from speaker_age.reports.labels import read_group_labels, require_labels
from speaker_age.reports.latex import latex
from speaker_age.reports.metrics import Estimate
from speaker_age.reports.results import Scored
from speaker_age.reports.sections import SetReport
from speaker_age.reports.setup import Setup
from speaker_age.reports.tables import Table
from speaker_age.settings import ScoringSettings

ODD_TEXTS = ["<script>alert(1)</script>", "=cmd()", "a|b [x](y)", r"\input{x} 5% & $#_^~", "[1] *", 'Zoë "--"']
PEOPLE = [Utterance(f"u{n:02}", "", "", f"s{n // 2:02}", age=20.0 + n // 2) for n in range(40)]


def rows_of(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def odd_report(tmp_path):
    rows = [[text, with_interval(Estimate(-0.5, -1, 0.1)), p_value(1e-4), out_of(3, 4)] for text in ODD_TEXTS]
    table = Table("../t", "<s> 100%", ["<q>", ("a_b", "MAE"), ("a_b", "p"), "scored"], rows)
    write_report(tmp_path, "<b>", [Section("<i>", ["<u>", Command("<a>\n<a>"), table])], {"a": 1})
    return tmp_path


def test_users_text_stays_text(odd_report):
    page, markdown = ((odd_report / name).read_text() for name in ("report.html", "RESULTS.md"))
    assert not any(tag in page for tag in ("<script>", "<b>", "<i>", "<u>", "<s>", "<q>", "<a>"))
    assert all(text in markdown for text in (r"| \<script>alert(1)\</script> |", r"a\|b [x\](y)", "    <a>\n    <a>"))
    [tex] = (odd_report / "tables").glob("*.tex")
    assert r"\textbackslash{}input\{x\} 5\% \& \$\#\_\textasciicircum{}\textasciitilde{} &" in tex.read_text()
    assert json.loads((odd_report / "results.json").read_text()) == {"a": 1}


def test_each_number_has_a_cell_of_its_own(odd_report):
    [path] = (odd_report / "tables").glob("*.csv")
    numbers = {"a_b: MAE": "-0.5", "a_b: MAE low": "-1", "a_b: MAE high": "0.1", "a_b: p": "0.0001"}
    assert rows_of(path)[1] == {"<q>": "'=cmd()", **numbers, "scored": "3", "scored of": "4"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_booktabs_alone(odd_report):
    [table] = (odd_report / "tables").glob("*.tex")
    text = rf"\documentclass[twocolumn]{{article}}\usepackage{{booktabs}}\begin{{document}}{table.read_text()}"
    (odd_report / "paper.tex").write_text(text + r"\end{document}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=odd_report, capture_output=True)
    assert not done.returncode and b"Overfull" not in done.stdout, done.stdout


def test_a_wide_latex_table_stacks_its_intervals_takes_both_columns_and_then_goes_on_below():
    def shape(columns):
        text = latex(Table("t", "", ["MAE"] * columns, [[with_interval(Estimate(5, 4, 6))] * columns]), "t")
        return r"5.00\\" in text, "table*" in text, text.count("toprule")

    assert [shape(n) for n in (2, 4, 8, 12)] == [(False, False, 1), (True, False, 1), (True, True, 1), (True, True, 2)]


def test_a_figure_fits_a_column_shows_its_counts_and_is_the_same_every_time():
    ages = np.array([u.age for u in PEOPLE])
    systems = {"$x^$ <b>": Scored(PEOPLE, ages + 2, np.full(40, 30.0), 40)}
    picture = plots.error_by_age(systems, 100)
    assert picture == plots.error_by_age(systems, 100)
    assert picture["png"].startswith(b"\x89PNG") and b"/FontFile2" in picture["pdf"] and b"Type3" not in picture["pdf"]
    svg = ElementTree.fromstring(picture["svg"])
    texts = list(svg.iterfind(".//{*}text"))
    assert float(svg.get("width").removesuffix("pt")) <= 3.4 * 72
    assert min(float(re.search(r"([\d.]+)px", text.get("style"))[1]) for text in texts) >= 7
    assert "$x^$ <b>" in [text.text for text in texts]
    assert [text.text for text in texts].count("2") >= 10  # speakers in each bin of two years


def test_counts_and_the_constant_stand_once_unless_the_systems_differ_in_them(tmp_path):
    ages, guess = np.array([u.age for u in PEOPLE]), np.full(40, 30.0)
    labels = {"site": {u.id: "site 10" if u.age < 30 else "site 9" for u in PEOPLE[2:]}}
    scored = {
        "a": Scored(PEOPLE, ages + np.where(ages < 30, 1, 4), guess, 40, labels=labels),
        "b": Scored(PEOPLE[:-1], ages[:-1] + 2, guess[:-1], 40, labels=labels),
    }
    write_report(tmp_path, "", [SetReport.of("test", scored, [], ScoringSettings()).section()], {})
    rows = rows_of(tmp_path / "tables/test_by_site.csv")
    columns = ("site", "speakers", "a: MAE", "a: MAE low", "a: utterances", "b: utterances", "a: constant")
    assert [[row[column] for column in columns] for row in rows] == [
        ["site 9", "10", "4.0", "4.0", "20", "19", "4.5"],
        ["site 10", "9", "1.0", "1.0", "18", "18", "5.0"],
        ["unknown", "1", "1.0", "", "2", "2", "10.0"],
    ]


def test_an_utterances_label_overrides_its_speakers(tmp_path):
    (tmp_path / "spk2site").write_text("\ufeffs00\tNew  York \r\ns01 New York\r\ns02\r\nsomeone_else Rome\r\n")
    (tmp_path / "utt2site").write_text("u03 Oslo\n")
    expected = dict.fromkeys(["u00", "u01", "u02"], "New York") | {"u03": "Oslo"}
    assert read_group_labels(tmp_path, ["site", "absent"], PEOPLE) == {"site": expected}


def test_segments_take_their_recordings_label_however_its_accent_is_stored(tmp_path):
    (tmp_path / "utt2site").write_text("a Z\u00fcrich\nb Zu\u0308rich\n")
    segments = [Utterance(f"{name}-1", name, "", name) for name in "ab"]
    assert read_group_labels(tmp_path, ["site"], segments) == {"site": {"a-1": "Zürich", "b-1": "Zürich"}}


def test_long_names_in_a_figure_keep_the_ends_that_tell_them_apart():
    rows = [f"ivector_lssvr (num-gaussians 256, ivector-dim {rank})" for rank in (50, 100)]
    picture = plots.errors_by_row(rows, {"MAE": [Estimate(5, 4, 6)] * 2}, [7, 7])
    assert b"50)" in picture["svg"] and b"100)" in picture["svg"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("stie", "", "name one of these: site"),
        ("spk", "", "would put names"),
        ("site", "nobody Oslo", "none of the scored"),
        ("site", "s00 Oslo\ns00 Rome", "spk2site:2: s00 has two"),
        ("site", "".join(f"s{n:02} Person {n}\n" for n in range(20)), "single people out"),
    ],
)
def test_labels_that_will_not_do(name, text, message, tmp_path):
    (tmp_path / "spk2site").write_text(text)
    with pytest.raises(UserError, match=message):
        require_labels([tmp_path], [name])
        read_group_labels(tmp_path, [name], PEOPLE)


def test_the_command_gives_the_same_settings_and_holds_no_path():
    plain = {"feature_type": "lfcc", "systems": ["fusion", "pnn"], "wccn": False, "encoder": "openai/whisper-tiny"}
    words = shlex.split(Setup([], plain | {"num_ceps": 14}).command)
    assert conf.split_arguments(words, set()) == (plain | {"systems": ("fusion", "pnn")}, [])
    paths = {
        "archives": ["x=/secret/a.scp"],
        "encoder": "secret/net",
        "encoder_adapters": "secret",
        "general_model": "secret",
    }
    setup = Setup([], paths)
    assert "--archives x=FILE" in setup.command and "secret" not in str([setup.results(), setup.items()])
