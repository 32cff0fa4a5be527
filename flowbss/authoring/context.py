"""A run, and what it offers to the block that is running."""

import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from flowbss.authoring.paths import reachable
from flowbss.errors import FlowError, FlowWarning
from flowbss.io.staging import Staging
from flowbss.numerics.threads import using_gpu, using_threads
from flowbss.values.devices import Device, check_device, to_gpu, to_host
from flowbss.values.segments import Stretch

if TYPE_CHECKING:
    from flowbss.authoring.block import Block

Remark = tuple[Callable[..., object], Any]  # a method of Context, and what a block passed to it


class Observer:
    """Hears of a run's progress and warnings. This one is quiet, and warns as Python does."""

    def progress(self, block: str, done: int, total: int | None) -> None:
        """`block` has started (`total` is None), or has done `done` steps of `total`."""

    def gave(self, block: str, outputs: Mapping[str, Any]) -> None:
        """A block of a graph has run, and these are its outputs by port, perhaps on a GPU."""

    def warning(self, message: str) -> None:
        warnings.warn(message, FlowWarning, stacklevel=2)


class Quiet(Observer):
    """Shows no warning. The run still lists them, for a caller who reports them otherwise."""

    def warning(self, message: str) -> None:
        pass


class Run:
    """Owns the seed, the hardware, the timing and the files of the blocks that run inside it.

    It is a context manager: the files appear when the `with` ends without an error. Only with
    `force` do they replace files that flowbss did not write, or that were edited since.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        output: str | os.PathLike[str] = ".",
        threads: int | None = None,
        device: Device = "cpu",
        observer: Observer | None = None,
        force: bool = False,
    ) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise FlowError(f"the seed must be a whole number, 0 or more, not {seed!r}")
        if threads is not None and threads < 1:
            raise FlowError(f"the number of threads must be 1 or more, not {threads}")
        check_device(device)
        self.seed, self.device, self.threads = seed, device, threads
        self.staging = Staging(Path(output), force)
        self.observer = observer or Observer()
        self.seconds: dict[str, float] = {}
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.pictures: dict[str, Any] = {}  # by block: those that went to no file
        self.stretches: Sequence[Stretch] = ()  # of a long recording, that this run hears
        self.remembered: dict[str, Any] = {}  # by block, in this run
        self.recalled: Mapping[str, Any] = {}  # from earlier runs on the same recording
        self.remarks: dict[str, list[Remark]] = {}  # by block: what to repeat if it is reused
        self.writers: set[str] = set()  # the blocks that asked where to write
        self.probed: dict[str, Any] = {}  # by wire: the scheduler puts each one's value here
        self.wanted: set[tuple[str, str]] = set()  # the outputs that are read, as (block, port)
        self.spared: set[tuple[str, str]] = set()  # those that a block was told are not
        self.reused: list[str] = []  # the blocks whose outputs an earlier run gave
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        self._resources.enter_context(using_threads(self.threads))
        self._resources.callback(self.staging.close)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._resources:
            if error_type is None:
                for notice in self.staging.commit():
                    Context("write", self).warn(notice)

    @property
    def files(self) -> list[Path]:
        """The files that the run writes."""
        return list(self.staging.staged)

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.observer.warning(message)

    def placed(self, name: str, block: "Block", inputs: dict[str, Any]) -> dict[str, Any]:
        """The inputs of `block`, moved to where it will run."""
        if self.device == "cpu":
            return inputs
        move = to_gpu if block.suits_gpu() else to_host
        with self.step(name):
            return {port: move(value) for port, value in inputs.items()}

    def hardware_of(self, block: "Block") -> AbstractContextManager[None]:
        """Inside it, work is cut up to suit where `block` runs."""
        return using_gpu() if self.device == "cuda" and block.suits_gpu() else nullcontext()

    def call(self, name: str, block: "Block", inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Run one block under `name`, and return its outputs by port."""
        ports = block.ports()
        with self.step(name) as context, self.hardware_of(block):
            extra = {ports.context: context} if ports.context else {}
            return ports.unpack(block.run(**inputs, **extra))

    @contextmanager
    def step(self, name: str) -> Iterator["Context"]:
        """Work that is shown, timed and named in errors as a block's is."""
        self.observer.progress(name, 0, None)
        start = time.perf_counter()
        try:
            yield Context(name, self)
        except FlowError as error:
            raise FlowError(f"`{name}`: {error}") from error
        except OSError as error:  # a full disk, say
            raise FlowError(f"`{name}`: {error.filename or 'a file'}: {error.strerror}") from error
        except MemoryError as error:
            raise FlowError(f"`{name}` ran out of memory: {error}") from error
        finally:
            self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start


class Context:
    """What a block gets by giving `run` a parameter of this type."""

    def __init__(self, name: str, run: Run) -> None:
        self.name = name
        self._run = run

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
        if (Context.warn, message) not in self._run.remarks.get(self.name, ()):
            self._remark(Context.warn, message)
            self._run.warn(f"`{self.name}`: {message}")

    def note(self, message: str) -> None:
        """Tell the user in a sentence what was found. The command prints it with the result."""
        self._remark(Context.note, message)
        if message not in self._run.notes:
            self._run.notes.append(message)

    def show(self, picture: Any) -> None:
        """Add a plot's Picture to the result."""
        self._run.writers.add(self.name)
        self._run.pictures[self.name] = picture

    def wants(self, output: str) -> bool:
        """Whether anything reads that output. If not, an optional one may be left empty."""
        if not (wanted := (self.name, output) in self._run.wanted):
            self._run.spared.add((self.name, output))
        return wanted

    @property
    def stretches(self) -> Sequence[Stretch]:
        """The parts of a long recording that this run hears. With none, it hears all of it."""
        return self._run.stretches

    def remember(self, state: Any) -> None:
        """Say what this block learned or decided, for its later runs on the same recording."""
        self._run.remembered[self.name] = state

    def recall(self) -> Any:
        """What this block last remembered of the same recording, or None in its first run.

        Only a long recording is run more than once: first its excerpts, then each segment.
        """
        return self._run.recalled.get(self.name)

    def input_file(self, path: str | Path) -> Path:
        """A file to read. The run will refuse to overwrite it."""
        if not os.path.isfile(reachable(path)):
            problem = "is not a file" if os.path.exists(path) else "does not exist"
            raise FlowError(f"{path} {problem}")
        self._remark(Context.input_file, path)
        self._run.staging.protect(Path(path))
        return Path(path)

    def input_folder(self, path: str | Path) -> Path:
        """A folder whose list of files the result depends on."""
        if not os.path.isdir(reachable(path)):
            raise FlowError(f"{path} is not a folder")
        self._remark(Context.input_folder, path)
        self._run.staging.protect(Path(path))
        return Path(path)

    def output_file(self, path: str | Path) -> Path:
        """Where to write `path`. It gets its name, in the output folder, when the run succeeds."""
        self._run.writers.add(self.name)
        return self._run.staging.stage(path)

    def destination(self, path: str | Path) -> Path:
        """Where `path` will be when the run succeeds. Raises if it may not be written."""
        self._run.writers.add(self.name)
        self._run.staging.check(destination := self._run.staging.folder / path)
        return destination

    def retire_file(self, path: Path, remove: bool) -> None:
        """Name a file that an earlier run left, or `remove` it if it is as flowbss wrote it."""
        self._run.writers.add(self.name)
        self._run.staging.retire(path, remove)

    def _remark(self, method: Callable[..., object], argument: object) -> None:
        self._run.remarks.setdefault(self.name, []).append((method, argument))
