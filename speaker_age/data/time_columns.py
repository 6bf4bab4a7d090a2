"""The columns of a table that give a stretch of the file, by their titles and their content."""

import re
from collections.abc import Callable, Mapping

from speaker_age.data.fields import BLANKS
from speaker_age.data.spreadsheet import Spreadsheet, plain
from speaker_age.data.units import CLOCK, SECONDS, is_time, words
from speaker_age.files.text import shown

TIMES = ("start", "end", "duration")

# A title is one of these words, with some of _BEFORE and _AFTER around it and then a unit: "segment start time (ms)".
_TIME_WORDS = {
    "start": "start|starting|begin|beginning|beg|onset|from|tmin|xmin|stime|anfang|beginn|début|debut|inicio",
    "end": "end|ending|stop|finish|until|to|tmax|xmax|etime|ende|fin",
    "duration": "duration|dur|length|len|dauer|durée",
    "offset": "offset",
}
_BEFORE = "(?:time|stamp|segment|seg|utterance|utt|turn|clip|speech|audio|t){0,3}"
_AFTER = "(?:time|stamp|segment|seg|utterance|utt|turn|clip|position|pos|point|zeit|at|of|in|t){0,3}"
_CLOCK_FORMAT = "(?:h?h?m?mss(?:ms|msec|s+|f+)?|hms|minsec)"
_UNIT = f"(?P<unit>{'|'.join(SECONDS)}|ssmsec|{_CLOCK_FORMAT})?"
_TIME_TITLE = re.compile(
    _BEFORE + "(?:" + "|".join(f"(?P<{name}>{own})" for name, own in _TIME_WORDS.items()) + ")" + _AFTER + _UNIT
)
# These are a start and an end only as a pair. With a t2 beside them, t0 and t1 are the rounds of a study.
_PAIRS = [("t0", "t1"), ("in", "out"), ("von", "bis")]
_PAIRED_TITLE = re.compile(f"(?:{_BEFORE}|tc|mark|cue)(?P<word>t[012]|in|out|von|bis)(?:time|point)?{_UNIT}")
_EVERYDAY_WORDS = {"from", "to", "length", "len", "stop", "fin"}  # may as well head a town or a consonant
NOT_OF_A_FILE = {"age", "date", "day", "year", "years", "month", "months", "rate"}  # as in "age of onset"
_UNREAD_UNITS = re.compile(r"sample|frame|tick|byte|percent|%|micro|nano|centi|µs|\b(us|ns|cs)\b|h:mm(?!:)")
_RANGE = re.compile(r"[\[(]?([\d:.,]{1,20}) ?(?:-+>?|\u2013|to|, ) ?([\d:.,]{1,20}) ?s?[\])]?")
_RANGE_WORDS = {"time", "times", "timestamp", "timestamps", "segment", "span", "interval", "stretch", "turn", "clip"}


def find_times(table: Spreadsheet, titles: Mapping[str, str]) -> None:
    """Add the start, end and duration to the table's columns. `titles` holds those that the user named."""
    found = _recognised_times(table)
    offsets = found.pop("offset")
    # An offset ends what an onset began. Otherwise it is the place in the file where a stretch starts.
    if found["start"] or "start" in titles:
        found["end"] += offsets
    else:
        found["start"] = offsets
    if not (found["start"] or found["end"] or {"start", "end"} <= titles.keys()):
        found |= _paired_times(table)
    for name in TIMES:
        if name not in titles:
            table.use(name, found[name])
    for name in TIMES:
        if name in table.columns and has_unread_unit(table.title(name)):
            raise table.refusal(table.title(name), "is in a unit that is not read. Convert it to seconds")
    _refuse_doubtful_times(table)
    _refuse_half_a_stretch(table, titles)


def _recognised_times(table: Spreadsheet) -> dict[str, list[int]]:
    """The unused columns whose title and content are those of a start, an end, a duration or an offset."""
    roles: dict[int, str] = {}
    tests: dict[int, Callable[[str], bool]] = {}
    for index, title in table.unused().items():
        if match := _TIME_TITLE.fullmatch(plain(title)):
            role = next(name for name in _TIME_WORDS if match[name])
            if match[role] not in _EVERYDAY_WORDS:
                roles[index], tests[index] = role, _is_filled
            elif match[role] in words(title) or "time" in match[0]:  # `tot` and `lens` are other words
                roles[index], tests[index] = role, is_time
    filled = sorted(table.first_matches(tests))
    return {name: [index for index in filled if roles[index] == name] for name in _TIME_WORDS}


