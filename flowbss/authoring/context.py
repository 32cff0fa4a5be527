"""What a run offers to the block that is running."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flowbss.authoring.paths import reachable
from flowbss.errors import FlowError
from flowbss.values.segments import Stretch

if TYPE_CHECKING:
    from flowbss.authoring.run import Run

ContextCall = tuple[Callable[..., object], Any]  # a method of Context, and its argument


@dataclass
class BlockLog:
    """What one block did through its Context, which decides whether and how it can be reused."""

    calls: list[ContextCall] = field(default_factory=list)  # to repeat when it is reused
    writes: bool = False  # a file or a picture, so it must run every time
    unwanted: set[str] = field(default_factory=set)  # outputs that it may have left empty


@dataclass
class RecordingPart:
    """The `stretches` of a long recording that a run takes, and each block's state by its name."""

    stretches: Sequence[Stretch] = ()
    recalled: Mapping[str, Any] = field(default_factory=dict)  # from earlier runs
    remembered: dict[str, Any] = field(default_factory=dict)  # for later ones


class Context:
    """What a block gets by giving `run` a parameter of this type."""

    def __init__(self, name: str, run: "Run") -> None:
        self.name = name
        self._run, self._log = run, run.logs[name]

    @cached_property
    def rng(self) -> "np.random.Generator":
        """Seeded by the run's seed and the block's name, so other blocks cannot disturb it."""
        return np.random.default_rng([self._run.seed, *self.name.encode()])

    def progress(self, total: int) -> Iterator[int]:
        """`range(total)`, shown as a progress bar."""
        for done in range(total):
            self._run.observer.progress(self.name, done, total)
            yield done

    def warn(self, message: str) -> None:
        """Tell the user something about the result, once however often it is said."""
        if (Context.warn, message) not in self._log.calls:
            self._log.calls.append((Context.warn, message))
            self._run.warn(f"`{self.name}`: {message}")

    def note(self, message: str) -> None:
        """Tell the user in a sentence what was found. The command prints it with the result."""
        self._log.calls.append((Context.note, message))
        if message not in self._run.notes:
            self._run.notes.append(message)

    def show(self, picture: Any) -> None:
        """Add a plot's Picture to the result."""
        self._log.writes = True
        self._run.pictures[self.name] = picture

    def wants(self, output: str) -> bool:
        """Whether anything reads that output. If not, an optional one may be left empty."""
        if not (wanted := (self.name, output) in self._run.wanted):
            self._log.unwanted.add(output)
        return wanted

    @property
    def stretches(self) -> Sequence[Stretch]:
        """The parts of a long recording that this run takes. With none, it takes all of it."""
        return self._run.part.stretches

    def remember(self, state: Any) -> None:
        """Keep what this block learned or decided, for its later runs on the same recording."""
        self._run.part.remembered[self.name] = state

    def recall(self) -> Any:
        """What this block last remembered of the same recording, or None in its first run.

        Only a long recording is run more than once: first its excerpts, then each segment.
        """
        return self._run.part.recalled.get(self.name)

    def input_file(self, path: str | Path) -> Path:
        """A file to read. The run will refuse to overwrite it."""
        if not os.path.isfile(reachable(path)):
            problem = "is not a file" if os.path.exists(path) else "does not exist"
            raise FlowError(f"{path} {problem}")
        self._log.calls.append((Context.input_file, path))
        self._run.staging.protect(Path(path))
        return Path(path)

    def input_folder(self, path: str | Path) -> Path:
        """A folder whose list of files the result depends on."""
        if not os.path.isdir(reachable(path)):
            raise FlowError(f"{path} is not a folder")
        self._log.calls.append((Context.input_folder, path))
        self._run.staging.protect(Path(path))
        return Path(path)

    def output_file(self, path: str | Path) -> Path:
        """Where to write `path`. It gets its name, in the output folder, when the run succeeds."""
        self._log.writes = True
        return self._run.staging.stage(path)

    def destination(self, path: str | Path) -> Path:
        """Where `path` will be when the run succeeds. Raises if it may not be written."""
        self._log.writes = True
        self._run.staging.check(destination := self._run.staging.folder / path)
        return destination

    def retire_file(self, path: Path, remove: bool) -> None:
        """Name a file that an earlier run left, or `remove` it if it is as flowbss wrote it."""
        self._log.writes = True
        self._run.staging.retire(path, remove)
