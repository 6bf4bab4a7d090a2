"""Archives: Kaldi's layout byte for byte, and nothing but numbers ever comes out of one."""

import pickle
import struct
from contextlib import suppress
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.data import archive
from speaker_age.data.archive import Archive
from speaker_age.errors import UserError
from speaker_age.files import store
from speaker_age.models.gmm import Gmm

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
ENTRY = b"\0BFM \4" + struct.pack("<i", 2) + b"\4" + struct.pack("<i", 3) + MATRIX.tobytes()


def read_all(path):
    found = Archive.of_user(path)
    return dict(zip(found.keys, found.read(found.keys), strict=True))


def test_what_is_written_has_kaldis_layout_and_survives_a_move(tmp_path):
    folder = tmp_path / "a b"
    folder.mkdir()
    with (folder / "x.ark").open("wb") as ark:
        places = {"发言": ("x.ark", archive.append(ark, "发言", MATRIX.astype(float)))}
    archive.write_scp(folder / "x.scp", places, folder)
    assert (folder / "x.ark").read_bytes() == "发言 ".encode() + ENTRY
    assert (folder / "x.scp").read_text() == f"发言 {folder}/x.ark:7\n"
    assert np.array_equal(Archive.of_output(folder.rename(tmp_path / "c") / "x.scp").stack(["发言"]), [MATRIX])


@pytest.mark.parametrize("options", [{}, {"text": True}, *({"compression_method": method} for method in (2, 3, 5))])
@pytest.mark.parametrize("name", ["x.ark", "x.scp"])
def test_binary_text_and_compressed_archives(tmp_path, options, name):
    entries = {"a": np.random.default_rng(0).standard_normal((20, 3)), "b": MATRIX}
    kaldiio.save_ark(str(tmp_path / "x.ark"), entries, scp=str(tmp_path / "x.scp"), **options)
    for key, array in read_all(tmp_path / name).items():
        np.testing.assert_allclose(array, entries.pop(key), atol=0.05)
    assert not entries


def test_text_vectors_as_kaldi_and_windows_write_them(tmp_path):
    (tmp_path / "x.txt").write_bytes(b"a  [ 0 0.5 1e-05 ]\r\n\r\nb  [ 1 2 3 ]")
    assert {key: list(v) for key, v in read_all(tmp_path / "x.txt").items()} == {"a": [0, 0.5, 1e-5], "b": [1, 2, 3]}


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "line", ["a touch {0} |", "a | touch {0}", "a -", "a", "a {1}:2", "a {1}:2[0:1]", "a /dev/zero"]
)
def test_nothing_is_run_or_unpickled(tmp_path, line):
    (tmp_path / "x.ark").write_bytes(b"a PKL" + pickle.dumps(Touch(tmp_path / "ran")))
    (tmp_path / "x.scp").write_text(line.format(tmp_path / "ran", tmp_path / "x.ark"))
    for name in "x.scp", "x.ark":
        with pytest.raises(UserError):
            read_all(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_stored_model_is_never_unpickled(tmp_path):
    structure = np.frombuffer(b'{"weights": {"@array": "w"}}', np.uint8)
    np.savez(tmp_path / "x.npz", w=np.array([Touch(tmp_path / "ran")]), **{store.STRUCTURE: structure})
    with pytest.raises(UserError, match="damaged"):
        store.load(Gmm, tmp_path / "x.npz")
    assert not (tmp_path / "ran").exists()


def test_a_cut_vector_and_a_repeated_key_are_errors(tmp_path):
    (tmp_path / "x.ark").write_bytes(b"a \0BFV \4" + struct.pack("<i", 100) + bytes(360))
    with pytest.raises(UserError, match="a is cut short"):
        read_all(tmp_path / "x.ark")
    (tmp_path / "x.scp").write_text("a x.ark:2\n\na x.ark:2\n")
    with pytest.raises(UserError, match=r"x\.scp:3: a is listed twice"):
        read_all(tmp_path / "x.scp")


PIECES = [
    b"a ",
    b"b ",
    ENTRY,
    ENTRY[:9],
    b"\0BCM ",
    b"\0BDV \4",
    b"[",
    b"]",
    b" 1.5",
    b"\n",
    b"x.ark:2",
    b"\xff\xff\xff\x7f",
]


@given(*[st.lists(st.sampled_from(PIECES) | st.binary(max_size=6), max_size=8).map(b"".join)] * 2)
def test_any_bytes_give_numbers_or_a_clear_error(tmp_path_factory, ark, scp):
    folder = tmp_path_factory.mktemp("archive")
    for name, content in ("x.ark", ark), ("x.scp", scp):
        (folder / name).write_bytes(content)
        with suppress(UserError):
            assert all(array.dtype.kind == "f" and array.size for array in read_all(folder / name).values())
