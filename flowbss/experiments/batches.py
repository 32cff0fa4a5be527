"""Separating many recordings, each into a folder of its own."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Any

from flowbss.authoring.observer import Observer
from flowbss.authoring.run import Run
from flowbss.errors import listing
from flowbss.experiments.digests import digest
from flowbss.experiments.folder_trees import mirrored
from flowbss.experiments.jobs import Job, Measured
from flowbss.experiments.recipe import steps_of
from flowbss.experiments.rows import Row
from flowbss.experiments.source_code import Code
from flowbss.experiments.workers import Workers
from flowbss.io.staging import Staging
from flowbss.recording import probes
from flowbss.recording.files import PathName, as_paths, separate_recording
from flowbss.recording.methods import Method, configured
from flowbss.recording.options import Channels, FileOptions
from flowbss.recording.outputs import writer_for
from flowbss.values.devices import Device
from flowbss.wiring.graph import Graph


def batch(
    inputs: PathName | Iterable[PathName],
    output: PathName,
    *,
    pattern: str | None = None,
    method: Method = "auto",
    sources: int | None = None,
    images: bool = False,
    format: str | None = None,
    start: float = 0,
    duration: float | None = None,
    channels: Channels | None = None,
    rate: float | None = None,
    seed: int = 0,
    jobs: int = 1,
    cluster: str | None = None,
    threads: int | None = None,
    device: Device = "cpu",
    observer: Observer | None = None,
    force: bool = False,
    **params: Any,
) -> dict[Path, Row]:
    """Separate each of the files among `inputs` and in their folders, as `flowbss batch` does.

    It returns each recording's row, by the folder that holds its sources. A recording that fails
    raises nothing: its row has an `error`. One that was done before is not done again.
    """
    workers = Workers(jobs, cluster, threads, device)
    graph = configured(method, sources, images, params)
    options = FileOptions(format, start, duration, channels, rate)
    skipped = defaultdict[str, list[Path]](list)
    folders = mirrored(list(map(Path, as_paths(inputs))), Path(output).absolute(), pattern, skipped)
    for file, folder in folders.items():
        Staging(folder, force).require_made_from([file])
    work = _jobs(graph, replace(options, channels=options.picked), folders, seed, force)
    if skipped:
        named = (f"{listing(paths, 5)} ({kind})" for kind, paths in skipped.items())
        logging.getLogger("flowbss").warning("Left out %s.", "; ".join(named))
    rows = workers.complete(work, Path(output), observer or Observer())
    return dict(zip(folders.values(), rows, strict=True))


def _jobs(
    graph: Graph, options: FileOptions, folders: dict[Path, Path], seed: int, force: bool
) -> list[Job]:
    plan = graph.plan()
    steps = steps_of(plan)
    code = Code.of(step.type for step in steps)
    outlets = {name: outlet[:2] for name, outlet in plan.outputs.items()}
    shared = digest(code.digest, steps, outlets, astuple(options), seed)
    jobs = []
    for file, folder in folders.items():
        writer_for([str(file)], options.format)  # a wrong format is one error, not one a file
        # Made here, as a run removes the empty folders that it made while another may need them.
        with suppress(OSError):  # its run will say why
            folder.parent.mkdir(parents=True, exist_ok=True)
        work, key = partial(_separate, graph, str(file), options), digest(shared, file, folder)
        jobs.append(Job({"file": str(file)}, key, work, code, seed, folder, force))
    return jobs


def _separate(graph: Graph, file: str, options: FileOptions, run: Run) -> Measured:
    sources = separate_recording(graph, [file], options, run)["sources"]
    run.staging.renew(probes.FOLDER)
    return {"sources": sources.shape.sources}, sum(run.seconds.values())
