"""Fetching a corpus: a download that resumes, and an archive that is unpacked without being trusted."""

import fcntl
import gzip
import re
import shutil
import tarfile
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from tqdm import tqdm

from speaker_age.errors import UserError
from speaker_age.files.atomic import whole_folder

CHUNK_BYTES = 1 << 16
TIMEOUT_SECONDS = 60
FRUITLESS_ATTEMPTS = 3
MAX_UNPACKED_GIGABYTES, MAX_MEMBERS = 4, 100_000


class _Dropped(Exception):
    """The connection failed, as opposed to the disk. Another attempt may get further."""


def fetch_corpus(url: str, size: int, folder: Path, expected: list[str]) -> None:
    """Fill `folder` with the one top folder of a .tar.gz of `size` bytes, which must hold the `expected` files."""
    if not url.startswith(("http://", "https://")):
        raise UserError(f"{url} is not an http or https address.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    path = folder.with_name(f".{folder.name}.{size}.download")
    with path.open("a+b") as archive:
        try:
            fcntl.flock(archive, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another process is downloading into {folder}. Wait for it to finish.") from None
        try:
            with whole_folder(folder) as partial:
                _download(url, size, archive)
                try:
                    _unpack(archive, partial, expected)
                except (ValueError, EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
                    archive.truncate(0)
                    shutil.rmtree(partial)
                    raise UserError(f"the archive from {url} cannot be used, and was deleted: {error}.") from None
            archive.truncate(0)
        finally:
            if not path.stat().st_size:
                path.unlink()


def _download(url: str, size: int, archive: BinaryIO) -> None:
    furthest, fruitless = archive.tell(), 0
    with tqdm(desc="download", total=size, initial=furthest, unit="B", unit_scale=True) as progress:
        while archive.tell() < size:
            try:
                _fetch_rest(url, size, archive, progress)
            except _Dropped as error:
                fruitless = 0 if archive.tell() > furthest else fruitless + 1
                furthest = max(furthest, archive.tell())
                if fruitless == FRUITLESS_ATTEMPTS:
                    raise UserError(
                        f"{url} gave {archive.tell()} of {size} bytes: {error}. The same command carries on from there."
                    ) from None


def _fetch_rest(url: str, size: int, archive: BinaryIO, progress: tqdm) -> None:
    """One request for the bytes that `archive` lacks."""
    headers = {"Range": f"bytes={archive.tell()}-"} if archive.tell() else {}
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=TIMEOUT_SECONDS)
    except (OSError, HTTPException, ValueError) as error:
        raise _Dropped(error) from None
    with reply:
        # A server that ignores the range sends the file from its start.
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", reply.headers.get("Content-Range", ""))
        start, total = (int(span[1]), span[2]) if span else (0, reply.headers.get("Content-Length", ""))
        if total.isdecimal() and int(total) != size:
            raise UserError(f"{url} has {total} bytes, where {size} are expected. Check --url and --size.")
        if start > archive.tell():
            raise _Dropped("the server sent another part than was asked for")
        archive.truncate(start)
        archive.seek(start)
        while True:
            try:
                chunk = reply.read1(CHUNK_BYTES)
            except (OSError, HTTPException) as error:
                raise _Dropped(error) from None
            if not chunk:
                break
            if archive.tell() + len(chunk) > size:
                archive.truncate(0)
                raise UserError(f"{url} has more than the {size} bytes that are expected. Check --url and --size.")
            archive.write(chunk)
            archive.flush()
            progress.update(archive.tell() - progress.n)
    if archive.tell() < size:
        raise _Dropped("the connection closed early")


def _unpack(archive: BinaryIO, folder: Path, expected: list[str]) -> None:
    """Write the plain files, without their top folder, owners or modes. Raises ValueError for anything suspect."""
    archive.seek(0)
    total = 0
    with gzip.GzipFile(fileobj=archive, mode="rb") as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for index, member in enumerate(tqdm(tar, desc="unpack", unit=" files")):
            name, total = PurePosixPath(member.name), total + member.size
            if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                raise ValueError(f"{member.name!r} is not a plain file inside the corpus")
            if total > MAX_UNPACKED_GIGABYTES * 1e9 or index >= MAX_MEMBERS:
                raise ValueError(f"it holds more than {MAX_UNPACKED_GIGABYTES} GB or {MAX_MEMBERS} files")
            if len(name.parts) > 1 and (content := tar.extractfile(member)):
                target = folder.joinpath(*name.parts[1:])
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        while stream.read(CHUNK_BYTES):
            pass  # gzip checks its CRC only at the very end
    if missing := [name for name in expected if not (folder / name).is_file()]:
        raise ValueError(f"it lacks {missing[0]}")
