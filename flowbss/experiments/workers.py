"""Doing jobs here, in processes on this machine, or on a dask cluster, and saving each row."""

import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from flowbss.authoring.observer import Observer
from flowbss.errors import FlowError
from flowbss.experiments.axes import RECORDING
from flowbss.experiments.jobs import Job, cause
from flowbss.experiments.rows import Row, SavedRows
from flowbss.experiments.source_code import importing
from flowbss.numerics.threads import available_cores
from flowbss.values.devices import Device, check_device

CONNECT_SECONDS = 10  # so that a wrong address fails soon
RESUME = "with -o, the same command goes on from the rows that were saved"

Finished = Generator[tuple[str, Row], None, None]  # by key, as they finish
Calls = Mapping[str, Callable[[], Row]]


@dataclass(frozen=True)
class Workers:
    """`jobs` processes here, or the `cluster` at an address, and the hardware of each run."""

    jobs: int = 1
    cluster: str | None = None
    threads: int | None = None
    device: Device = "cpu"

    def __post_init__(self) -> None:
        for name, count in (("jobs", self.jobs), ("threads", self.threads)):
            if count is not None and count < 1:
                raise FlowError(f"the number of {name} must be 1 or more, not {count}")
        if self.cluster and self.jobs > 1:
            raise FlowError("give --jobs or --cluster, not both: a cluster has its own workers")
        if not self.cluster:  # a cluster's GPUs are not here
            check_device(self.device)
        if script := importing.get():
            raise FlowError(
                f"workers import {script} for its blocks, and that starts another sweep: put the "
                'sweep under `if __name__ == "__main__":`'
            )

    def complete(self, jobs: Sequence[Job], folder: Path | None, observer: Observer) -> list[Row]:
        """Each job's row: one saved in `folder` if that still holds, or else a new one."""
        saved = SavedRows(folder) if folder else None
        rows = {job.key: row for job in jobs if saved and (row := saved.find(job.key))}
        # Runs on one recording with one seed follow each other, so that they can reuse blocks.
        ordered = sorted(jobs, key=lambda job: (job.labels.get(RECORDING, ""), job.seed))
        waiting = {job.key: job for job in ordered if job.key not in rows}
        total = len(rows) + len(waiting)
        observer.progress("runs", len(rows), total)
        if waiting:
            with closing(self._finished(waiting)) as finished:
                for key, row in finished:
                    rows[key] = replace(row, labels=waiting[key].labels)
                    if saved:
                        saved.add(key, rows[key])
                    observer.progress("runs", len(rows), total)
        return [replace(rows[job.key], labels=job.labels) for job in jobs]

    def _finished(self, jobs: Mapping[str, Job]) -> Finished:
        processes = min(self.jobs, len(jobs))
        if processes == 1 and not self.cluster:
            return ((key, job.do(self.threads, self.device)) for key, job in jobs.items())
        for plugin in {plugin for job in jobs.values() for plugin in job.code.plugins}:
            if plugin.path is None:
                raise FlowError(
                    f"the block `{plugin.name}` is in no file that workers could import: "
                    "move it into a .py file, or run with one job"
                )
        # A cluster has a slot for each core already. Here, the processes share the cores out.
        threads = self.threads or (1 if self.cluster else max(1, available_cores() // processes))
        calls = {
            key: partial(job.do_in_worker, threads, self.device, os.getcwd())
            for key, job in jobs.items()
        }
        return _on_cluster(calls, self.cluster) if self.cluster else _in_processes(calls, processes)


def _keyed(key: str, call: Callable[[], Row]) -> tuple[str, Row]:
    return key, call()


def _end_with(parent: int) -> None:
    """Have this worker end when the sweep does, even if that is killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_processes(calls: Calls, processes: int) -> Finished:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(
        backend="loky", inner_max_num_threads=1, initializer=_end_with, initargs=(os.getpid(),)
    ):
        pool = Parallel(processes, return_as="generator_unordered", batch_size=1)
    try:
        yield from pool(delayed(_keyed)(key, call) for key, call in calls.items())
    except BrokenExecutor:
        raise FlowError(
            f"a worker process was killed, perhaps for lack of memory: try fewer --jobs; {RESUME}"
        ) from None


def _on_cluster(calls: Calls, address: str) -> Finished:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise FlowError("a cluster needs dask: in a clone, pip install '.[cluster]'") from None

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlowError(f"cannot reach a dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("flowbss").info("Waiting for a worker: `dask worker %s`", address)
        keys = {client.submit(call, pure=False): key for key, call in calls.items()}
        for future in as_completed(keys, loop=client.loop):
            try:
                row = future.result()
            except (CancelledError, OSError):
                raise FlowError(f"lost the cluster at {address}; {RESUME}") from None
            except Exception as error:  # such as a run that kills each worker that tries it
                row = Row(error=cause(error))
            yield keys[future], row
