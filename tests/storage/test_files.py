import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.cost import CostModel
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile
from orpheus.storage import drafts
from orpheus.storage.files import read_text, write_whole, writing
from orpheus.storage.places import folder_name
from orpheus.storage.rows import open_rows, read_rows


def filled(path, count=3):
    with open_rows(path, 1) as log:
        for index in range(count):
            log.append({"index": index, "text": "a, b", **({"late": 1.5} if index else {})})
    return read_rows(path, 1)


def test_a_file_cut_anywhere_keeps_its_whole_rows_and_can_grow(tmp_path):
    path = tmp_path / "rows.csv"
    rows, data = filled(path), path.read_bytes()
    for size in range(data.index(b"\n") + 1, len(data)):
        path.write_bytes(data[:size])
        whole = rows[: data[: size + 1].count(b"\n") - 1]
        with open_rows(path, 1) as log:
            assert log.rows == whole
            log.append({"index": 9, "text": "new", "late": 0})
        assert read_rows(path, 1)[:-1] == whole


def test_one_writer_at_a_time(tmp_path):
    with open_rows(tmp_path / "rows.csv", 1), pytest.raises(InputError, match="another run"):
        filled(tmp_path / "rows.csv")


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_whole(tmp_path / "model.json", "old")
    with open_rows(tmp_path / "rows.csv", 1) as log:
        log.append({"index": 0})
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match="No space"):
            log.append({"index": 1})
    with pytest.raises(InputError, match="No space"):
        write_whole(tmp_path / "model.json", "new")
    assert (tmp_path / "model.json").read_text() == "old"
    assert [row["index"] for row in read_rows(tmp_path / "rows.csv", 1)] == ["0"]
    assert not list(tmp_path.glob(".*.part"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_text_as_windows_saves_it(tmp_path, encoding):
    mark = "\ufeff" * (encoding == "utf-16-be")
    (tmp_path / "file").write_bytes(f"{mark}σ\r\nn\r\n".encode(encoding))
    assert read_text(tmp_path / "file", 100) == "σ\nn\n"
    with pytest.raises(InputError, match="limit"):
        read_text(tmp_path / "file", 4)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-32"])
def test_other_encodings_are_refused_and_never_guessed(tmp_path, encoding):
    (tmp_path / "file").write_bytes("n × 2".encode(encoding))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_text(tmp_path / "file", 100)


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", "a\\b", "=1+1", "-x", "a b", "x" * 101])
def test_names_stay_in_their_folder(name):
    with pytest.raises(InputError):
        folder_name("machine", name)


@given(st.binary(max_size=200) | st.text('{}[]":,\nformatversion1 ;', max_size=60).map(str.encode))
def test_any_bytes_give_rows_or_a_clear_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_bytes(data)
    for document in (CostModel, ParameterFile):
        with pytest.raises(InputError, match="any"):
            document.read(path)
    try:
        assert all(row["version"] == "1" for row in read_rows(path, 1))
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400, 0o664])
def test_a_mode_is_never_widened(tmp_path, mode, private):
    (path := tmp_path / "file").touch()
    path.chmod(mode)
    with writing(path, private=private):
        (draft,) = tmp_path.glob(".*.part")
        assert draft.stat().st_mode & 0o077 & ~mode == 0
    assert path.stat().st_mode & 0o777 == mode & (0o600 if private else 0o777)


def test_a_live_draft_is_neither_swept_nor_shared(tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "_PATIENCE_S", 0)
    with writing(tmp_path / "first") as sink:
        write_whole(tmp_path / "second", "2")
        with pytest.raises(InputError, match="another run is writing"):
            write_whole(tmp_path / "first", "3")
        sink.write(b"1")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "first": "1",
        "second": "2",
    }


def test_a_key_that_appears_during_a_long_write_is_kept(tmp_path):
    with pytest.raises(InputError, match="secret key"), writing(tmp_path / "out"):
        (tmp_path / "out").write_text("0f" * 16)
    assert (tmp_path / "out").read_text() == "0f" * 16


def test_rows_as_spreadsheets_and_shells_leave_them(tmp_path):
    def read(text):
        (tmp_path / "rows.csv").write_text(text)
        return read_rows(tmp_path / "rows.csv", 1)

    assert read('ms,version\n"12,5",1.00\n"1,024","1,0"\n') == [
        {"ms": "12.5", "version": "1"},
        {"ms": "1.024", "version": "1"},
    ]
    for text, cause in (
        ('ms,version\n"1,024",1\n', "may mark decimals or thousands"),
        ("ms,version\n1,1\nms,version\n2,1\n", "line 3: a second header row"),
        ("ms,version\n1,1\n\ufeffn,ms,version\n5,2,1\n", "line 3: a second header row"),
        ("ms,version\n1,x\n", "is not a format version"),
        ("ms,version\n1,2.00\n", "upgrade ORPHEUS"),
    ):
        with pytest.raises(InputError, match=cause):
            read(text)
