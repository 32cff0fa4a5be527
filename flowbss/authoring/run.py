"""A run: what all the blocks that work for one result share."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from flowbss.authoring.context import BlockLog, Context, RecordingPart
from flowbss.authoring.observer import Observer
from flowbss.errors import FlowError
from flowbss.io.staging import Staging
from flowbss.numerics.threads import using_gpu, using_threads
from flowbss.values.devices import Device, check_device, to_gpu, to_host

if TYPE_CHECKING:
    from flowbss.authoring.block import Block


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
        self.probed: dict[str, Any] = {}  # by wire: the scheduler puts each one's value here
        self.reused: list[str] = []  # the blocks whose outputs an earlier run gave
        self.wanted: set[tuple[str, str]] = set()  # the outputs that are read, as (block, port)
        self.logs = defaultdict[str, BlockLog](BlockLog)
        self.part = RecordingPart()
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
    def step(self, name: str) -> Iterator[Context]:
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
