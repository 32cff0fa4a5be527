"""`flowbss run`."""

import time
from pathlib import Path

import typer

from flowbss.cli import options
from flowbss.cli.terminal import progress_bar
from flowbss.errors import FlowError, listing


def run(
    context: typer.Context,
    name: options.GraphName,
    output: options.Output = Path(),
    sets: options.Sets = None,
    swaps: options.Swaps = None,
    plugins: options.Plugins = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    report: options.Report = False,
    as_json: options.Json = False,
) -> None:
    """Run a graph. `flowbss run demo` needs no files."""
    start = time.perf_counter()
    from flowbss.cli.summary import print_summary
    from flowbss.context import Run
    from flowbss.graph import Graph

    graph = options.changed(Graph.load(name), swaps, sets)
    if inputs := graph.definition.inputs:
        raise FlowError(
            f"`{name}` needs the input {listing(inputs)}: use it inside another graph, or if it is "
            f"a method, as `flowbss separate FILE -o DIR --method {name}`"
        )
    if not graph.definition.outputs and not any(
        t.block.output_paths() for t in graph.validate().tasks
    ):
        raise FlowError(
            f"`{name}` would give nothing: add `outputs:`, or a block such as `write_audio`"
        )
    with progress_bar() as bar, Run(seed=seed, output=output, threads=threads, observer=bar) as job:
        page = options.start_report(context, graph, job, graph.name) if report else None
        result = graph.run_within(job, {})
        if page:
            page.write(result)
    print_summary(result, job, time.perf_counter() - start, as_json)
