import errno
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdplay import InputError
from tdplay.core.files import MEGABYTE, Format, decode, read_text, write_atomically, write_tensors
from tdplay.core.outputs import Output

NOTES = Output("page of notes", b"^notes:")


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("José Müller,Søren", "cp1252"),
        ("Иван Петров,Олег", "cp1251"),
        ("Łukasz,Dvořák", "cp1250"),
        ("田中太郎,やまだ", "cp932"),
        *(("José,Олег", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
    ],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(tmp_path, names, encoding):
    text = f"first,second,score\r\n{names},1\r\n"
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.csv", MEGABYTE) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "cp1251") == text


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"PK\3\4\x14\0\0\0\x08\0\xff")
    with pytest.raises(InputError, match="not plain text"):
        read_text(tmp_path / "a.csv", MEGABYTE)


def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(path := tmp_path / "a.txt", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="cannot write it: No space") as failure:
        write_atomically(path, "new")
    assert failure.value.filename == str(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_write_below_a_file_names_the_target(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(OSError, match="cannot write it") as failure:
        write_atomically(tmp_path / "a" / "b.txt", "text")
    assert failure.value.filename == str(tmp_path / "a" / "b.txt")


def test_an_output_replaces_only_its_own_kind_unless_forced(tmp_path):
    (path := tmp_path / "a.txt").touch()
    NOTES.write(path, "notes: 1")
    NOTES.write(path, "notes: 2")
    path.write_text("my own notes: 3")
    with pytest.raises(InputError, match=r"not an earlier page of notes.*`force=True`"):
        NOTES.write(path, "notes: 4")
    assert path.read_text() == "my own notes: 3"
    NOTES.write(path, "notes: 5", force=True)
    assert path.read_text() == "notes: 5"
    with pytest.raises(InputError, match="is a folder"):
        NOTES.write(tmp_path, "notes: 6", force=True)


def test_tensors_get_the_permissions_of_any_other_file(tmp_path):
    write_tensors(tmp_path / "tensors", Format("test", 1), {}, {"a": np.ones(3)})
    (tmp_path / "plain").touch()
    assert (tmp_path / "tensors").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_tensors_that_do_not_fit_name_the_file_and_leave_the_old_one(tmp_path):
    resource, path = pytest.importorskip("resource"), tmp_path / "tensors"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MEGABYTE, limits[1]))
    try:
        with pytest.raises(OSError, match="cannot write it") as failure:
            write_tensors(path, Format("test", 1), {}, {"a": np.ones(MEGABYTE)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.filename == str(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
