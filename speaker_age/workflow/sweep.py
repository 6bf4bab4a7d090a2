"""What --sweep asks for: a setting, and the values that it is to take."""

import re
from dataclasses import dataclass
from typing import Any

from speaker_age.errors import UserError
from speaker_age.files import conf

# These groups decide what is run or reported, and change no system's predictions.
NOT_COMPARED = ("systems", "speakers", "held_out", "scoring", "study", "grid", "classification", "run")
USAGE = 'Name a setting and two or more values, as in --sweep "feature-type mfcc lfcc".'


@dataclass(frozen=True)
class Sweep:
    name: str
    values: list[Any]


def parse_sweep(text: str) -> Sweep | None:
    """Spaces or commas part the values. Semicolons do so for values that are lists themselves."""
    if not text:
        return None
    written, *rest = re.split(r"[\s=]+", text.lstrip("- "), maxsplit=1)
    name, listed = conf.known_name(written, "--sweep"), "".join(rest)
    if conf.options()[name].group in NOT_COMPARED:
        raise UserError(f"--sweep: {conf.flag(name)} changes no system's predictions. {USAGE}")
    words = filter(str.strip, listed.split(";") if ";" in listed else re.split(r"[\s,]+", listed))
    values = list(dict.fromkeys(conf.parse_value(name, word, "--sweep") for word in words))
    if len(values) < 2:
        raise UserError(f"--sweep has too few values. {USAGE}")
    return Sweep(name, values)
