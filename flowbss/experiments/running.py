"""Running a sweep."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from flowbss.authoring.observer import Observer
from flowbss.errors import FlowError
from flowbss.experiments.design import Design
from flowbss.experiments.recordings import Recording, find_recordings
from flowbss.experiments.results import Results, check_folder
from flowbss.experiments.workers import Workers
from flowbss.recording.methods import Method
from flowbss.values.devices import Device
from flowbss.wiring.graph import Graph


def sweep(
    graph: Method | list[Method],
    axes: Mapping[str, Any] | None = None,
    *,
    recordings: Iterable[str | os.PathLike[str] | Recording] = (),
    output: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    threads: int | None = None,
    device: Device = "cpu",
    observer: Observer | None = None,
    force: bool = False,
    **section: Any,
) -> Results:
    """Run `graph` for every combination of the `axes`, each seed and each of the `recordings`.

    `axes` and the other keys of a `sweep:` section (`seeds`, `average`, `by`, `metrics`,
    `figures`, `stats`, `baseline`) add to the graph's own. Rows and tables are saved in the folder
    `output`, and rows found there are reused; `force` replaces tables that were edited there.
    A list of methods in place of `graph` is the axis `method`. A run that fails raises nothing:
    see `Results.failed`.
    """
    workers = Workers(jobs, cluster, threads, device)
    if isinstance(graph, list | tuple):
        if not graph or "method" in (axes or {}):
            raise FlowError("name the methods once: as a list, or as the axis `method`")
        axes = {"method": list(graph), **(axes or {})}
        graph = graph[0]
    graph = graph if isinstance(graph, Graph) else Graph.load(graph)
    design = Design(graph, {"axes": axes or {}, **section})
    given = [recordings] if isinstance(recordings, str | os.PathLike) else list(recordings)
    found = [each for each in given if isinstance(each, Recording)]
    found += find_recordings(each for each in given if not isinstance(each, Recording))
    return carry_out(design, found, Path(output) if output else None, workers, observer, force)


def carry_out(
    design: Design,
    recordings: Sequence[Recording],
    output: Path | None,
    workers: Workers,
    observer: Observer | None = None,
    force: bool = False,
) -> Results:
    """Do every run of a checked design, and save the results if there is an `output` folder."""
    jobs = design.jobs(recordings)
    if output:
        check_folder(output, force)
    rows = workers.complete(jobs, output, observer or Observer())
    results = Results(rows, design.grid, design.quantities())
    if output:
        results.save(output, force=force)
    return results
