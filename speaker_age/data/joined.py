"""A table of recordings or turns and a table of speakers, made into one."""

from speaker_age.data.columns import ADVICE, SPEAKER_STAND_INS, TITLES
from speaker_age.data.sheets import Sheet
from speaker_age.data.speakers import lookalikes
from speaker_age.data.spreadsheet import Spreadsheet, matches
from speaker_age.files.text import Problems, shown


def joined(recordings: Sheet, speakers: Sheet, titles: dict[str, str]) -> Sheet:
    """Each row of `recordings` stays on its line, and gets the cells of its speaker behind its own."""
    named = [titles["speaker"]] if "speaker" in titles else []
    names = {"path": [titles["path"]] if "path" in titles else TITLES["path"], "speaker": named + TITLES["speaker"]}
    left = Spreadsheet(recordings, names, ["path", "speaker"], ADVICE)
    known = {"speaker": [left.title("speaker"), *names["speaker"], *SPEAKER_STAND_INS]}
    right = Spreadsheet(speakers, known, ["speaker"], ADVICE, last_resort=SPEAKER_STAND_INS)
    added = [index for index, title in right.unused().items() if not matches(left.header, [title])]

    problems, people = Problems(), dict[str, list[str]]()
    for number, cells in right.whole_rows(problems):
        name, own = cells[right.columns["speaker"]], [cells[index] for index in added]
        if name and people.setdefault(name, own) != own:
            problems.add("twice", f"{speakers}:{number}: speaker {shown(name)} has an earlier row too. Keep one.")
    rows = dict(left.whole_rows(problems))
    spoken = {cells[left.columns["speaker"]]: number for number, cells in rows.items()}
    for name, other in lookalikes(spoken.keys() - people.keys(), people).items():
        problems.add("spelling", f"{recordings}:{spoken[name]}: '{shown(name)}' is '{shown(other)}' in {speakers}.")
    problems.raise_any(recordings.path, "Correct these rows.")

    rows = {number: cells + people.get(cells[left.columns["speaker"]], []) for number, cells in rows.items()}
    rows[len(left.above_header) + 1] = left.header + [right.header[index] for index in added]
    lines = ["\t".join(" ".join(cell.split()) for cell in rows.get(n + 1, [])) for n in range(len(recordings.lines))]
    return recordings._replace(lines=lines, separator=left.separator)
