import fcntl
import hashlib
import io
import random
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from speaker_age.errors import UserError
from speaker_age.files import download

PROGRAM = Path(__file__).parents[1] / "local/download_speechocean762.py"
FILES = {"train/wav.scp": b"a\n", "test/wav.scp": b"b\n", "WAVE/1/a.WAV": random.Random(0).randbytes(200_000)}
CHUNK = download.CHUNK_BYTES  # a connection that drops loses the chunk it was in


def archive_of(files, *extra):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"speechocean762/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for member in extra:
            tar.addfile(member)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, size = self.server, len(self.server.content)
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.asked.append(asked)
        allowance = server.allowances.pop(0) if server.allowances else size
        if allowance is None:
            self.send_error(503)
            return
        start = asked if server.honours_range else 0
        if start >= size:
            self.send_error(416)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        if server.states_length:
            self.send_header("Content-Length", str(size - start))
        self.end_headers()
        self.wfile.write(server.content[start : start + allowance])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Each request is cut off after the next of `allowances` bytes, or is refused if that is None."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.allowances, server.asked = archive_of(FILES), [], []
        server.honours_range = server.states_length = True
        server.url = f"http://127.0.0.1:{server.server_port}/corpus.tar.gz"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def fetch(server, folder, checksum=None):
    download.fetch_corpus(server.url, checksum or sha256(server.content), folder)


def assert_whole(folder):
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES
    assert list(folder.parent.iterdir()) == [folder]


def test_the_program_downloads_once(server, tmp_path):
    folder = tmp_path / "my data/corpus"
    program = f"import {PROGRAM.stem} as program; program.SHA256 = '{sha256(server.content)}'; program.main()"
    command = [sys.executable, "-c", f"import sys; sys.path.append(sys.argv.pop(1)); {program}", PROGRAM.parent]
    command += [folder, "--url", server.url]
    first, second = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert_whole(folder)
    assert server.asked == [0]
    assert "100%" in first.stderr
    assert second.stderr == ""


def test_the_program_refuses_a_mirror_of_something_else(server, tmp_path):
    command = [sys.executable, PROGRAM, tmp_path / "corpus", "--url", server.url]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "SHA-256 is not 876c34b8" in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_server_need_not_state_the_length(server, tmp_path):
    server.states_length = False
    fetch(server, tmp_path / "corpus")
    assert_whole(tmp_path / "corpus")


def test_a_dropped_connection_is_resumed(server, tmp_path):
    server.allowances = [CHUNK] * 5
    fetch(server, tmp_path / "corpus")
    assert server.asked == list(range(0, 6 * CHUNK, CHUNK))
    assert_whole(tmp_path / "corpus")


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_second_run_carries_on(server, tmp_path, honours_range):
    server.allowances, server.honours_range = [3 * CHUNK, None, None, None], honours_range
    with pytest.raises(UserError, match=rf"gave {3 * CHUNK} bytes.*503"):
        fetch(server, tmp_path / "corpus")
    assert not (tmp_path / "corpus").exists()
    fetch(server, tmp_path / "corpus")
    assert server.asked[-1] == 3 * CHUNK
    assert_whole(tmp_path / "corpus")


def test_a_server_that_always_breaks_off_at_the_same_place_is_given_up(server, tmp_path):
    server.allowances, server.honours_range = [CHUNK] * 100, False
    with pytest.raises(UserError, match="IncompleteRead"):
        fetch(server, tmp_path / "corpus")
    assert len(server.asked) == 4


def test_a_run_that_stopped_after_the_download_only_unpacks(server, tmp_path):
    (tmp_path / ".corpus.download").write_bytes(server.content)
    fetch(server, tmp_path / "corpus")
    assert server.asked == [len(server.content)]
    assert_whole(tmp_path / "corpus")


def link(kind):
    member = tarfile.TarInfo("speechocean762/link")
    member.type, member.linkname = kind, ".."
    return member


@pytest.mark.parametrize(
    "content",
    [
        lambda _: b"<html>Moved</html>",
        lambda _: archive_of(FILES)[:100_000] + bytes(8) + archive_of(FILES)[100_008:],
        lambda _: archive_of({"README": b""}),
        lambda _: archive_of(FILES | {"../outside": b"x"}),
        lambda folder: archive_of(FILES, tarfile.TarInfo(str(folder / "outside"))),
        lambda _: archive_of(FILES, link(tarfile.SYMTYPE)),
        lambda _: archive_of(FILES, link(tarfile.LNKTYPE)),
    ],
    ids=["web page", "flipped bytes", "other corpus", "parent", "absolute", "symbolic link", "hard link"],
)
def test_a_bad_archive_leaves_nothing(server, tmp_path, content):
    checksum, server.content = sha256(server.content), content(tmp_path)
    with pytest.raises(UserError, match="cannot be used"):
        fetch(server, tmp_path / "corpus", checksum)
    assert list(tmp_path.iterdir()) == []


def test_nothing_is_unpacked_outside_the_folder_whatever_the_checksum(server, tmp_path):
    server.content = archive_of(FILES | {"../outside": b"x"})
    with pytest.raises(tarfile.FilterError):
        fetch(server, tmp_path / "corpus")
    assert not (tmp_path / "outside").exists()


def test_a_foreign_folder_is_refused_before_the_download(server, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/notes").write_text("mine")
    with pytest.raises(UserError, match="not written by this recipe"):
        fetch(server, tmp_path / "corpus")
    assert server.asked == []
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["corpus", "notes"]


def test_two_downloads_cannot_mix(server, tmp_path):
    with (tmp_path / ".corpus.download").open("wb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(UserError, match="another process"):
            fetch(server, tmp_path / "corpus")
