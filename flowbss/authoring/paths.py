"""Parameter types for files, which resolve a path by where it was written.

A graph file reads beside itself and writes inside the output folder. The command line reads and
writes relative to the working directory. Python reads there, and writes to the output folder.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import BeforeValidator

from flowbss.errors import FlowError, listing

_places: ContextVar[list[str] | None] = ContextVar("places", default=None)


class Located(str):
    """Text from a graph file in `folder`, or from the command line if `folder` is None."""

    folder: Path | None = None

    @classmethod
    def at(cls, folder: Path | None, text: str) -> "Located":
        located = cls(text)
        located.folder = folder
        return located


def reworded(old: str, new: str) -> str:
    """`new`, remembering where `old` was written."""
    return Located.at(old.folder, new) if isinstance(old, Located) else new


def locate(text: str) -> Path:
    """The file that `text` names for reading."""
    folder = text.folder if isinstance(text, Located) else None
    return reachable((folder or Path()) / os.path.expanduser(text))


@contextmanager
def confined_to(places: Iterable[str | Path]) -> Iterator[None]:
    """Inside it, a graph can read only these files, and what lies in these folders."""
    token = _places.set([os.path.realpath(place) for place in places])
    try:
        yield
    finally:
        _places.reset(token)


def reachable(path: str | Path) -> Path:
    """`path`, unless it or a link in it leads out of the places that reading is confined to."""
    places = _places.get()
    if places is not None and not any(map(Path(os.path.realpath(path)).is_relative_to, places)):
        raise FlowError(
            f"may not read {path}, which is outside the graph's folder, the output folder and "
            "the recording: copy it beside the graph"
        )
    return Path(path)


def suffix_among(path: str | os.PathLike[str], suffixes: Collection[str], subject: str = "") -> str:
    """The suffix of a file to write, in lower case. It picks the format, so it must be known."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise FlowError(f"{subject}cannot be written as {path}: end it in {listing(suffixes)}")
    return suffix


def _to_read(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        raise FlowError(f"must be the path of a file, not {value!r}")
    if not isinstance(value, Located):  # a graph built in Python may come before its files
        return os.fspath(value)
    if not os.path.exists(path := locate(value)):
        raise FlowError(f"names {path}, which does not exist")
    return str(path)


def _to_write(value: Any) -> Any:
    if not isinstance(value, Located):
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    if value.folder is None:
        return os.path.abspath(os.path.expanduser(value))
    path = PureWindowsPath(value)  # knows both kinds of slash, and drives
    if path.anchor or ".." in path.parts:
        raise FlowError(
            f"names {value}, but a graph file writes only inside the output folder: "
            "give a relative path, and choose the folder with -o"
        )
    return str(value)


InputFile = Annotated[str, BeforeValidator(_to_read)]
WRITES = BeforeValidator(_to_write)
OutputFile = Annotated[str, WRITES]
