"""Each output folder's manifest: the files that flowbss wrote there, and from which inputs."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

FILE_NAME = ".flowbss.jsonl"
SPARE_LINES = 100  # about replaced files, before the manifest is written anew without them
COARSEST_TICK = 2  # seconds, of file times: a newer file could change again and keep its times


class Entry(NamedTuple):
    """A written file. `inputs` has the digest of each file that its run read, by absolute path."""

    name: str
    digest: str
    inputs: dict[str, str]
    series: str

    def is_from(self, file: str | Path) -> bool:
        """Whether its run read what `file` holds. A path proves nothing: cards are reused."""
        return file_digest(file) in self.inputs.values()


class Manifest:
    """JSON lines, one a file. They are appended, so that runs side by side lose none."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._entries: list[Entry] = []
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # cut short by a kill
                    self._entries.append(Entry(**json.loads(line)))
        self.latest = {entry.name: entry for entry in self._entries}

    def vouches_for(self, name: str) -> bool:
        """Whether that file is as flowbss wrote it."""
        digests = {entry.digest for entry in self._entries if entry.name == name}
        return bool(digests) and file_digest(self._path.with_name(name)) in digests

    def add(self, entries: Iterable[Entry]) -> None:
        new = [entry for entry in entries if entry != self.latest.get(entry.name)]
        if len(self._entries) > len(self.latest) + SPARE_LINES or self._path.is_symlink():
            self._path.unlink(missing_ok=True)
            new = [*self.latest.values(), *new]
        with self._path.open("ab") as file:
            file.write("".join(f"\n{json.dumps(entry._asdict())}" for entry in new).encode())

    def from_other_inputs(self, files: Sequence[str | Path]) -> list[Entry]:
        """The files that are still there, and were made from none of `files`."""
        return [
            entry
            for name, entry in self.latest.items()
            if (self._path.parent / name).exists() and not any(map(entry.is_from, files))
        ]


def file_digest(path: str | Path) -> str:
    """Of a file's contents, or "" if it cannot be read. An unchanged file is read only once."""
    try:
        status = os.stat(path)
        ages = (time.time() - stamp for stamp in (status.st_mtime, status.st_ctime))
        is_settled = min(map(abs, ages)) > COARSEST_TICK  # a recorder's clock may be ahead
        read = _digest if is_settled else _digest.__wrapped__
        return read(os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(maxsize=65_536)
def _digest(path: str, *_state: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
