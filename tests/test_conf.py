"""Settings: conf files as people type them, layers, and errors that name the line."""

from contextlib import suppress
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.settings import Settings


def read(folder, content, name="x.conf"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return conf.read_folder(folder)


def test_conf_lists_every_setting_at_its_default():
    defaults = {name: v for group, own in asdict(Settings()).items() if group != "run" for name, v in own.items()}
    assert conf.read_folders([]) == defaults


@pytest.mark.parametrize(
    "content",
    [
        "--num-gaussians=64\n--by-gender=true\n--systems=pnn constant\n",
        "\ufeff# title\r\n\r\n  --Num_Gaussians = 64  # few\r\n--by-gender\r\n--systems='pnn constant'",
        '--num-gaussians=8\n--num-gaussians\t64.0\nby_gender=T\n--systems "pnn, constant"\n',
    ],
)
def test_files_as_people_type_them(tmp_path, content):
    assert read(tmp_path, content) == {"num_gaussians": 64, "by_gender": True, "systems": ("pnn", "constant")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--num-gausians=4", "unknown option --num-gausians. Did you mean --num-gaussians"),
        ("--num-gaussians=0", "whole number from 1"),
        ("--num-gaussians=2.5", "whole number"),
        ("--ubm-frames=500,000", "whole number"),
        ("--preemphasis=0,97", "a point for decimals"),
        ("--preemphasis=nan", "from 0 to 1"),
        ("--kernel=cubic", "use one of auto, linear"),
        ("--seed", "give it a value"),
        ("--allow-pipes=true", "belongs on the command line"),
        ("--cmd=sh", "belongs on the command line"),
    ],
)
def test_errors_name_file_line_and_remedy(tmp_path, line, message):
    with pytest.raises(UserError, match=rf"x\.conf:3: .*{message}"):
        read(tmp_path, f"# comment\n\n{line}\n")


def test_layers_override_option_by_option(tmp_path):
    read(tmp_path / "a", "--seed=1\n--ivector-dim=5")
    read(tmp_path / "b", "--seed=2")
    values = conf.read_folders([tmp_path / "a", tmp_path / "b"])
    assert (values["seed"], values["ivector_dim"], values["num_gaussians"]) == (2, 5, 256)
    with pytest.raises(UserError, match="different values"):
        read(tmp_path / "b", "--seed=3", "y.conf")


def test_both_forms_on_a_command_line():
    arguments = ["in", "--seed", "3", "--stop_stage=2", "--ridge=auto", "--archives", "x=a b,c.scp y=d.ark", "out"]
    values, rest = conf.split_arguments(arguments, {"--stop-stage"})
    assert values == {"seed": 3, "ridge": None, "archives": ("x=a b,c.scp", "y=d.ark")}
    assert rest == ["in", "--stop-stage=2", "out"]


def test_every_value_reads_back_from_its_spelling():
    values = conf.read_folders([])
    assert conf.split_arguments([conf.spelled(name, value) for name, value in values.items()], set()) == (values, [])


WORDS = st.sampled_from(["=", " ", "\n", "#", "1", "-3", "1e999", "auto", "'", ",", *map(conf.flag, conf.options())])


@given(st.lists(WORDS | st.text(max_size=4), max_size=8).map("".join).map(str.encode) | st.binary(max_size=20))
def test_any_file_gives_settings_or_a_clear_error(tmp_path_factory, content):
    with suppress(UserError):
        assert isinstance(conf.with_values(Settings(), read(tmp_path_factory.mktemp("conf"), content)), Settings)
