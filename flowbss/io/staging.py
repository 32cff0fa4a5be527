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
        self._real_paths: set[str] = set()
        self._inputs: list[Path] = []
        self._stale: list[Path] = []
        self._new_folders: list[Path] = []

    def protect(self, path: Path) -> None:
        """Note a file that the run reads, so that it is never overwritten."""
        self._inputs.append(path)

    def probe(self, path: str | Path, mark: bytes = b"") -> None:
        """Raise now if `path` could not be written later. It leaves nothing behind."""
        trial = Staging(self.folder)
        try:
            trial.stage(path, mark)
        finally:
            trial.clean_up()

    def remove(self, path: Path) -> bool:
        """Delete `path` when the run succeeds, unless the run reads it. Says whether it will."""
        if removable := not self._is_input(path):
            self._stale.append(path)
        return removable

    def stage(self, path: str | Path, mark: bytes = b"") -> Path:
        """An empty temporary file that becomes `path`, relative to the output folder.

        With a `mark`, which the writer puts near one end of its files, it replaces only those.
        """
        destination = self.folder / path
        if (real := os.path.realpath(destination)) in self._real_paths:
            raise FlowError(f"{destination} would be written twice: give each file its own path")
        self.check(destination)
        if mark and os.path.isfile(destination) and mark not in _ends(destination):
            raise somebody_elses(destination)
        self._real_paths.add(real)
        temporary = destination.with_name(f".{secrets.token_hex(6)}.partial{destination.suffix}")
        self.staged[destination] = temporary
        try:
            self._make_folder(destination.parent)
            temporary.touch(exist_ok=False)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise FlowError(f"cannot write in {destination.parent}: {cause}") from None
        return temporary

    def commit(self) -> None:
        """Give every staged file its name."""
        for destination in self.staged:
            self.check(destination)  # again, as a file may have been read after it was staged
        for destination, temporary in self.staged.items():
            temporary.replace(destination)
        for path in self._stale:
            if path not in self.staged and not self._is_input(path):
                path.unlink(missing_ok=True)
        self._new_folders.clear()

    def clean_up(self) -> None:
        """Remove whatever was not committed, and the folders that were made for it."""
        for temporary in self.staged.values():
            with suppress(OSError):
                temporary.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()

    def check(self, destination: Path) -> None:
        """Raise if `destination` is a folder or one of the run's inputs."""
        if os.path.isdir(destination):
            raise FlowError(f"cannot write {destination}: it is a folder")
        if self._is_input(destination):
            raise FlowError(f"{destination} is an input and would be overwritten: write elsewhere")

    def _is_input(self, path: Path) -> bool:
        return os.path.exists(path) and any(map(path.samefile, self._inputs))

    def _make_folder(self, folder: Path) -> None:
        missing = [path for path in (folder, *folder.parents) if not os.path.exists(path)]
        self._new_folders += reversed(missing)
        folder.mkdir(parents=True, exist_ok=True)


def somebody_elses(path: Path) -> FlowError:
    return FlowError(
        f"{path} exists and flowbss did not write it, or it has been edited: move it, or write "
        "elsewhere"
    )


def _ends(path: Path, size: int = 1 << 16) -> bytes:
    try:
        with path.open("rb") as file:
            head = file.read(size)
            file.seek(max(path.stat().st_size - size, 0))
            return head + file.read()
    except OSError as error:
        raise FlowError(f"cannot read {path}: {error.strerror}") from None
