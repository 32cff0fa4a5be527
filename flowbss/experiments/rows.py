"""What one run gave, and the file that keeps each row as soon as it is done."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from flowbss.errors import FlowError
from flowbss.experiments.digests import path_digest

FORMAT, VERSION = "flowbss rows", 1
FILE_NAME = "rows.jsonl"


@dataclass(frozen=True)
class Row:
    """A run's `labels` (its axes and seed) and its `figures`, or the `error` that stopped it.

    `files` has the digest of each file that the row depends on. A `reused` row was saved earlier.
    """

    labels: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    seconds: float | None = field(default=None, compare=False)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    files: dict[str, str] = field(default_factory=dict, repr=False)
    reused: bool = field(default=False, compare=False, repr=False)


class SavedRows:
    """JSON lines: a header with the format's version, then one row a line, only ever appended."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._rows: dict[str, Row] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(0)
                saved = file.read()
        except OSError as error:
            raise FlowError(f"cannot write {self.path}: {error.strerror}") from None
        if not saved:
            self._append(json.dumps({"format": FORMAT, "version": VERSION}))
            return
        header, *lines = saved.splitlines()
        self._check(header)
        for line in lines:
            with suppress(ValueError, TypeError, KeyError):  # cut short by a kill: run it again
                entry = json.loads(line)
                self._rows[entry["key"]] = Row(**entry["row"], reused=True)
        if not saved.endswith(b"\n"):
            self._append("")

    def _check(self, header: bytes) -> None:
        if (version := _version(header)) is None:
            raise FlowError(f"{self.path} does not hold flowbss's rows: choose another folder")
        if version != VERSION:
            raise FlowError(
                f"{self.path} is in format version {version} and this flowbss reads {VERSION}: "
                "choose another folder, or upgrade"
            )

    def find(self, key: str) -> Row | None:
        """The row saved under `key`, unless it failed or one of its files has changed since."""
        row = self._rows.get(key)
        if row and not row.error and all(path_digest(p) == was for p, was in row.files.items()):
            return row
        return None

    def add(self, key: str, row: Row) -> None:
        fields = {name: value for name, value in asdict(row).items() if name != "reused"}
        self._append(json.dumps({"key": key, "row": fields}, default=str))

    def _append(self, line: str) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(f"{line}\n".encode())
        except OSError as error:
            raise FlowError(f"cannot write {self.path}: {error.strerror}") from None


def holds_rows(folder: Path) -> bool:
    """Whether a sweep or a batch has written in `folder`."""
    with suppress(OSError), (folder / FILE_NAME).open("rb") as file:
        return _version(file.readline(1000)) is not None
    return False


def _version(header: bytes) -> Any:
    with suppress(ValueError, TypeError, KeyError):
        if (stated := json.loads(header))["format"] == FORMAT:
            return stated["version"]
    return None
