"""Written files appear together, whole, and only when a run succeeds."""

import os
import platform
import re
import secrets
import time
import zlib
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from flowbss.errors import FlowError, listing
from flowbss.io.manifest import Entry, Manifest, file_digest

HOST = zlib.crc32(ascii(platform.node()).encode())
PARTIAL = re.compile(r"\.[0-9a-f]{12}(?:-(\d+)-(\d+))?\.partial(?:\.\w+)?")  # host and process
ABANDONED_SECONDS = 7 * 86_400  # a temporary file from another host is removed after this long


class Staging:
    """Hands out temporary paths beside the files to be written, then renames or removes them.

    It replaces only files that are as the folder's Manifest lists them, unless told to `force`.
    `series` names a set of files such as `source_{n}.wav`. If it is given, the files that the last
    run of that series left in the output folder are removed, so that none passes for a new one. A
    run that writes nothing removes nothing.
    """

    def __init__(self, folder: Path, force: bool = False) -> None:
        self.folder, self.force, self.series = folder, force, ""
        self.staged: dict[Path, Path] = {}  # destination: temporary file
        self._real_paths: set[str] = set()
        self._series_of: dict[Path, str] = {}
        self._inputs: list[Path] = []
        self._stale: dict[Path, bool] = {}  # whether it may be removed
        self._new_folders: list[Path] = []

    def protect(self, path: Path) -> None:
        """Note a file that the run reads, so that it is never overwritten."""
        self._inputs.append(path)

    def require_writable(self, path: str | Path) -> None:
        """Raise now if `path` could not be written later. It leaves nothing behind."""
        with closing(Staging(self.folder, self.force)) as trial:
            trial._inputs = self._inputs
            trial.stage(path)

    def require_inside(self, path: str) -> None:
        """Raise if `path` seems to lie in the output folder, but a link leads it out."""
        parent = Path(os.path.realpath((self.folder / path).parent))
        seems_inside = not os.path.isabs(path) and ".." not in Path(path).parts
        if seems_inside and not parent.is_relative_to(os.path.realpath(self.folder)):
            raise FlowError(
                f"a link leads {self.folder / path} into {parent}, but a graph writes only inside "
                "the output folder: remove the link, or choose the folder with -o"
            )

    def require_made_from(self, files: Sequence[str | Path], names: Collection[str] = ()) -> None:
        """Raise if the folder, or those `names` in it, hold the results of other `files`.

        For results that are named after their input, as recorders give many takes one name.
        """
        for entry in () if self.force else Manifest(self.folder).from_other_inputs(files):
            if entry.name in names or not names:
                others = [path for path in entry.inputs if not path.endswith(".yaml")]
                origin = f"{listing(others, 3)}, not from {listing(files, 3)}"
                if reused := [file for file in files if os.path.realpath(file) in others]:
                    origin = f"another recording, which was then at {listing(reused, 3)}"
                raise FlowError(
                    f"{self.folder / entry.name} was made from {origin}: write elsewhere, or "
                    "replace it with --force"
                )

    def retire(self, path: Path, remove: bool) -> None:
        """See that `path` does not pass for this run's: `remove` it if it is ours, or name it."""
        self._stale.setdefault(path, remove)

    def renew(self, subfolder: str, files: Collection[Path] = ()) -> None:
        """Make the staged `files` the series of that subfolder, in place of the last run's."""
        self._series_of |= dict.fromkeys(files, subfolder)
        if not (folder := self.folder / subfolder).is_symlink():
            for path, series in _series_in(folder).items():
                if series == subfolder:
                    self.retire(path, remove=True)

    def stage(self, path: str | Path) -> Path:
        """An empty temporary file that becomes `path`, relative to the output folder."""
        destination = self.folder / path
        if (real := os.path.realpath(destination)) in self._real_paths:
            raise FlowError(f"{destination} would be written twice: give each file its own path")
        self.check(destination)
        self._real_paths.add(real)
        self._series_of[destination] = self.series if len(Path(path).parts) == 1 else ""
        self.staged[destination] = temporary = _partial(destination)
        try:
            self._make_folder(destination.parent)
            temporary.touch(exist_ok=False)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise FlowError(f"cannot write in {destination.parent}: {cause}") from None
        return temporary

    def check(self, destination: Path) -> None:
        """Raise if `destination` may not be written."""
        if os.path.exists(destination) and not os.path.isfile(destination):
            kind = "a folder" if os.path.isdir(destination) else "a device or a pipe"
            raise FlowError(f"cannot write {destination}: it is {kind}")
        if self.is_input(destination):
            raise FlowError(f"{destination} is an input and would be overwritten: write elsewhere")
        if os.path.lexists(destination) and not self.force and not _is_ours(destination):
            raise FlowError(
                f"{destination} exists and flowbss did not write it, or it has been edited: "
                "move it, write elsewhere, or replace it with --force"
            )

    def commit(self, recorded: bool = True) -> list[str]:
        """Give every staged file its name, or none of them. Returns what the user should know."""
        if not self.staged:
            return []
        for destination in self.staged:
            self.check(destination)  # again, as it may have been read or edited in the meantime
        for path, series in _series_in(self.folder).items() if self.series else ():
            self.retire(path, series == self.series)
        stale = [p for p in self._stale if p not in self.staged and os.path.lexists(p)]
        stale = [path for path in stale if not self.is_input(path)]
        removed = [path for path in stale if self._stale[path] and _is_ours(path)]
        folders = {destination.parent for destination in self.staged}
        try:
            for folder in folders if recorded else ():
                self._add_to_manifest(folder)
            _exchange(self.staged, removed)
        except OSError as error:
            raise FlowError(
                f"cannot write {error.filename or self.folder} ({error.strerror}), so no file was "
                "changed: close any program that has it open, or write elsewhere"
            ) from None
        self._new_folders.clear()
        for folder in folders:
            _remove_abandoned(folder)
        others = [path for path in stale if path not in removed]
        told = {"removed what an earlier run left": removed, "not from this run, and kept": others}
        return [f"{what}: {', '.join(map(str, paths))}" for what, paths in told.items() if paths]

    def close(self) -> None:
        """Remove whatever was not committed, and the folders that were made for it."""
        for temporary in self.staged.values():
            with suppress(OSError):
                temporary.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()

    def _add_to_manifest(self, folder: Path) -> None:
        inputs = {os.path.realpath(p): file_digest(p) for p in self._inputs if p.is_file()}
        Manifest(folder).add(
            Entry(path.name, file_digest(temporary), inputs, self._series_of[path])
            for path, temporary in self.staged.items()
            if path.parent == folder
        )

    def is_input(self, path: Path) -> bool:
        return os.path.exists(path) and any(p.exists() and p.samefile(path) for p in self._inputs)

    def _make_folder(self, folder: Path) -> None:
        missing = [path for path in (folder, *folder.parents) if not os.path.exists(path)]
        self._new_folders += reversed(missing)
        folder.mkdir(parents=True, exist_ok=True)


