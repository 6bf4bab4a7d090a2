"""The files under a folder, for a table that gives only a bare name or only a speaker."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from speaker_age.audio.reading import AUDIO_SUFFIXES
from speaker_age.errors import UserError
from speaker_age.files.text import shown

Tokens = tuple[str, ...]


class AudioFolder:
    """It is searched once, and only when a table needs it. `pattern` narrows the audio, as in `*_mic1.flac`."""

    def __init__(self, root: Path, pattern: str | None = None) -> None:
        self.root, self.pattern = root.resolve(), pattern
        self._by_ending: dict[int, dict[str, list[Path]]] = {}  # by the number of its parts

    @cached_property
    def files(self) -> list[Path]:
        """All but hidden ones, at any depth and through links."""
        found, seen = list[Path](), set[str]()
        for folder, inner, names in os.walk(self.root, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                inner.clear()
                continue
            seen.add(real)
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            found += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        return found

    @cached_property
    def audio(self) -> list[Path]:
        audio = (path for path in self.files if path.suffix.lower() in AUDIO_SUFFIXES)
        return [path for path in audio if not self.pattern or path.match(self.pattern)]

    def named(self, name: str) -> list[Path]:
        """The files whose path ends in `name`, with or without their suffix."""
        *folders, last = _folded(name).removeprefix("./").split("/")
        parts = [*filter(None, folders), last]
        if len(parts) not in self._by_ending:
            self._by_ending[len(parts)] = self._index(len(parts) - 1)
        return self._by_ending[len(parts)].get("/".join(parts), [])

    def _index(self, depth: int) -> dict[str, list[Path]]:
        """By the name and `depth` folders before it. Every speaker may have a session1/001."""
        index: dict[str, list[Path]] = {}
        for path in self.audio:
            folders = path.parts[-1 - depth : -1]
            for name in path.stem, path.name:
                index.setdefault(_folded("/".join([*folders, name])), []).append(path)
        return index

    def owners(self, speakers: Collection[str], by: str | None) -> dict[Path, str]:
        """Whose each file is, by a folder of that name or by the start of its own name. `by` chooses one of the two."""
        known = _Speakers(speakers)
        relative = {path: path.parts[len(self.root.parts) : -1] for path in self.audio}
        in_folder, exact_folder = known.match({path: map(_tokens, own) for path, own in relative.items()})
        prefixed, exact_prefix = known.match({path: _prefixes(path.stem) for path in self.audio})
        if by:
            return in_folder if by == "folder" else prefixed
        if in_folder and exact_folder and not exact_prefix:
            return in_folder
        torn = [path for path, speaker in in_folder.items() if prefixed.get(path, speaker) != speaker]
        if not torn:
            return prefixed if exact_prefix and not exact_folder else prefixed | in_folder
        # In 7/1.wav, the 1 numbers a take.
        if exact_folder and all(path.stem.isdecimal() for path in torn):
            return in_folder
        raise UserError(
            f"{torn[0]} is of speaker {shown(in_folder[torn[0]])} by its folder, and of {shown(prefixed[torn[0]])} by "
            "its name. Add --speakers-by folder or --speakers-by prefix."
        )


class _Speakers:
    def __init__(self, names: Collection[str]) -> None:
        self._names: dict[Tokens, str] = {}
        for name in names:
            if (other := self._names.setdefault(_tokens(name), name)) != name:
                raise UserError(
                    f"the files of '{shown(other)}' and '{shown(name)}' cannot be told apart. "
                    "Spell one speaker one way, or add a path column."
                )

    def match(self, candidates: dict[Path, Iterable[Tokens]]) -> tuple[dict[Path, str], bool]:
        """The speaker of each file's first candidate that is one, and whether the names were spelt in full.

        If none is, a number may have lost the word before it: VCTK has listed p225 as 225.
        """
        exact, loose, words = dict[Path, str](), dict[Path, str](), dict[str, set[str]]()
        for path, own in candidates.items():
            for tokens in own:
                if tokens and tokens in self._names:
                    exact.setdefault(path, self._names[tokens])
                elif len(tokens) == 2 and tokens[0].isalpha() and tokens[1].isdecimal() and tokens[1:] in self._names:
                    words.setdefault(loose.setdefault(path, self._names[tokens[1:]]), set()).add(tokens[0])
        return exact or {path: name for path, name in loose.items() if len(words[name]) == 1}, bool(exact)


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold().replace(" ", "_").replace("\\", "/")


def _tokens(name: str) -> Tokens:
    """Words and numbers, so that S1 does not begin S10. A spreadsheet drops leading zeros, so they do not count."""
    return tuple(token.lstrip("0") or "0" for token in re.findall(r"\d+|[^\W\d_]+", _folded(name)))


def _prefixes(stem: str) -> list[Tokens]:
    """The longest first: Anne-Marie before Anne."""
    tokens = _tokens(stem)
    return [tokens[:length] for length in range(len(tokens), 0, -1)]
