"""`flowbss batch`."""

import json
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowbss.cli import options
from flowbss.cli.options import option
from flowbss.cli.terminal import progress_bar
from flowbss.errors import counted

if TYPE_CHECKING:
    from flowbss.context import Run
    from flowbss.experiments.jobs import Job, Measured
    from flowbss.graph import Graph


def batch(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="DIR_OR_FILE", help="Each file is one whole recording."),
    ],
    output: options.Output,
    *,
    pattern: Annotated[
        str | None, option("GLOB", "Which files to take in folders; by default all audio.")
    ] = None,
    method: options.Method,
    handling: options.Handling,
    changes: options.Changes,
    seed: options.Seed = 0,
    parallel: options.Parallel,
    as_json: options.Json = False,
) -> None:
    """Separate many recordings, each into a folder of its own. It resumes where it stopped."""
    from flowbss.cli.summary import print_outcome
    from flowbss.experiments.corpus import mirrored

    workers = parallel.workers()
    graph = method.graph(changes)
    folders = mirrored(inputs, output.absolute(), pattern)
    with progress_bar() as bar:
        rows = workers.complete(_jobs(graph, handling, folders, seed), output, bar)
    failed = sum(bool(row.error) for row in rows)
    if as_json:
        records = [
            {**row.labels, "folder": str(folder)}
            | {name: getattr(row, name) for name in ("seconds", "reused", "warnings", "error")}
            for row, folder in zip(rows, folders.values(), strict=True)
        ]
        print(json.dumps({"recordings": records}, indent=2))
    else:
        print(f"separated {len(rows) - failed} of {counted(len(rows), 'recording')} into {output}")
    print_outcome(rows)
    raise typer.Exit(1 if failed else 0)


def _jobs(
    graph: "Graph", handling: options.Handling, folders: dict[Path, Path], seed: int
) -> list["Job"]:
    from flowbss.cli.outputs import writer_for
    from flowbss.experiments.digests import digest
    from flowbss.experiments.jobs import Job
    from flowbss.experiments.recipe import steps_of
    from flowbss.experiments.source_code import Code

    plan = graph.validate()
    steps = steps_of(plan)
    code = Code.of(step.type for step in steps)
    shared = digest(code.digest, steps, plan.outputs["sources"][:2], astuple(handling), seed)
    jobs = []
    for file, folder in folders.items():
        writer_for([str(file)], handling.format)  # a wrong format is one error, not one a file
        # Made here, as a run removes the empty folders that it made while another may need them.
        with suppress(OSError):  # its run will say why
            folder.parent.mkdir(parents=True, exist_ok=True)
        work, key = partial(_separate, graph, str(file), handling), digest(shared, file, folder)
        jobs.append(Job({"file": str(file)}, key, work, code, seed, folder))
    return jobs


def _separate(graph: "Graph", file: str, handling: options.Handling, run: "Run") -> "Measured":
    from flowbss.cli.recording import separate_recording

    found, _ = separate_recording(graph, [file], handling, run)
    return {"sources": found.shape.sources}, sum(run.seconds.values())
