"""Running a sweep."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from flowbss.context import Observer
from flowbss.experiments.design import Design
from flowbss.experiments.recordings import Recording, find_recordings
from flowbss.experiments.results import Results
from flowbss.experiments.trial import attempt
from flowbss.graph import Graph


def sweep(
    graph: str | os.PathLike[str] | Graph,
    axes: Mapping[str, Any] | None = None,
    *,
    recordings: Iterable[str | os.PathLike[str]] = (),
    threads: int | None = None,
    **section: Any,
) -> Results:
    """Run `graph` for every combination of the `axes`, each seed and each folder of `recordings`.

    `axes` and the other keys of a `sweep:` section (`seeds`, `average`, `by`, `figures`, `stats`,
    `baseline`) add to the graph's own.
    """
    graph = graph if isinstance(graph, Graph) else Graph.load(graph)
    design = Design(graph, {"axes": axes or {}, **section})
    return carry_out(design, find_recordings(recordings), threads, Observer())


def carry_out(
    design: Design, recordings: Sequence[Recording], threads: int | None, observer: Observer
) -> Results:
    trials, rows = design.trials(recordings), []
    for done, (labels, trial) in enumerate(trials):
        observer.progress("sweep", done, len(trials))
        rows.append(replace(attempt(trial, threads), labels=labels))
    return Results(rows, design.grid)
