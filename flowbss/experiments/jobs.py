"""One run as a job that any process can do, and that ends in a row whatever happens."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flowbss.authoring.observer import Quiet
from flowbss.authoring.run import Run
from flowbss.errors import FlowError
from flowbss.experiments.digests import path_digest
from flowbss.experiments.rows import Row
from flowbss.experiments.source_code import Code
from flowbss.io.staging import Staging
from flowbss.values.devices import Device, check_device

Measured = tuple[dict[str, float], float]  # the figures, and the seconds that count


@dataclass(frozen=True)
class Job:
    """`work` to do inside a run. It must pickle, so it names its blocks and holds none.

    `key` is a digest of all that decides the row, except the contents of the files that it reads.
    Files that it writes go to `output`, or nowhere.
    """

    labels: dict[str, Any]
    key: str
    work: Callable[[Run], Measured]
    code: Code
    seed: int
    output: Path | None = None
    force: bool = False

    def do(self, threads: int | None, device: Device) -> Row:
        with nullcontext(self.output) if self.output else TemporaryDirectory() as folder:
            run = Run(seed=self.seed, threads=threads, device=device, observer=Quiet())
            run.staging = staging = _DigestingStaging(Path(folder), self.force)
            try:
                with run:
                    figures, seconds = self.work(run)
            except Exception as error:  # one run's failure, even a plug-in's bug, stops no other
                return Row(error=cause(error) + self.code.place_of(error), warnings=run.warnings)
        written = {str(path): path_digest(path) for path in run.files if self.output}
        return Row({}, figures, seconds, run.warnings, files=staging.read | written)

    def do_in_worker(self, threads: int | None, device: Device, working_directory: str) -> Row:
        try:
            os.chdir(working_directory)  # a worker outlives a sweep, and paths may be relative
            self.code.load()
            check_device(device)
        except Exception as error:
            return Row(error=cause(error))
        return self.do(threads, device)


def cause(error: BaseException) -> str:
    """An error in one line."""
    kind = "" if isinstance(error, FlowError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())


class _DigestingStaging(Staging):
    """Takes the digest of each file as a block is about to read it."""

    def __init__(self, folder: Path, force: bool) -> None:
        super().__init__(folder, force)
        self.read: dict[str, str] = {}

    def protect(self, path: Path) -> None:
        super().protect(path)
        self.read[str(path)] = path_digest(path)
