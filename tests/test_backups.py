import miniatures
import pytest
from datadirs import call, snapshot

from speaker_age.data.backups import CHECKSUMS

TABLE = "path,speaker,age,group\na.wav,a,9,child\nb.wav,b,30,adult\n"


def prepare(folder, content=TABLE, *options):
    for name in "a.wav", "b.wav":
        (folder / name).touch()
    (folder / "t.csv").write_text(content)
    call("local/prepare_table.py", *options, folder / "t.csv", folder / "out")
    return folder / "out"


def forget_checksums(folder):
    """The folder as it is when `.written` is its only record."""
    (folder / CHECKSUMS).unlink()
    (folder / ".written").write_text((folder / ".written").read_text().replace(f"{CHECKSUMS}\n", ""))


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("program", ["table", "timit", "demo", "subset", "split", "combine"])
def test_a_rerun_backs_up_an_edit_and_nothing_else(tmp_path, capsys, program, has_checksums):
    source, out = prepare(tmp_path), tmp_path / "again"
    command, part = {
        "table": (["local/prepare_table.py", tmp_path / "t.csv", out], ""),
        "timit": (["local/prepare_timit.py", miniatures.timit(tmp_path / "timit"), out], "test"),
        "demo": (["local/prepare_demo.py", "--train-speakers=1", "--test-speakers=1", "--utterances-each=1", out], ""),
        "subset": (["utils/subset_data_dir.py", source, out], ""),
        "split": (["utils/split_data_dir.py", source, out], "train"),
        "combine": (["utils/combine_data_dir.py", out, source], ""),
    }[program]
    folder, name = out / part, "train/utt2age" if program == "demo" else "utt2age"
    capsys.readouterr()
    call(*command)
    first, printed = snapshot(out), capsys.readouterr().out
    if not has_checksums:
        forget_checksums(folder)
    call(*command)
    assert (snapshot(out), capsys.readouterr().out) == (first, printed)

    if not has_checksums:
        forget_checksums(folder)
    (folder / name).write_text("a-a 10\n")
    call(*command)
    assert f"({name}); your versions are in {folder}/.backup" in capsys.readouterr().out
    assert snapshot(out) == first | {(folder / ".backup" / name).relative_to(out): b"a-a 10\n"}


def test_a_changed_table_needs_no_backup(tmp_path):
    prepare(tmp_path)
    assert not list(prepare(tmp_path, TABLE.replace("30", "31")).glob(".backup*"))


def test_no_backup_replaces_another(tmp_path):
    out = prepare(tmp_path)
    for text in "first", "second":
        (out / "utt2age").write_text(text)
        prepare(tmp_path)
    prepare(tmp_path)
    assert [path.read_text() for path in sorted(out.glob(".backup*/utt2age"))] == ["first", "second"]


def test_added_files_stay_or_are_backed_up(tmp_path):
    out = prepare(tmp_path)
    for name in "utt2class", "utt2site":
        (out / name).write_text("a-a mine\n")
    prepare(tmp_path, TABLE, "--class-column", "group")
    assert (out / "utt2site").read_text() == (out / ".backup/utt2class").read_text() == "a-a mine\n"
    (out / "utt2class").write_text("a-a edited\n")
    prepare(tmp_path)
    assert not (out / "utt2class").exists() and (out / ".backup2/utt2class").read_text() == "a-a edited\n"
