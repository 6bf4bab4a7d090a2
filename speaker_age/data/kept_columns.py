"""The other columns of a table, such as dialect or site, which become utt2* files unless they identify a person."""

import re
from collections.abc import Collection
from unicodedata import normalize

from speaker_age.data.extras import is_label
from speaker_age.data.spreadsheet import Spreadsheet, matches, plain
from speaker_age.errors import UserError
from speaker_age.files.text import shown

LONGEST_NAME = 60
_PERSON = "first|last|full|given|family|middle|maiden|real|sur|fore|nick|vor|nach|speaker|participant|subject|child"
_PERSON += "|patient|parent|mother|father|guardian|contact|home|of|s"
_PERSONAL = re.compile(
    rf"({_PERSON})*(names?|initials|(tele)?phone|tel|mobile|address|street|post(al)?code|zip(code)?|ssn|mrn)"
    rf"({_PERSON}|number|no)*|.*email.*|(dob|yob|born).{{0,4}}|.*(dob|geburts(datum|jahr|tag))"
    r"|(?!.*(place|country|city|town|region|state|weight|order|sex)).*birth.*"
)


def keep_columns(table: Spreadsheet, insisted: Collection[str]) -> None:
    """Name a file for each column that is not read. A personal one gets none, unless the user `insisted`."""
    chosen = {
        index for index, title in table.unused().items() if plain(title) and not _PERSONAL.fullmatch(plain(title))
    }
    for title in insisted:
        if not (found := matches(table.header, [title])):
            raise UserError(f"{table.header_place}: there is no column '{shown(title)}' to keep. Correct the title.")
        chosen.update(found)
    for index in sorted(chosen):
        name = "utt2" + "_".join(re.findall(r"[^\W_]+", normalize("NFC", table.header[index]).lower()))[:LONGEST_NAME]
        while name in table.kept or not (is_label(name) or name == "utt2corpus"):
            name += "_column"
        table.kept[name] = index
