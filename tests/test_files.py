import errno
import os

import pytest

from goalmake import files
from goalmake.errors import Refused


def test_a_failed_write_leaves_the_old_content_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "full")

    file = tmp_path / "new/file"
    files.replace(file, "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="full"):
        files.replace(file, "new", durable=True)
    assert [(path.name, path.read_text()) for path in file.parent.iterdir()] == [("file", "old")]


def test_neither_replace_nor_remove_follows_a_link(tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/file").write_text("theirs")
    (tmp_path / "to-file").symlink_to("theirs/file")
    (tmp_path / "to-folder").symlink_to("theirs")
    files.replace(tmp_path / "to-file", "ours")
    files.remove(tmp_path / "to-folder")
    assert (tmp_path / "theirs/file").read_text() == "theirs"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["theirs", "to-file"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_reads_the_same_from_any_editor(tmp_path, encoding):
    (tmp_path / "file").write_bytes("é\r\nb\n".encode(encoding))
    assert files.read_text(tmp_path / "file") == "é\nb\n"


def test_unreadable_text_is_refused_with_its_place(tmp_path):
    (tmp_path / "file").write_bytes(b"a\n\xff")
    with pytest.raises(Refused, match="name:2: is not UTF-8"):
        files.read_text(tmp_path / "file", name="name")
    with pytest.raises(Refused, match="larger than the limit"):
        files.read_text(tmp_path / "file", limit=2)
