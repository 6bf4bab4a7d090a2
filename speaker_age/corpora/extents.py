"""How long recordings are and how many channels they have, to check a table's times against."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from tqdm import tqdm

from speaker_age.audio.decoders import decode
from speaker_age.audio.sources import Source, open_source
from speaker_age.data.stretches import Extent
from speaker_age.errors import UnusableAudio
from speaker_age.settings import AudioSettings


def measure(paths: Iterable[str]) -> dict[str, Extent]:
    """The extent of each file that can be decoded. The step that needs its audio reports any other."""
    extents = {}
    for path in tqdm(dict.fromkeys(paths), desc="measuring", unit="file", delay=2, disable=None, leave=False):
        with suppress(UnusableAudio), open_source(path, allow_pipes=False) as source:
            extents[path] = _extent(source)
    return extents


def _extent(source: Source) -> Extent:
    """Only a file whose header states no length is decoded to its end."""
    blocks = decode(source, AudioSettings())
    first = next(blocks, None)
    if first is None:
        raise UnusableAudio(f"{source.name} is empty")
    seconds = first.total_seconds or sum(len(block.samples) / block.rate for block in chain([first], blocks))
    return Extent(round(seconds, 3), first.samples.shape[1])
