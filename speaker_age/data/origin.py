"""origin.json: what shaped the numbers in a folder. It travels with them, as Kaldi's delta_opts does with a UBM.

Each step adds its own settings to those of its inputs. A later step takes its settings from there, and refuses to
join numbers that were made in different ways. Data that was made elsewhere has no origin, and is taken on trust.
"""

import json
from pathlib import Path
from typing import Any

from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.settings import Settings

Origin = dict[str, Any]  # options with their values; and KIND, and a digest for each model that was applied

ORIGIN_FILE = "origin.json"
KIND = "kind"
# These say how much of the speech is used, and may differ between a training set and a test set.
MAY_DIFFER = ("min_speech", "max_frames", "frame_position", "sounds")
# These decide where the windows lie. That matters to a back end, but not to a UBM or a T-matrix.
WINDOW_OPTIONS = ("background_gap", "window_seconds", "sounds")


def read_origin(folder: Path) -> Origin:
    path = folder / ORIGIN_FILE
    return json.loads(path.read_bytes()) if path.is_file() else {}


def write_origin(origin: Origin, folder: Path) -> None:
    (folder / ORIGIN_FILE).write_text(json.dumps(origin, indent=1) + "\n", encoding="utf-8")


def options_in(origin: Origin) -> conf.Values:
    return {name: value for name, value in origin.items() if name in conf.options()}


def following(settings: Settings, origin: Origin) -> Settings:
    return conf.with_values(settings, options_in(origin))


def require_alike(one: Origin, one_place: object, other: Origin, other_place: object) -> None:
    for name in one:
        if name in other and name not in MAY_DIFFER and one[name] != other[name]:
            difference = f"differ in their {name.removesuffix('_digest')}"
            if name in conf.options():
                difference = f"have {conf.spelled(name, one[name])} and {conf.spelled(name, other[name])}"
            raise UserError(f"{one_place} and {other_place} do not go together: they {difference}. Make both alike.")
