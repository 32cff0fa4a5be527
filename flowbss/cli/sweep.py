"""`flowbss sweep`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowbss.cli import options
from flowbss.cli.terminal import progress_bar
from flowbss.errors import FlowError, Place, counted

if TYPE_CHECKING:
    from flowbss.experiments import Row
    from flowbss.yaml_text import Section

MOST_MESSAGES = 5

Jobs = Annotated[
    int, typer.Option("-j", "--jobs", metavar="N", help="How many runs at once, on this machine.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the dask scheduler at this address.")
]


def _option(help: str, metavar: str = "NAME,...") -> Any:
    return typer.Option(metavar=metavar, help=help)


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
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="DIR", help="Save the rows here, and resume from them."
        ),
    ] = None,
    sets: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=A,B",
            help="An axis of values (fft_size=1024,2048), or of pairs ('a,b=[1,2],[3,4]').",
        ),
    ] = None,
    swaps: Annotated[
        list[str] | None,
        typer.Option("--swap", metavar="BLOCK=A,B", help="An axis of types, called BLOCK.type."),
    ] = None,
    plugins: options.Plugins = None,
    seeds: Annotated[str | None, _option("How many seeds, or a list: 3,4 or [3].", "N")] = None,
    average: Annotated[str | None, _option("Axes to average over, like seeds.")] = None,
    by: Annotated[str | None, _option("Give each recording or seed a line of its own.")] = None,
    figures: Annotated[str | None, _option("The figures to show, such as sdr,seconds.")] = None,
    stats: Annotated[str | None, _option("Any of mean, sd, min and max.")] = None,
    baseline: Annotated[
        list[str] | None, _option("Add paired differences from this value.", "AXIS=VALUE")
    ] = None,
    mixture: Annotated[str, _option("A folder's mixture files.", "PATTERN")] = "mix*",
    references: Annotated[str, _option("A folder's true sources.", "PATTERN")] = "ref*",
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the table, as PNG, SVG or PDF.")
    ] = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    threads: options.Threads = None,
    report: options.Report = False,
    as_json: options.Json = False,
) -> None:
    """Run a graph over a grid of values, seeds and recordings, and tabulate its scores."""
    from flowbss.experiments.chart import check_chart_path, save_chart
    from flowbss.experiments.design import Design
    from flowbss.experiments.grid import split
    from flowbss.experiments.recordings import find_recordings
    from flowbss.experiments.running import carry_out
    from flowbss.experiments.workers import Workers
    from flowbss.graph import Graph
    from flowbss.report.page import check_destination
    from flowbss.report.sweeps import write_sweep_report

    workers = Workers(jobs, cluster, threads)
    if chart:
        check_chart_path(chart)
    if report:
        check_destination(output or Path())
    methods = [name] if os.path.isfile(name) else list(split(name))
    if not all(methods):
        raise FlowError(f"`{name}` lacks a name: write the methods as auto,auxiva, with no spaces")
    lists = {"average": average, "by": by, "figures": figures, "stats": stats}
    design = Design(
        Graph.load(methods[0]), _section(methods, swaps or [], sets or [], seeds, baseline, lists)
    )
    recordings = find_recordings(folders or (), mixture, references)
    with progress_bar() as bar:
        results = carry_out(design, recordings, output, workers, bar)
    print(json.dumps(results.to_json(), indent=2) if as_json else results.table)
    print_outcome(results.rows)
    if chart and results.table.figures:
        save_chart(results.table, chart)
    if report:
        path = write_sweep_report(design, results, output or Path(), command=context.obj)
        print(f"wrote {path}", file=sys.stderr)
    raise typer.Exit(1 if results.failed else 0)


def _section(
    methods: list[str],
    swaps: list[str],
    sets: list[str],
    seeds: str | None,
    baseline: list[str] | None,
    lists: dict[str, str | None],
) -> "Section":
    """The options as a `sweep:` section, each with its name in place of a line."""
    from flowbss.experiments.grid import split
    from flowbss.yaml_text import Section

    section, axes = Section(), Section()
    if len(methods) > 1:
        axes["method"] = methods
    for option, suffix, assignments in (("--swap", ".type", swaps), ("--set", "", sets)):
        for key, values in _each_assigned(option, assignments).items():
            axes[key + suffix], axes.places[key + suffix] = values, Place(option)
    section["axes"] = axes
    if seeds is not None:
        section["seeds"] = options.value_of(f"[{seeds.strip('[]')}]" if "," in seeds else seeds)
    if baseline:
        pairs = _each_assigned("--baseline", baseline).items()
        section["baseline"] = {key: many[0] if len(many) == 1 else many for key, many in pairs}
    section |= {key: list(split(names)) for key, names in lists.items() if names is not None}
    section.places = {key: Place(f"--{key}") for key in section if key != "axes"}
    return section


def _each_assigned(option: str, assignments: list[str]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, values = _assigned(option, assignment)
        if key in found:
            fix = "keep one" if option == "--baseline" else f"list its values once, as {key}=A,B"
            raise FlowError(f"{option} names `{key}` twice: {fix}")
        found[key] = values
    return found


def _assigned(option: str, assignment: str) -> tuple[str, list[Any]]:
    """The key and the values of `key=a,b`. Commas inside brackets or quotes part nothing."""
    key, equals, written = assignment.partition("=")
    parts, depth, quote = [""], 0, ""
    for character in written:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"" and (depth or not parts[-1].strip()):
            quote = character
        elif character == "," and not depth:
            parts.append("")
            continue
        else:
            depth += (character in "[{") - (character in "]}")
        parts[-1] += character
    try:
        if not equals or not all(map(str.strip, parts)):
            raise FlowError("write it as NAME=VALUE or NAME=VALUE,VALUE, with no spaces")
        return key.strip(), [options.value_of(part.strip()) for part in parts]
    except FlowError as error:
        raise FlowError(f"{option} {assignment}: {error}") from None


def print_outcome(rows: Sequence["Row"]) -> None:
    """How many runs were reused, and the commonest warnings and failures, each with one run."""
    from flowbss.experiments.grid import text

    if reused := sum(row.reused for row in rows):
        print(f"{reused} of {counted(len(rows), 'run')} had been done before", file=sys.stderr)
    warned = [(message, row) for row in rows for message in row.warnings]
    failed = [(row.error, row) for row in rows if row.error]
    for kind, found in (("warning", warned), ("failed", failed)):
        counts, example = Counter(message for message, _ in found), dict(reversed(found))
        for message, count in counts.most_common(MOST_MESSAGES):
            run = " ".join(f"{key}={text(value)}" for key, value in example[message].labels.items())
            others = f" and {counted(count - 1, 'other run')}" if count > 1 else ""
            print(f"{kind}: {run}{others}: {message}", file=sys.stderr)
        if len(counts) > MOST_MESSAGES:
            print(
                f"{kind}: {len(counts) - MOST_MESSAGES} more, which --json lists", file=sys.stderr
            )
