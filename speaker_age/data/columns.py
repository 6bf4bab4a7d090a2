"""Which column of a table of recordings says what. One that could change a label or the audio is never passed over."""

import re
from collections.abc import Callable, Collection, Mapping

from speaker_age.data.fields import is_number
from speaker_age.data.sheets import Sheet
from speaker_age.data.spreadsheet import HINT, NoHeader, Spreadsheet, matches, plain
from speaker_age.data.time_columns import find_times
from speaker_age.data.units import YEARS, words, years_per_unit
from speaker_age.errors import UserError
from speaker_age.files.text import shown

TITLES = {
    "path": ["path", "file", "file name", "file path", "audio", "audio file", "audio path", "wav", "wav path",
             "recording"],
    "speaker": ["speaker", "speaker id", "speaker name", "spk", "spk id", "subject", "subject id", "participant",
                "participant id", "client id"],
    "age": ["age", "age (years)", "age in years", "speaker age", "age at recording", "age (yrs)"],
    "gender": ["gender", "sex", "speaker gender"],
}  # fmt: skip
ADVICE = "Correct the header, or name the column with an option such as --path-column or --age-column (see --help)."
# Columns that are looked for only where they are needed. Each list has the preferred title first.
DETAILS = {
    "birth": ["date of birth", "birth date", "dob", "birthday", "born", "geburtsdatum", "year of birth", "birth year",
              "yob", "year born", "geburtsjahr"],
    "date": ["date of recording", "recording date", "record date", "rec date", "date recorded", "recorded",
             "recorded on", "recorded at", "dor", "aufnahmedatum", "interview date", "date of interview",
             "session date", "date of session", "visit date", "date of visit", "test date", "date of test", "date",
             "datum", "year of recording", "recording year", "year recorded", "interview year", "year"],
    "folder": ["folder", "directory", "dir", "prefix", "file prefix", "file name prefix"],
    "tier": ["tier", "tier name", "turn label", "rttm label", "speaker label"],
}  # fmt: skip
# Beside a path these may well name the recording, so they name the speaker only in a table that has none.
SPEAKER_STAND_INS = ["id", "code", "child id", "child", "patient id", "patient", "talker", "informant", "name"]
COSWARA_TITLES = {"speaker": "id", "age": "a", "gender": "g"}

_AGE_GROUPS = ["age range", "age group", "age band", "age bracket"]
_CHILD_AGES = ["age (y;m)", "age (y;m.d)", "age (yy;mm)", "age (yy;mm.dd)", "age (years;months)", "child age"]
# These count as the age only where no column gives it in years: beside one, they may be the months left over.
_AGES_IN_SMALL_UNITS = [
    f"age {joint} {unit}" for unit in YEARS if YEARS[unit] < 1 and len(unit) > 1 for joint in ("", "in")
]
_MONTHS = [title for title in _AGES_IN_SMALL_UNITS if years_per_unit(title) == YEARS["months"]]
_BARE_MONTHS = ["months", "mo", "mos", "mths", "monate"]  # a `month` is as often that of a date
_AGES_WHEN_RECORDED = ["age at recording", "recording age", "age at session", "age at interview", "age at test"]
_AGE_UNITS = ["age unit", "age units", "unit of age"]
_CHANNELS = ["channel", "chan", "ch", "channel id", "channel no", "channel number", "channel index", "audio channel",
             "speaker channel"]  # fmt: skip


