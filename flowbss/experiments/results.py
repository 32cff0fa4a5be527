"""What a sweep returns."""

import csv
import io
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import flowbss
from flowbss.authoring.context import Run
from flowbss.experiments.grid import Grid, text
from flowbss.experiments.markup import to_latex, to_markdown
from flowbss.experiments.rows import Row
from flowbss.experiments.table import Table
from flowbss.experiments.tabulating import SECONDS, figure_names, tabulate
from flowbss.io.staging import Staging
from flowbss.io.tables.spreadsheet import as_text

# The files that `save` writes, each with what tells it from somebody else's of that name.
MARKS = {
    "rows.csv": f"{SECONDS},warnings,error\r\n",
    "results.json": '\n  "table": {\n    "columns": [',
    "table.md": "\n<!-- Written by flowbss -->\n",
    "table.tex": "% Written by flowbss\n",
}


def check_folder(folder: Path) -> None:
    """Raise, before the runs start, if their results could not be saved in `folder`."""
    for name, mark in MARKS.items():
        Staging(folder).probe(name, mark.encode())


@dataclass(frozen=True, repr=False)
class Results:
    """Every row of a sweep, in the order of its grid."""

    rows: list[Row]
    grid: Grid

    @cached_property
    def table(self) -> Table:
        return tabulate(self.rows, self.grid)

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

    def save(self, folder: str | Path) -> None:
        """Write rows.csv, results.json, table.md and table.tex, replacing only earlier ones."""
        contents = {
            "rows.csv": self.to_csv(),
            "results.json": json.dumps(self.to_json(), indent=2) + "\n",
            "table.md": to_markdown(self.table) + MARKS["table.md"],
            "table.tex": to_latex(self.table) + MARKS["table.tex"],
        }
        with Run(output=folder) as run:
            for name, content in contents.items():
                file = run.staging.stage(name, MARKS[name].encode())
                file.write_bytes(content.encode(errors="replace"))

    def __repr__(self) -> str:
        return str(self.table)


def _cell(value: Any) -> Any:
    return value if value is None or isinstance(value, int | float) else as_text(text(value))
