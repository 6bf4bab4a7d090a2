"""An archive written by several shards: each fills its own ark file, and their indexes add."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from speaker_age.data import archive
from speaker_age.data.keyed import write_keyed
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.files.text import numbered_lines
from speaker_age.hints import Array
from speaker_age.pipeline.outputs import log

SKIPPED = "skipped"  # the table of <utterance> <reason>
ALWAYS_TOLERATED = 2  # in a small set, one odd file is already a large share


@dataclass
class Index:
    places: archive.Places = field(default_factory=dict)
    tables: dict[str, dict[str, str]] = field(default_factory=dict)  # file name -> utterance -> value

    def note(self, table: str, key: str, value: object) -> None:
        self.tables.setdefault(table, {})[key] = str(value)

    def __add__(self, other: "Index") -> "Index":
        self.places |= other.places
        for name, values in other.tables.items():
            self.tables.setdefault(name, {}).update(values)
        return self

    def write(self, name: str, partial: Path, final: Path) -> None:
        archive.write_scp(partial / f"{name}.scp", self.places, final)
        self.write_tables(partial)

    def write_tables(self, partial: Path) -> None:
        self.tables.setdefault(SKIPPED, {})
        for table, values in self.tables.items():
            write_keyed(partial / table, values)


def write_shard(
    entries: Iterable[tuple[str, Array | UnusableAudio]], name: str, folder: Path, shard: int, index: Index
) -> Index:
    """Write one shard's ark file, noting in `index` where each entry went or why there is none."""
    ark_name = f"{name}.{shard + 1}.ark"
    with (folder / ark_name).open("wb", buffering=1 << 20) as ark:
        for key, entry in entries:
            if isinstance(entry, UnusableAudio):
                index.note(SKIPPED, key, " ".join(str(entry).split()))
            else:
                index.places[key] = (ark_name, archive.append(ark, key, entry))
    return index


def read_table(path: Path) -> dict[str, str]:
    """One of the recipe's own <utterance> <value> files; nothing where there is none."""
    lines = numbered_lines(path) if path.exists() else []
    return {key: value for key, _, value in (line.partition(" ") for _, line in lines)}


def tally(skipped: dict[str, str], total: int, max_skipped: float, subject: object) -> str:
    """The counts that a step ends with. It fails if too many utterances could not be used."""
    for key, reason in sorted(skipped.items()):
        log.info("skipped %s: %s", key, reason)
    shown = [f"  {key}: {reason}" for key, reason in sorted(skipped.items())[:10]]
    listing = "\n".join(shown + [f"  ... and {len(skipped) - 10} more"] * (len(skipped) > 10))
    if len(skipped) == total or len(skipped) > max(max_skipped * total, ALWAYS_TOLERATED if max_skipped else 0):
        raise UserError(
            f"{len(skipped)} of the {total} utterances of {subject} cannot be used:\n{listing}\n"
            f"Mend or remove them, or raise --max-skipped (now {max_skipped:g})."
        )
    if skipped and max_skipped < 1:
        log.warning("%s: skipping\n%s", subject, listing)
    return f"{total - len(skipped)} utterances done, {len(skipped)} skipped"
