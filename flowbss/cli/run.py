"""`flowbss run`."""

import time
from dataclasses import asdict
from pathlib import Path

import typer

from flowbss.cli import options
from flowbss.cli.terminal import progress_bar
from flowbss.errors import FlowError, listing


def run(
    context: typer.Context,
    name: options.GraphName,
    *,
    output: options.Output = Path(),
    changes: options.Changes,
    seed: options.Seed = 0,
    hardware: options.Hardware,
    probe: options.Probe = None,
    report: options.Report = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a graph. `flowbss run demo` needs no files."""
    start = time.perf_counter()
    from flowbss.authoring.run import Run
    from flowbss.cli.summary import print_summary
    from flowbss.recording.inspection import Inspection
    from flowbss.views.plots.pictures import write_pictures
    from flowbss.wiring.graph import Graph
    from flowbss.wiring.scheduler import Result

    graph = changes.made_to(Graph.load(name))
    if inputs := graph.definition.inputs:
        raise FlowError(
            f"`{name}` needs the input {listing(inputs)}: use it inside another graph, or if it is "
            f"a method, as `flowbss separate FILE -o DIR --method {name}`"
        )
    sinks = (t for t in graph.plan().tasks if t.block.side_effects or t.block.output_paths())
    if not graph.definition.outputs and not any(sinks) and not probe:
        raise FlowError(
            f"`{name}` would give nothing: add `outputs:`, or a block such as `write_audio`"
        )
    with (
        progress_bar() as bar,
        Run(seed=seed, output=output, observer=bar, force=force, **asdict(hardware)) as job,
    ):
        inspection = Inspection(graph, job, probe or (), report and context.obj, graph.name)
        outputs = dict(graph.run_within(job, {}))
        write_pictures(job)
        inspection.write(outputs)
    print_summary(Result(outputs, job), time.perf_counter() - start, as_json)
