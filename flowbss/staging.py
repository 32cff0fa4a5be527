"""Written files appear together, whole, and only when a run succeeds."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from flowbss.errors import FlowError


class Staging:
    """Hands out temporary paths beside the files to be written, then renames or removes them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.staged: dict[Path, Path] = {}  # destination: temporary file
        self._inputs: list[Path] = []
        self._new_folders: list[Path] = []

    def protect(self, path: Path) -> None:
        """Note a file that the run reads, so that it is never overwritten."""
        self._inputs.append(path)

    def stage(self, path: str | Path) -> Path:
        """An empty temporary file that becomes `path`, relative to the output folder."""
        destination = self.folder / path
        if destination in self.staged:
            raise FlowError(f"{destination} would be written twice: give each file its own path")
        self._check(destination)
        temporary = destination.with_name(f".{secrets.token_hex(6)}.partial{destination.suffix}")
        self.staged[destination] = temporary
        try:
            self._make_folder(destination.parent)
            temporary.touch(exist_ok=False)
        except OSError as error:
            raise FlowError(f"cannot write in {destination.parent}: {error.strerror}") from None
        return temporary

    def commit(self) -> None:
        """Give every staged file its name."""
        for destination in self.staged:
            self._check(destination)  # again, as a file may have been read after it was staged
        for destination, temporary in self.staged.items():
            temporary.replace(destination)
        self._new_folders.clear()

    def clean_up(self) -> None:
        """Remove whatever was not committed, and the folders that were made for it."""
        for temporary in self.staged.values():
            with suppress(OSError):
                temporary.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()

    def _check(self, destination: Path) -> None:
        if os.path.isdir(destination):
            raise FlowError(f"cannot write {destination}: it is a folder")
        if os.path.exists(destination) and any(map(destination.samefile, self._inputs)):
            raise FlowError(f"{destination} is an input and would be overwritten: write elsewhere")

    def _make_folder(self, folder: Path) -> None:
        missing = [path for path in (folder, *folder.parents) if not os.path.exists(path)]
        self._new_folders += reversed(missing)
        folder.mkdir(parents=True, exist_ok=True)
