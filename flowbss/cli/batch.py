"""`flowbss batch`."""

import json
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowbss.cli import options
from flowbss.cli.sweep import Cluster, Jobs, print_outcome
from flowbss.cli.terminal import progress_bar
from flowbss.errors import counted

if TYPE_CHECKING:
    from flowbss.cli.recording import Handling
    from flowbss.context import Run
    from flowbss.experiments.jobs import Job, Measured
    from flowbss.graph import Graph


def batch(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="DIR_OR_FILE...", help="Each file is one whole recording."),
    ],
    output: options.Output,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="GLOB", help="Which files to take in folders; by default all audio."),
    ] = None,
    method: options.Method = "auto",
    sources: options.Sources = None,
    images: options.Images = False,
    form: options.Format = None,
    start: options.Start = 0,
    duration: options.Duration = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    sets: options.Sets = None,
    swaps: options.Swaps = None,
    plugins: options.Plugins = None,
    seed: options.Seed = 0,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Separate many recordings, each into a folder of its own. It resumes where it stopped."""
    from flowbss.cli.recording import Handling
    from flowbss.experiments.corpus import mirrored
    from flowbss.experiments.workers import Workers

    workers = Workers(jobs, cluster, threads)
    graph = options.changed(options.method_graph(method, sources, images), swaps, sets)
    handling = Handling(start, duration, rate, options.channel_list(channels), form)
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
    graph: "Graph", handling: "Handling", folders: dict[Path, Path], seed: int
) -> list["Job"]:
    from flowbss.cli.recording import writer_for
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


def _separate(graph: "Graph", file: str, handling: "Handling", run: "Run") -> "Measured":
    from flowbss.cli.recording import separate_recording

    found = separate_recording(graph, [file], handling, run)
    return {"sources": found.shape.sources}, sum(run.seconds.values())
