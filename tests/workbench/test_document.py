import os
from pathlib import Path

import pytest

from flowbss import FlowError
from flowbss.workbench.document import Document
from flowbss.workbench.merging import merged

TEXT = "a: 1\nb: 2\nc: 3\n"


@pytest.fixture
def document():
    Path("g.yaml").write_text(TEXT)
    return Document(Path("g.yaml"))


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a: 9\nb: 2\nc: 3\n", "a: 1\nb: 8\nc: 3\n", "a: 9\nb: 8\nc: 3\n"),
        (TEXT + "d: 4\n", "b: 2\nc: 3\n", "b: 2\nc: 3\nd: 4\n"),
        ("a: 1\nb: 5\nc: 3\n", "a: 1\nb: 5\nc: 3\n", "a: 1\nb: 5\nc: 3\n"),
        ("a: 1\nb: 5\nc: 3\n", "a: 1\nb: 6\nc: 3\n", "a: 1\nb: 6\n# yours: b: 5\nc: 3\n"),
        ("a: 1\nb: 5\nc: 3\n", "a: 1\nc: 3\n", "a: 1\n# yours: b: 5\nc: 3\n"),
    ],
)
def test_merging_keeps_both_sides(ours, theirs, expected):
    assert merged(TEXT, ours, theirs) == (expected, "yours" in expected)


def test_saving_never_overwrites_another_editor(document):
    document.type(TEXT.replace("1", "9"))
    Path("g.yaml").write_text(theirs := TEXT.replace("3", "7"))
    with pytest.raises(FlowError, match="Nothing was saved"):
        document.save()
    assert (Path("g.yaml").read_text(), os.listdir()) == (theirs, ["g.yaml"])
    document.save()
    assert Path("g.yaml").read_text() == "a: 9\nb: 2\nc: 7\n"


def test_a_file_that_is_caught_half_written_is_not_taken_in(document):
    for text in ("", "", "ne", "new\n"):
        Path("g.yaml").write_text(text)
        assert (document.follow(), document.text) == (None, TEXT)
    assert "another editor" in document.follow()
    assert (document.text, document.is_saved) == ("new\n", True)


def test_a_file_that_became_unreadable_is_not_overwritten(document):
    Path("g.yaml").write_bytes(b"caf\xe9")
    with pytest.raises(FlowError, match="not text in UTF-8"):
        document.save()
    assert Path("g.yaml").read_bytes() == b"caf\xe9"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_keeps_the_encoding_the_line_ends_the_rights_and_a_link(encoding):
    Path("real.yaml").write_text("é: 1\nb: 2\n", encoding=encoding, newline="\r\n")
    Path("real.yaml").chmod(0o640)
    Path("g.yaml").symlink_to("real.yaml")
    document = Document(Path("g.yaml"))
    document.replace(document.text.replace("2", "3"))
    document.save()
    assert Path("real.yaml").read_bytes() == "é: 1\r\nb: 3\r\n".encode(encoding)
    assert Path("real.yaml").stat().st_mode & 0o777 == 0o640


def test_a_burst_of_typing_is_one_step_to_undo(document):
    for text in ("x", "xy", "xyz"):
        document.type(text)
    document.replace("form")
    document.undo()
    assert document.text == "xyz"
    document.undo()
    assert document.is_saved
    document.redo()
    assert document.text == "xyz"


def test_what_was_not_saved_is_rescued_into_a_new_file(document):
    assert document.rescue() is None
    document.type("mine")
    assert [document.rescue().name for _ in "12"] == ["g.unsaved-1.yaml", "g.unsaved-2.yaml"]
    assert (Path("g.unsaved-2.yaml").read_text(), Path("g.yaml").read_text()) == ("mine", TEXT)
