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
            metavar="[FOLDER...]",
            help="Recordings to score a method on: one a folder, or a corpus with mix*/, s1/, s2/.",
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
    metrics: Annotated[
        list[str] | None,
        option(
            "TYPE", "Also score the recordings with this block, or '{type: T, ...}'.", "--metric"
        ),
    ] = None,
    figures: Annotated[
        str | None, option(NAMES, "The figures to show, such as sdr,stoi,seconds.")
    ] = None,
    stats: Annotated[str | None, option(NAMES, "Any of mean, median, sd, min and max.")] = None,
    baseline: Annotated[
        list[str] | None, option("AXIS=VALUE", "Add paired differences from this value.")
    ] = None,
    mixture: Annotated[
        str | None, option("PATTERN", "The mixture's files (mix*), or a corpus's folder of them.")
    ] = None,
    references: Annotated[
        str | None, option("PATTERN", "The true sources' files (ref*), or a corpus's folders.")
    ] = None,
    chart: Annotated[Path | None, option("FILE", "Draw the table, as PNG, SVG or PDF.")] = None,
    width: Annotated[float | None, option("INCHES", "The chart's width.")] = None,
    height: Annotated[float | None, option("INCHES", "The chart's height.")] = None,
    font_size: Annotated[float | None, option("POINTS", "The size of its text.")] = None,
    parallel: options.Parallel,
    report: options.Report = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Tabulate a graph's scores over values, seeds and recordings."""
    from flowbss.cli.axes import section_of
    from flowbss.cli.outcomes import print_outcome
    from flowbss.experiments.chart import check_chart, save_chart
    from flowbss.experiments.design import Design
    from flowbss.experiments.labels import split_names
    from flowbss.experiments.recordings import find_recordings
    from flowbss.experiments.report import write_sweep_report
    from flowbss.experiments.running import carry_out
    from flowbss.io.staging import Staging
    from flowbss.views.report.page import FILE_NAME
    from flowbss.wiring.graph import Graph

    workers = parallel.workers()
    if chart:
        check_chart(chart, width, height, font_size, force)
    elif width or height or font_size:
        raise FlowError("--width, --height and --font-size are the chart's: add --chart FILE")
    if report:
        Staging(output or Path(), force).require_writable(FILE_NAME)
    methods = [name] if os.path.isfile(name) else list(split_names(name))
    if not all(methods):
        raise FlowError(f"`{name}` lacks a name: write the methods as auto,auxiva, with no spaces")
    lists = {"average": average, "by": by, "figures": figures, "stats": stats}
    section = section_of(methods, swaps or [], sets or [], seeds, baseline, metrics, lists)
    design = Design(Graph.load(methods[0]), section)
    recordings = find_recordings(folders or (), mixture, references)
    with progress_bar() as bar:
        results = carry_out(design, recordings, output, workers, bar, force)
    print(json.dumps(results.to_json(), indent=2) if as_json else results.table)
    print_outcome(results.rows)
    if chart and results.table.figures:
        save_chart(
            results.table, chart, width=width, height=height, font_size=font_size, force=force
        )
    if report:
        path = write_sweep_report(design, results, output or Path(), context.obj, force)
        print(f"wrote {path}", file=sys.stderr)
    raise typer.Exit(1 if results.failed else 0)
