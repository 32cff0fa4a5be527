"""`flowbss sweep`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.options import option
from flowbss.cli.terminal import progress_bar
from flowbss.errors import FlowError

NAMES = "NAME,..."


def sweep(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            metavar="GRAPH", help="A YAML file or a shipped name; or methods, as auto,auxiva."
        ),
    ],
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FOLDER...]", help="Recordings to score a method on, one a folder."
        ),
    ] = None,
    *,
    output: Annotated[
        Path | None, option("DIR", "Save the rows here, and resume from them.", "-o", "--output")
    ] = None,
    sets: Annotated[
        list[str] | None,
        option(
            "KEY=A,B",
            "An axis of values (fft_size=1024,2048), or of pairs ('a,b=[1,2],[3,4]').",
            "--set",
        ),
    ] = None,
    swaps: Annotated[
        list[str] | None, option("BLOCK=A,B", "An axis of types, called BLOCK.type.", "--swap")
    ] = None,
    plugins: options.Plugins = None,
    seeds: Annotated[str | None, option("N", "How many seeds, or a list: 3,4 or [3].")] = None,
    average: Annotated[str | None, option(NAMES, "Axes to average over, like seeds.")] = None,
    by: Annotated[
        str | None, option(NAMES, "Give each recording or seed a line of its own.")
    ] = None,
    figures: Annotated[
        str | None, option(NAMES, "The figures to show, such as sdr,seconds.")
    ] = None,
    stats: Annotated[str | None, option(NAMES, "Any of mean, sd, min and max.")] = None,
    baseline: Annotated[
        list[str] | None, option("AXIS=VALUE", "Add paired differences from this value.")
    ] = None,
    mixture: Annotated[str, option("PATTERN", "A folder's mixture files.")] = "mix*",
    references: Annotated[str, option("PATTERN", "A folder's true sources.")] = "ref*",
    chart: Annotated[Path | None, option("FILE", "Draw the table, as PNG, SVG or PDF.")] = None,
    parallel: options.Parallel,
    report: options.Report = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run a graph over a grid of values, seeds and recordings, and tabulate its scores."""
    from flowbss.cli.axes import section_of
    from flowbss.cli.summary import print_outcome
    from flowbss.experiments.chart import check_chart_path, save_chart
    from flowbss.experiments.design import Design
    from flowbss.experiments.grid import split
    from flowbss.experiments.recordings import find_recordings
    from flowbss.experiments.report import write_sweep_report
    from flowbss.experiments.running import carry_out
    from flowbss.io.staging import Staging
    from flowbss.views.report.page import FILE_NAME
    from flowbss.wiring.graph import Graph

    workers = parallel.workers()
    if chart:
        check_chart_path(chart, force)
    if report:
        Staging(output or Path(), force).probe(FILE_NAME)
    methods = [name] if os.path.isfile(name) else list(split(name))
    if not all(methods):
        raise FlowError(f"`{name}` lacks a name: write the methods as auto,auxiva, with no spaces")
    lists = {"average": average, "by": by, "figures": figures, "stats": stats}
    design = Design(
        Graph.load(methods[0]), section_of(methods, swaps or [], sets or [], seeds, baseline, lists)
    )
    recordings = find_recordings(folders or (), mixture, references)
    with progress_bar() as bar:
        results = carry_out(design, recordings, output, workers, bar, force)
    print(json.dumps(results.to_json(), indent=2) if as_json else results.table)
    print_outcome(results.rows)
    if chart and results.table.figures:
        save_chart(results.table, chart, force=force)
    if report:
        path = write_sweep_report(design, results, output or Path(), context.obj, force)
        print(f"wrote {path}", file=sys.stderr)
    raise typer.Exit(1 if results.failed else 0)
