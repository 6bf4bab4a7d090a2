"""The index of an archive that several shards write: each fills its own ark file, and their indexes add."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from speaker_age.data import archive
from speaker_age.data.keyed import write_keyed
from speaker_age.hints import Array

SKIPPED = "skipped"  # the table of <utterance> <why it could not be used>
NOTES = "utt2note"  # the table of <utterance> <what was assumed about its audio>


@dataclass
class Index:
    places: archive.Places = field(default_factory=dict)
    tables: dict[str, dict[str, str]] = field(default_factory=dict)  # file name -> key -> value

    def note(self, table: str, key: str, value: object) -> None:
        self.tables.setdefault(table, {})[key] = " ".join(str(value).split())

    def __add__(self, other: Index) -> Index:
        self.places |= other.places
        for name, values in other.tables.items():
            self.tables.setdefault(name, {}).update(values)
        return self

    def write(self, name: str, partial: Path, final: Path) -> None:
        """Write NAME.scp and the tables into `partial`, a folder that is going to be renamed to `final`."""
        archive.write_scp(partial / f"{name}.scp", self.places, final)
        self.write_tables(partial)

    def write_tables(self, partial: Path) -> None:
        self.tables.setdefault(SKIPPED, {})
        for table, values in self.tables.items():
            write_keyed(partial / table, values)


class ShardWriter:
    """One shard's ark file, open for the length of a `with` block."""

    def __init__(self, name: str, folder: Path, shard: int = 0) -> None:
        self.index, self._path = Index(), folder / f"{name}.{shard + 1}.ark"

    def __enter__(self) -> Self:
        self._ark = self._path.open("wb", buffering=1 << 20)
        return self

    def __exit__(self, *_: object) -> None:
        self._ark.close()

    def add(self, key: str, entry: Array) -> None:
        self.index.places[key] = (self._path.name, archive.append(self._ark, key, entry))


def write_shard(entries: Iterable[tuple[str, Array]], name: str, folder: Path, shard: int = 0) -> Index:
    with ShardWriter(name, folder, shard) as writer:
        for key, entry in entries:
            writer.add(key, entry)
    return writer.index
