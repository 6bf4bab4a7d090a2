"""The command line of a step: its own arguments, and any setting as `--name value`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from speaker_age.files import conf
from speaker_age.program import Parser
from speaker_age.settings import Settings
from speaker_age.threads import limit_threads

SETTINGS_FILE = "settings.json"
RUN_HELP = """
how the work is done:
  --nj N                threads, or jobs with --cmd (default: the cores that there are)
  --cmd CMD             a job runner, such as utils/slurm.py or Kaldi's queue.pl
  --device cpu|cuda     where the UBM, the T-matrix and an encoder are computed
  --memory GB           the memory to count on (default: what the machine or the job has)
  --allow-pipes true    let wav.scp run commands"""


def parse_with_settings(parser: Parser, groups: tuple[str, ...] | None = None) -> tuple[Namespace, conf.Values]:
    """The program's own arguments, and the settings on its command line. --help lists those of `groups`."""
    if {"-h", "--help"} & set(sys.argv):
        parser.epilog = f"{RUN_HELP}\n{conf.describe_options(groups)}"
    values, rest = conf.split_arguments(sys.argv[1:], set(parser._option_string_actions))
    return parser.parse_intermixed_args(rest), values


def parse_step(parser: Parser, *groups: str) -> tuple[Namespace, Settings]:
    """Settings come from conf/ and --conf, or from an experiment's --settings, and then from the command line."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--conf", type=Path, action="append", default=[], metavar="DIR", help="more .conf files")
    source.add_argument("--settings", type=Path, metavar="FILE", help="an experiment's settings.json, instead of conf/")
    args, values = parse_with_settings(parser, groups)
    stored = args.settings
    if not stored and getattr(args, "exp", None) and (args.exp / SETTINGS_FILE).is_file():
        stored = args.exp / SETTINGS_FILE  # a step that takes an experiment uses that experiment's settings
    if stored:
        extra = {name: value for folder in args.conf for name, value in conf.read_folder(folder).items()}
        settings = conf.with_values(read_settings(stored), extra | values)
    else:
        settings = conf.with_values(Settings(), conf.read_folders(args.conf) | values)
    if settings.run.nj:
        limit_threads(settings.run.nj)
    return args, settings


def read_settings(path: Path) -> Settings:
    groups = json.loads(path.read_bytes())
    return conf.with_values(Settings(), {name: value for group in groups.values() for name, value in group.items()})