def _series_in(folder: Path) -> dict[Path, str]:
    """The series of each file that has one. A manifest cannot name a file outside its folder."""
    entries = Manifest(folder).latest.values()
    return {folder / e.name: e.series for e in entries if e.series and e.name == Path(e.name).name}


def _is_ours(path: Path) -> bool:
    return Manifest(path.parent).vouches_for(path.name)


def _partial(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}-{HOST}-{os.getpid()}.partial{path.suffix}")


def _exchange(staged: dict[Path, Path], removed: list[Path]) -> None:
    """The old files step aside first, so that they can come back if one of them is held open."""
    aside = {path: _partial(path) for path in (*staged, *removed) if os.path.lexists(path)}
    with ExitStack() as undo:
        for old, new in (*aside.items(), *((file, path) for path, file in staged.items())):
            old.replace(new)
            undo.callback(new.replace, old)
        undo.pop_all()
    for path in aside.values():
        with suppress(OSError):
            path.unlink()


def _remove_abandoned(folder: Path) -> None:
    """The temporary files of runs that were killed."""
    for path in folder.glob(".*.partial*"):
        if match := PARTIAL.fullmatch(path.name):
            import psutil

            ended = match[1] == str(HOST) and not psutil.pid_exists(int(match[2]))
            with suppress(OSError):
                if ended or time.time() - path.lstat().st_ctime > ABANDONED_SECONDS:
                    path.unlink()
