"""Kaldi's ark and scp archives. This is the only module that imports kaldiio.

kaldiio's own loaders unpickle some entries and run some scp lines in a shell. Only its matrix coders are
called here, on plain files, and only once the header has shown a numeric matrix or vector that fits the file.
"""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from io import BufferedReader
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
from kaldiio.matio import read_matrix_or_vector, write_array

from speaker_age.data.keyed import locate
from speaker_age.errors import UserError
from speaker_age.files.text import numbered_lines, shown
from speaker_age.hints import Array

# For each type of entry: the layout of its dimensions, and the bytes that one value takes.
HEADERS = {
    b"FV ": ("<xi", 4), b"DV ": ("<xi", 8), b"FM ": ("<xixi", 4), b"DM ": ("<xixi", 8),
    b"CM ": ("<8xii", 1), b"CM2 ": ("<8xii", 2), b"CM3 ": ("<8xii", 1),
}  # fmt: skip
MAX_KEY_BYTES = 4096

Places = dict[str, tuple[str, int]]  # key -> (ark file, byte offset)


def append(ark: BinaryIO, key: str, array: Array) -> int:
    """Add a float32 matrix or vector to an open ark file, and return its offset."""
    ark.write(key.encode() + b" ")
    offset = ark.tell()
    write_array(ark, np.asarray(array, np.float32))
    return offset


def write_scp(path: Path, places: Places, folder: Path) -> None:
    """Index ark files that will lie in `folder`, by absolute path as Kaldi does."""
    base = folder.resolve()
    lines = (f"{key} {base}/{ark}:{offset}\n" for key, (ark, offset) in sorted(places.items()))
    path.write_text("".join(lines), encoding="utf-8")


class Archive:
    """Matrices or vectors by key, read as they are asked for."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.keys = sorted(places)

    @classmethod
    def of_output(cls, scp: Path) -> Archive:
        """An archive of the recipe's. Its ark files lie beside the index, also once the folder has been moved."""
        folder = scp.parent.resolve()
        return cls({key: (f"{folder}/{ark.rpartition('/')[2]}", at) for key, (ark, at) in _read_scp(scp).items()})

    @classmethod
    def of_user(cls, path: Path) -> Archive:
        """Any .scp index or ark file, binary or text."""
        if not path.is_file():
            raise UserError(f"the archive {path} does not exist. Check the path.")
        if path.suffix.lower() != ".scp":
            return cls(_scan_ark(path))
        places = _read_scp(path)
        located = locate({ark for ark, _ in places.values()}, [Path.cwd(), path.resolve().parent], path)
        return cls({key: (located.get(ark, ark), offset) for key, (ark, offset) in places.items()})

    def read(self, keys: Iterable[str]) -> Iterator[Array]:
        for ark, own in groupby(keys, key=lambda key: self.places[key][0]):
            with _open_ark(ark) as stream:
                size = os.fstat(stream.fileno()).st_size
                for key in own:
                    stream.seek(min(self.places[key][1], size))
                    yield _read_entry(stream, size, key)

    def stack(self, keys: list[str]) -> Array:
        """At least one entry, all of one shape. -> (len(keys), ...) in float32."""
        [first] = self.read(keys[:1])
        stacked = np.empty((len(keys), *first.shape), np.float32)
        header = _float_header(first.shape)
        in_file_order = sorted(zip(keys, stacked, strict=True), key=lambda pair: self.places[pair[0]])
        for ark, own in groupby(in_file_order, key=lambda pair: self.places[pair[0]][0]):
            with _open_ark(ark) as stream:
                for key, row in own:
                    # The T-matrix reads its statistics in every iteration, so the usual entry goes straight into place.
                    stream.seek(self.places[key][1])
                    if stream.read(len(header)) != header or stream.readinto(row.data) != row.nbytes:
                        [array] = self.read([key])
                        if array.shape != first.shape:
                            raise UserError(f"{ark}: {shown(key)} has the shape {array.shape}, unlike {first.shape}.")
                        row[:] = array
        return stacked


def _open_ark(ark: str) -> BufferedReader:
    if not os.path.isfile(ark):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise UserError(f"the ark file {shown(ark)} is missing or no plain file. Restore it or its index.")
    return Path(ark).open("rb")


def _float_header(shape: tuple[int, ...]) -> bytes:
    return (b"\0BFV " if len(shape) == 1 else b"\0BFM ") + b"".join(struct.pack("<bi", 4, size) for size in shape)


def _read_scp(path: Path) -> Places:
    places: Places = {}
    for number, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        entry = rest[0] if rest else "-"
        if entry == "-" or entry[0] == "|" or entry[-1] in "|]":
            raise UserError(f"{path}:{number}: expected <key> <ark file>:<offset>. Commands and ranges are not read.")
        if key in places:
            raise UserError(f"{path}:{number}: {shown(key)} is listed twice. Keep one line.")
        ark, _, offset = entry.rpartition(":")
        places[key] = (ark, int(offset)) if ark and re.fullmatch("[0-9]{1,18}", offset) else (entry, 0)
    return places


def _scan_ark(path: Path) -> Places:
    places: Places = {}
    size = path.stat().st_size
    with path.open("rb") as stream:
        while (head := stream.read(MAX_KEY_BYTES)).strip():
            match = re.match(rb"\s*(\S+) ", head)
            key = match[1].decode(errors="replace") if match else ""
            if not match or key in places:
                raise UserError(f"{path} is not a Kaldi archive with one entry for each key. Name an .scp or ark file.")
            places[key] = (str(path), stream.seek(match.end() - len(head), os.SEEK_CUR))
            _read_entry(stream, size, key)
    return places


def _read_entry(stream: BinaryIO, file_size: int, key: str) -> Array:
    start = stream.tell()
    head = stream.read(32)
    stream.seek(start)
    try:
        if not head.startswith(b"\0B"):
            return _read_text_entry(stream)
        token = head[2 : head.index(b" ") + 1]
        layout, width = HEADERS[token]
        shape = struct.unpack_from(layout, head, 2 + len(token))
        count = shape[0] * shape[-1] if len(shape) == 2 else shape[0]
        if min(shape) > 0 and start + 2 + len(token) + struct.calcsize(layout) + count * width <= file_size:
            return read_matrix_or_vector(stream)
    except ValueError, KeyError, AssertionError, struct.error:
        pass
    raise UserError(f"{stream.name}: {shown(key)} is cut short, or no numeric matrix or vector. Write it again.")


def _read_text_entry(stream: BinaryIO) -> Array:
    """`[ 1 2 ]` is a vector; a matrix has a line break after the bracket, and a row on each line."""
    opening, bracket, first = stream.readline().partition(b"[")
    if opening.strip() or not bracket:
        raise ValueError
    lines = [first]
    while b"]" not in lines[-1]:
        lines.append(stream.readline())
        if not lines[-1]:
            raise ValueError
    rows = [line.replace(b"]", b"").split() for line in lines]
    array = np.array([[float(word) for word in row] for row in rows if row])
    if not array.size:
        raise ValueError
    return array[0] if len(lines) == 1 else array