def _paired_times(table: Spreadsheet) -> dict[str, list[int]]:
    """The start and the end under titles such as `in` and `out`, of which the user may have named one."""
    named = {table.columns[name] for name in ("start", "end") if name in table.columns}
    free = [*table.unused(), *named]
    word = {index: match["word"] for index in free if (match := _PAIRED_TITLE.fullmatch(plain(table.header[index])))}
    filled = sorted(table.first_matches(dict.fromkeys(word, lambda cell: cell[:1].isdigit())))
    for pair in _PAIRS:
        starts, ends = ([index for index in filled if word[index] == own] for own in pair)
        if starts and ends and named <= {*starts, *ends} and not ("t1" in pair and "t2" in word.values()):
            return {"start": starts, "end": ends}
    return {}


def has_stretch(table: Spreadsheet) -> bool:
    return "start" in table.columns and bool(table.columns.keys() & {"end", "duration"})


def has_unread_unit(title: str) -> bool:
    return bool(_UNREAD_UNITS.search(title.lower().replace("_", " ")))


def _is_filled(cell: str) -> bool:
    return cell.lower() not in BLANKS


def _refuse_doubtful_times(table: Spreadsheet) -> None:
    """Columns such as `interview start` or `time` may or may not give a stretch. Only the user knows."""
    if has_stretch(table):
        return
    tests = {index: _doubt_test(title) for index, title in table.unused().items()}
    for index, cell in table.first_matches(tests).items():
        title = table.header[index]
        remedy = "Name it with --start-column or --end-column" if is_time(cell) else "Split it into 'start' and 'end'"
        if has_unread_unit(title):
            remedy = "Give 'start' and 'end' in seconds"
        raise table.refusal(title, f"may give a stretch of the file ('{shown(cell)}'). {remedy}, {_or_ignore(title)}")


def _doubt_test(title: str) -> Callable[[str], bool]:
    """What a cell under this title must look like to raise the doubt."""
    own = set(words(title))
    bounds = set("|".join(_TIME_WORDS[name] for name in ("start", "end", "offset")).split("|")) - _EVERYDAY_WORDS
    if own & NOT_OF_A_FILE:
        return _is_clock_range
    if own & (bounds | {"stop"}) or re.match("(start|begin|end|stop)(sample|frame)", plain(title)):
        return lambda cell: is_time(cell) or _is_range(cell)
    return _is_range if own & _RANGE_WORDS else _is_clock_range


def _is_range(cell: str, is_bound: Callable[[str], object] = is_time) -> bool:
    match = _RANGE.fullmatch(cell)
    return match is not None and all(map(is_bound, match.groups()))


def _is_clock_range(cell: str) -> bool:
    return _is_range(cell, CLOCK.fullmatch)


def _refuse_half_a_stretch(table: Spreadsheet, titles: Mapping[str, str]) -> None:
    """A lone start or end is as often a time of day, so it is read only if the user names it."""
    present = [name for name in TIMES if name in table.columns]
    if present in (["start"], ["end"]) and present[0] not in titles:
        name, title = present[0], table.title(present[0])
        other, meaning = ("an end", "read on to the end") if name == "start" else ("a start", "read from the beginning")
        remedy = f"Add one, add --{name}-column '{shown(title)}' to {meaning}, {_or_ignore(title)}"
        raise table.refusal(title, f"has no column with {other} beside it. {remedy}")


def _or_ignore(title: str) -> str:
    return f"or add --ignore-column '{shown(title)}' if it is something else"


def seconds_per_unit(table: Spreadsheet, name: str) -> float | None:
    """The unit of a column of times, or None where its title promises colons."""
    title = table.title(name)
    match = _TIME_TITLE.fullmatch(plain(title)) or _PAIRED_TITLE.fullmatch(plain(title))
    if re.search("m(in)?:s", title.lower()) or (match and re.fullmatch(_CLOCK_FORMAT, match["unit"] or "")):
        return None
    if match:
        return SECONDS.get(match["unit"], 1.0)
    return next((SECONDS[word] for word in reversed(words(title)) if word in SECONDS), 1.0)
