"""Users' text files, and the list of what is wrong in them."""

import re
import zlib
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path

from speaker_age.errors import UserError

# Above the largest list that people bring: the table of validated English clips in Common Voice.
MAX_TEXT_BYTES = 2 * 1024**3
PROBLEMS_SHOWN = 20


def read_text(path: Path) -> str:
    """A UTF-8 file, without its byte-order mark and with every kind of line end as a newline."""
    not_text = f'{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UserError(
                f"{path} is over {MAX_TEXT_BYTES >> 30} GiB, the limit for a text file. Is it the right one?"
            )
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(not_text) from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if "\0" in text:
        raise UserError(not_text)
    return text


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with the numbers that an editor shows."""
    lines = map(str.strip, read_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(lines, start=1) if line]


def shown(text: str, width: int = 200) -> str:
    """A user's text as a message quotes it: short, and with invisible characters spelled out."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:width])
    return visible if len(text) <= width else f"{visible}..."


def file_name(text: str) -> str:
    """A user's text as the name of a file. Where it has to be changed, a checksum keeps it apart from others."""
    plain = re.sub(r"[^\w.+-]+", "_", text)[:60]
    return plain if plain == text else f"{plain}_{zlib.crc32(text.encode(errors='replace')):08x}"


class Problems:
    """Gathers what is wrong with an input, so that one run reports all of it."""

    def __init__(self) -> None:
        self._by_kind: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_kind.values()))

    def add(self, kind: str, message: str) -> None:
        self._by_kind.setdefault(kind, []).append(message)

    def listing(self) -> str:
        """An indented list. The kinds take turns, so that a thousand missing files cannot hide one bad age."""
        in_turns: Iterable[str | None] = chain.from_iterable(zip_longest(*self._by_kind.values()))
        chosen = set(islice(filter(None, in_turns), PROBLEMS_SHOWN))
        lines = list(dict.fromkeys(line for line in chain(*self._by_kind.values()) if line in chosen))
        if len(self) > len(lines):
            lines.append(f"... and {len(self) - len(lines)} more")
        return "\n".join(f"  {line}" for line in lines)

    def raise_any(self, subject: Path, remedy: str) -> None:
        if self:
            raise UserError(f"{subject} has {counted(len(self), 'problem')}:\n{self.listing()}\n{remedy}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
