"""The repository as a whole: imports, settings, help, links, and the installed package."""

import ast
import os
import re
import subprocess
import sys
from dataclasses import asdict

import pytest
from datadirs import ROOT
from recipes import IVECTORS, ages, data_options, run

from speaker_age.files import conf
from speaker_age.settings import Settings

# A package may import only those in earlier rows.
LAYERS = [
    {"compiled", "errors", "hints", "threads"},
    {"settings", "program"},
    {"dsp", "models", "runners"},
    {"files", "encoders"},
    {"vectors"},
    {"data"},
    {"audio"},
    {"backends", "corpora", "tools"},
    {"reports"},
    {"model"},
    {"workflow"},
    {"stages"},
    {"experiments", "cli"},
]
PROGRAMS = [
    path.relative_to(ROOT)
    for pattern in ("run.sh", "egs/*/run.sh", "steps/*", "local/*", "utils/*.*", "benchmarks/*", "tests/run.sh")
    for path in sorted(ROOT.glob(pattern))
    if path.is_file() and path.read_text().startswith("#!")
]


def test_imports_go_one_way():
    level = {name: number for number, names in enumerate(LAYERS) for name in names}
    for path in (ROOT / "speaker_age").rglob("*.py"):
        own = path.relative_to(ROOT / "speaker_age").parts[0].removesuffix(".py")
        modules = [node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        for other in {module.split(".")[1] for module in modules if module.startswith("speaker_age.")} - {own}:
            assert own == "__init__" or level[other] < level[own], f"{path} imports {other}"


def test_conf_states_every_default():
    stated = conf.read_folder(ROOT / "conf")
    assert stated.keys() == {name for name, option in conf.options().items() if option.group != "run"}
    assert asdict(conf.with_values(Settings(), stated)) == asdict(Settings())


@pytest.mark.parametrize("program", PROGRAMS, ids=str)
def test_every_program_has_help(program, tmp_path):
    assert len(run(program, "--help", cwd=tmp_path)) > 80
    assert not any(tmp_path.iterdir())


def test_links_in_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/README.md")]:
        for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", page.read_text())):
            target = page.parent / file if file else page
            assert target.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], f"{page}: {anchor}"


def test_an_installed_wheel_lays_out_recipes_that_run(corpus, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SPEAKER_AGE_")}
    options = {"env": environment | {"PYTHONPATH": str(tmp_path / "site")}}
    assert (tmp_path / "site/speaker_age/recipe/run.sh").exists()
    run(tmp_path / "site/bin/speaker-age", "init", tmp_path / "work", cwd=tmp_path, **options)
    run(tmp_path / "work/run.sh", *data_options(corpus), *IVECTORS, cwd=tmp_path / "work", **options)
    assert len(ages(tmp_path / "work/exp")) == 30
    assert not (tmp_path / "work/.venv").exists()
