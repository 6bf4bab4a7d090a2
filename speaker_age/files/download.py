"""Fetching a corpus: a download that resumes, is checked against its SHA-256, and is unpacked."""

import os
import tarfile
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pooch
import requests
from tqdm import tqdm
from tqdm.utils import CallbackIOWrapper

from speaker_age.errors import UserError
from speaker_age.files.atomic import whole_folder
from speaker_age.files.locks import claim

CHUNK_BYTES = 1 << 14
TIMEOUT_SECONDS = 60
FRUITLESS_ATTEMPTS = 3


def fetch_corpus(url: str, sha256: str, folder: Path) -> None:
    """Fill `folder` with what the one top folder of a .tar.gz holds."""
    if not url.startswith(("http://", "https://")):
        raise UserError(f"{url} is not an http or https address.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Not pooch.retrieve, which deletes a download that is interrupted.
    path = folder.with_name(f".{folder.name}.download")
    with path.open("ab") as archive:
        if not claim(archive.fileno(), folder):
            raise UserError(f"another process is downloading into {folder}. Wait for it to finish.")
        try:
            with whole_folder(folder) as partial:
                with tqdm(desc="download", unit="B", unit_scale=True) as bar:
                    _download(url, archive, bar)
                if pooch.file_hash(str(path), "sha256") != sha256:
                    archive.truncate(0)
                    partial.rmdir()
                    raise UserError(
                        f"the archive from {url} cannot be used, and was deleted: its SHA-256 is not {sha256}. "
                        "Repeat the command, or name another mirror with --url."
                    )
                _unpack(path, partial)
            archive.truncate(0)
        finally:
            if not path.stat().st_size:
                path.unlink()


def _download(url: str, archive: BinaryIO, bar: tqdm) -> None:
    """Try again for as long as attempts get further."""
    furthest, fruitless = archive.tell(), 0
    while True:
        try:
            return _append_rest(url, archive, bar)
        except requests.RequestException as error:
            if error.response is not None and error.response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None  # there is no rest: an earlier run stopped while it unpacked
            size = archive.seek(0, os.SEEK_END)
            furthest, fruitless = (size, 0) if size > furthest else (furthest, fruitless + 1)
            if fruitless == FRUITLESS_ATTEMPTS:
                raise UserError(
                    f"{url} gave {size} bytes, then failed: {_first_cause(error)}. "
                    "The same command carries on from there; --url names another mirror."
                ) from None


def _append_rest(url: str, archive: BinaryIO, bar: tqdm) -> None:
    def before_the_body(response: requests.Response, **_: object) -> None:
        if response.status_code == HTTPStatus.OK:  # the server ignores ranges, and sends the file from its start
            archive.truncate(0)
        if response.ok:
            bar.reset(int(response.headers.get("Content-Length", 0)))

    headers = {"Range": f"bytes={archive.seek(0, os.SEEK_END)}-", "Accept-Encoding": "identity"}
    download = pooch.HTTPDownloader(
        chunk_size=CHUNK_BYTES, headers=headers, hooks={"response": before_the_body}, timeout=TIMEOUT_SECONDS
    )
    download(url, CallbackIOWrapper(bar.update, archive, "write"), None)


def _first_cause(error: BaseException) -> BaseException:
    """requests wraps a plain "Connection refused" in several lines about its own objects."""
    return _first_cause(error.__context__) if error.__context__ else error


def _unpack(path: Path, folder: Path) -> None:
    with tarfile.open(path, "r|gz") as tar:
        tar.extractall(folder, _without_top_folder(tar), filter="data")


def _without_top_folder(tar: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    for member in tqdm(tar, desc="unpack", unit=" files"):
        member.name = "/".join(PurePosixPath(member.name).parts[1:])
        if member.name:
            yield member
