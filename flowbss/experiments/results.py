"""What a sweep returns."""

import csv
import io
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import flowbss
from flowbss.authoring.run import Run
from flowbss.experiments.grid import Grid
from flowbss.experiments.labels import label_text
from flowbss.experiments.latex import to_latex
from flowbss.experiments.markdown import to_markdown
from flowbss.experiments.rows import Row
from flowbss.experiments.table import Table
from flowbss.experiments.tabulating import SECONDS, figure_names, tabulate
from flowbss.io.staging import Staging
from flowbss.io.tables.spreadsheet import as_text
from flowbss.values.scores import Quantity

FILE_NAMES = ("rows.csv", "results.json", "table.md", "table.tex")


def check_folder(folder: Path, force: bool) -> None:
    """Raise, before the runs start, if their results could not be saved in `folder`."""
    for name in FILE_NAMES:
        Staging(folder, force).require_writable(name)


@dataclass(frozen=True, repr=False)
class Results:
    """Every row of a sweep, in the order of its grid."""

    rows: list[Row]
    grid: Grid
    quantities: dict[str, Quantity] = field(default_factory=dict)

    @cached_property
    def table(self) -> Table:
        return tabulate(self.rows, self.grid, self.quantities)

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row.error]

    def records(self) -> list[dict[str, Any]]:
        """One flat mapping a row, as `pandas.DataFrame` takes them."""
        names = figure_names(self.rows)
        return [
            {
                **row.labels,
                **{short: row.figures.get(name) for short, name in names.items()},
                SECONDS: row.seconds,
                "warnings": "; ".join(row.warnings) or None,
                "error": row.error,
            }
            for row in self.rows
        ]

    def to_csv(self) -> str:
        records, file = self.records(), io.StringIO()
        for cells in [list(records[0]), *(record.values() for record in records)]:
            csv.writer(file).writerow(map(_cell, cells))
        return file.getvalue()

    def to_json(self) -> dict[str, Any]:
        """The table and every row."""
        return {"flowbss": flowbss.__version__, "table": asdict(self.table), "rows": self.records()}

    def save(self, folder: str | Path, *, force: bool = False) -> None:
        """Write rows.csv, results.json, table.md and table.tex. `force` replaces edited ones."""
        data = json.dumps(self.to_json(), indent=2) + "\n"
        contents = self.to_csv(), data, to_markdown(self.table), to_latex(self.table)
        with Run(output=folder, force=force) as run, run.step("write") as context:
            for name, content in zip(FILE_NAMES, contents, strict=True):
                context.output_file(name).write_bytes(content.encode(errors="replace"))

    def _repr_html_(self) -> str:
        from flowbss.views.notebook import table_html

        table, causes = self.table, [f"The first failure: {row.error}" for row in self.failed[:1]]
        return table_html(table.cells(), len(table.columns), table.notes() + causes)

    def __repr__(self) -> str:
        return str(self.table)


def _cell(value: Any) -> Any:
    return value if value is None or isinstance(value, int | float) else as_text(label_text(value))
