"""Helpers for the tests of data directories, preparers and tools."""

import runpy
import sys
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).parent.parent


def call(program, *args):
    """Run a program's main function in this process, so that a UserError arrives as itself."""
    with patch.object(sys, "argv", [program, *map(str, args)]):
        runpy.run_path(str(ROOT / program))["main"]()


def make_dir(folder, files):
    """Write these files (text or bytes), and an empty file for each plain path that wav.scp lists."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for line in files.get("wav.scp", "").splitlines():
        entry = "".join(line.split(maxsplit=1)[1:]).strip()
        if entry.endswith(".wav") and "missing" not in entry:
            (folder / entry).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry).touch()
    return folder


def table(path):
    return {key: "".join(rest) for key, *rest in (line.split(maxsplit=1) for line in path.read_text().splitlines())}


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_kaldi_valid(folder):
    """The rules of Kaldi's validate_data_dir.sh --no-text --no-feats, on the bytes."""
    files = {}
    for path in folder.iterdir():
        if path.is_file() and not path.name.startswith(".") and path.suffix in ("", ".scp"):
            content = path.read_bytes()
            assert content.endswith(b"\n") and b"\r" not in content, path
            files[path.name] = [line.split() for line in content[:-1].split(b"\n")]
    keys = {name: [row[0] for row in rows] for name, rows in files.items()}
    assert all(own == sorted(set(own)) for own in keys.values())
    assert files["utt2spk"] == sorted(files["utt2spk"], key=lambda row: row[::-1])
    assert files["utt2spk"] == [[key, speaker] for speaker, *own in files["spk2utt"] for key in own]
    if "segments" in files:
        assert all(len(row) == 4 and float(row[3]) > float(row[2]) for row in files["segments"])
        assert keys["wav.scp"] == sorted({row[1] for row in files["segments"]})
    for name in {"segments" if "segments" in files else "wav.scp", "text", "utt2dur"} & set(files):
        assert keys[name] == keys["utt2spk"], name
    if "spk2gender" in files:
        assert keys["spk2gender"] == keys["spk2utt"]
        assert all(row[1:] in ([b"f"], [b"m"]) for row in files["spk2gender"])
