"""The report of a sweep."""

import io
from dataclasses import replace
from pathlib import Path

from flowbss.authoring.run import Run
from flowbss.errors import GraphError
from flowbss.experiments.chart import draw_chart
from flowbss.experiments.design import Design
from flowbss.experiments.labels import label_text
from flowbss.experiments.results import Results
from flowbss.experiments.table import Table
from flowbss.experiments.tabulating import SECONDS, chosen_figures
from flowbss.values.scores import figure
from flowbss.views.drawing import diagram_of, to_svg
from flowbss.views.report import media
from flowbss.views.report.page import write_page
from flowbss.wiring.graph import Graph

MOST_ROWS = 2000  # of single runs, so that the page stays quick; rows.csv has them all
LETTERS_ACROSS = 130  # of a table as text: as many fit a window of 1200 px


def write_sweep_report(
    design: Design, results: Results, folder: Path, command: str, force: bool = False
) -> Path:
    """Write the page in `folder`, and return its path."""
    files = dict.fromkeys(definition.source for _, definition, _ in design.cases)
    graphs = [design.graph if f == design.graph.definition.source else Graph.load(f) for f in files]
    with Run(output=folder, force=force) as run:
        write_page(
            run.staging,
            "sweep.html",
            title=", ".join(graph.name for graph in graphs),
            description=graphs[0].definition.description if len(graphs) == 1 else "",
            results=results,
            tables=_narrow_tables(results.table),
            chart=_chart(results) if results.table.figures else None,
            runs=_runs(results),
            graphs=[(graph.name, _picture(graph), graph.to_yaml()) for graph in graphs],
            seconds=sum(row.seconds or 0 for row in results.rows),
            command=command,
        )
    return run.files[0]


def _narrow_tables(table: Table) -> list[Table]:
    """The figures shared out in order among as many tables as it takes to cut off no column."""
    groups: list[list[str]] = [[]]
    for name in table.figures:
        header = str(replace(table, figures=[*groups[-1], name])).partition("\n")[0]
        if groups[-1] and len(header) > LETTERS_ACROSS:
            groups.append([])
        groups[-1].append(name)
    return [replace(table, figures=figures) for figures in groups]


def _picture(graph: Graph) -> str | None:
    try:
        return to_svg(diagram_of(graph, depth=0))
    except GraphError:  # it is whole only with the sweep's values
        return None


def _chart(results: Results) -> str:
    file = io.BytesIO()
    draw_chart(results.table).savefig(file, format="svg", metadata={"Date": None})
    return media.data_uri(file.getvalue(), "image/svg+xml")


def _runs(results: Results) -> list[list[str]]:
    """A header and a line for each run, with the table's figures. Failed runs come first."""
    labels = list(results.rows[0].labels)
    figures = chosen_figures(results.rows, [n for n in results.table.figures if n != SECONDS])
    rows = sorted(results.rows, key=lambda row: not row.error)[:MOST_ROWS]
    noted = any(row.error or row.warnings for row in rows)
    lines = [[*labels, *figures, SECONDS, *["notes"] * noted]]
    for row in rows:
        numbers = [*map(row.figures.get, figures.values()), row.seconds]
        note = f"Failed: {row.error}" if row.error else "; ".join(row.warnings)
        lines.append(
            [label_text(row.labels[label]) for label in labels]
            + ["-" if number is None else figure(number) for number in numbers]
            + [note] * noted
        )
    return lines
