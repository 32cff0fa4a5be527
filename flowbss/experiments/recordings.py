"""Recordings with their true sources, for a method to be scored on."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from flowbss.errors import FlowError
from flowbss.io.audio.reading import AudioFile

MIXTURE, REFERENCES = "mix*", "ref*"


class Recording(NamedTuple):
    """The files of a mixture and of its references. Several files are stacked as channels."""

    name: str
    mixture: Sequence[str]
    references: Sequence[str]

    def sources(self) -> int | None:
        """How many references there are. A file that cannot be read will fail its own runs."""
        try:
            return sum(AudioFile(Path(p), duration=1).shape.channels for p in self.references)
        except FlowError:
            return None


def find_recordings(
    folders: Iterable[str | os.PathLike[str]], mixture: str = MIXTURE, references: str = REFERENCES
) -> list[Recording]:
    """One recording a folder, whose files match the patterns `mixture` and `references`."""
    paths = list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))
    if not paths:
        return []
    root = os.path.commonpath([path.parent for path in paths])
    return [
        Recording(
            path.relative_to(root).as_posix(),
            _matching(path, mixture, "mixture"),
            _matching(path, references, "references"),
        )
        for path in paths
    ]


def _matching(folder: Path, pattern: str, role: str) -> list[str]:
    if not folder.exists():
        raise FlowError(
            f"there is no folder {folder}: give one for each recording, "
            "and part methods or values with commas, not spaces"
        )
    if not folder.is_dir():
        raise FlowError(f"{folder} is not a folder: give one folder for each recording")
    if files := [str(path) for path in sorted(folder.iterdir()) if path.match(pattern or "/")]:
        return files
    if any(path.match(pattern or "/") for path in folder.glob("*/*")):
        raise FlowError(
            f"{folder} has no file `{pattern}`, but its subfolders do: give them, as {folder / '*'}"
        )
    raise FlowError(f"{folder} has no file `{pattern}`: name its {role} with --{role}")
