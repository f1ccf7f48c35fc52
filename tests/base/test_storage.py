from dataclasses import dataclass

import pytest

from headstart import HeadstartError
from headstart.base import storage


@dataclass
class Note:
    words: list[str]


NOTE = storage.Format("note", 1, Note)


def test_what_is_written_reads_back(tmp_path):
    NOTE.write(tmp_path / "a.json", Note(["é", "字"]))
    assert NOTE.read(tmp_path / "a.json") == Note(["é", "字"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "note", "format_version": 2}', "version 2.*up to 1.*Upgrade"),
        ('{"format": "note", "format_ver', "damaged"),
        ('{"format": "note", "format_version": 1, "words": 3}', "damaged.*words"),
        ("[]", "not a note file"),
    ],
)
def test_a_file_that_cannot_be_opened_says_why(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(HeadstartError, match=message):
        NOTE.read(tmp_path / "a.json")


def test_a_full_disk_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(storage.os, "fsync", full)
    with pytest.raises(HeadstartError, match="No space left"):
        storage.write_atomically(tmp_path / "a", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