def find_columns(
    sheet: Sheet, titles: Mapping[str, str], ignored: Collection[str], is_audio_name: Callable[[str], bool]
) -> Spreadsheet:
    """`titles` holds the columns that the user named, and `ignored` the titles of those that say nothing of use.

    Classes are read only on request, and make ages optional.
    """
    given = {name: [title] for name, title in titles.items()}
    further_ages = [*_AGES_IN_SMALL_UNITS, *_CHILD_AGES, *_AGE_GROUPS]
    # The stand-ins only help to find the header. Which of them is read is settled below.
    hints = {HINT + title: [title] for title in (*SPEAKER_STAND_INS, *DETAILS["birth"])}
    names = TITLES | {"age": TITLES["age"] + further_ages} | given | hints
    key = "|".join(["path", "speaker", *(HINT + title for title in SPEAKER_STAND_INS)])
    age = "|".join(["age", "birth", *(HINT + title for title in DETAILS["birth"])])
    required = [key, *titles] if "class" in titles else [key, age, *titles]
    table = Spreadsheet(sheet, names, required, ADVICE, is_key=is_audio_name, last_resort=further_ages)
    for title in ignored:
        table.ignore(title)
    if lost := [name for name in required if not table.columns.keys() & set(name.split("|"))]:
        raise UserError(f"{table.header_place}: the {lost[0].partition('|')[0]} column cannot be ignored. {ADVICE}")
    table.columns = {name: index for name, index in table.columns.items() if name not in hints}
    _find_details(table)
    _refuse_numbered_groups(table, titles)
    _find_age_unit(table, titles)
    if "channel" not in titles:
        table.use("channel", _unused_matches(table, _CHANNELS))
    find_times(table, titles)
    return table


def _find_details(table: Spreadsheet) -> None:
    def find(name: str, titles: list[str]) -> None:
        if name not in table.columns:
            table.use(name, next(filter(None, (_unused_matches(table, [title]) for title in titles)), []))

    find("birth", DETAILS["birth"])
    find("tier", DETAILS["tier"])
    if "birth" in table.columns:
        find("date", DETAILS["date"])
    if "path" in table.columns:
        find("missing", ["file missing"])
    else:
        find("speaker", SPEAKER_STAND_INS)
        find("folder", DETAILS["folder"])


def _refuse_numbered_groups(table: Spreadsheet, titles: Mapping[str, str]) -> None:
    """Under `age group`, a 2 is more likely the second group than a toddler."""
    is_grouped = "age" in table.columns and "age" not in titles and plain(table.title("age")) in map(plain, _AGE_GROUPS)
    if is_grouped and (numbers := table.first_matches({table.columns["age"]: is_number})):
        fault = f"'{table.title('age')}' holds {min(numbers.values())}, which is no range such as 30-39"
        raise NoHeader(f"{table.header_place}: no column 'age', and {fault}. {ADVICE}")


def _unused_matches(table: Spreadsheet, titles: list[str]) -> list[int]:
    return [index for index in matches(table.header, titles) if index in table.unused()]


def _find_age_unit(table: Spreadsheet, titles: Mapping[str, str]) -> None:
    if "age" not in table.columns:
        return
    title = table.title("age")
    try:
        unit = years_per_unit(title)
    except ValueError as error:
        raise table.refusal(title, str(error)) from None
    if "age" not in titles:
        table.use("age", [table.columns["age"], *_unused_matches(table, _AGES_WHEN_RECORDED)])
    if unit in (None, 1):
        _find_months(table)
    bare = dict.fromkeys(_unused_matches(table, ["unit", "units"]), lambda cell: cell.lower() in YEARS)
    table.use("age unit", _unused_matches(table, _AGE_UNITS) or list(table.first_matches(bare)))
    said_above = re.search(r"\bages?\b.{0,20}\b(months|weeks|days)\b", " ".join(table.above_header).lower())
    if said_above and unit is None and "age unit" not in table.columns:
        remedy = f"Change its title to 'age ({said_above[1]})' or 'age (years)'"
        raise table.refusal(title, f"may be in {said_above[1]}, by the text above it. {remedy}")


def _find_months(table: Spreadsheet) -> None:
    """The months that go with an age in years. A title that does not say `age` must stand right after the years."""
    table.use("months", _unused_matches(table, _MONTHS))
    if "months" in table.columns:
        return
    after, bare = table.columns["age"] + 1, _unused_matches(table, _BARE_MONTHS)
    is_part = any(len(word) > 1 and YEARS.get(word, 1) < 1 for word in words(table.unused().get(after, "")))
    for index in sorted(table.first_matches(dict.fromkeys([*bare, after] if is_part else bare, is_number))):
        if index == after and index in bare:
            table.use("months", [index])
            return
        title = table.header[index]
        remedy = f"Give the months under 'age (months)', or add --ignore-column '{shown(title)}'"
        raise table.refusal(title, f"may be part of the age. {remedy}")
