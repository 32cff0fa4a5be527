"""A sweep's rows summed up: plain data, for text, charts and pages to be made from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flowbss.values.scores import Quantity, in_columns
from flowbss.values.scores import figure as rounded


@dataclass(frozen=True)
class Difference:
    """The mean of paired differences from the baseline, and half the width of its 95% interval."""

    mean: float
    margin: float | None
    pairs: int


@dataclass(frozen=True)
class Summary:
    """One figure over the runs of a line. `sd` is the sample standard deviation."""

    mean: float
    sd: float | None
    min: float
    max: float
    difference: Difference | None
    median: float


@dataclass(frozen=True)
class Line:
    """The runs that share `labels`. Those that `failed` count in `runs` but in no figure."""

    labels: dict[str, str]
    runs: int
    failed: int
    figures: dict[str, Summary]

    @property
    def count(self) -> str:
        return f"{self.runs}" + f" ({self.failed} failed)" * (self.failed > 0)


class Entry(NamedTuple):
    """The numbers in one cell: `value ± spread (low to high)`."""

    value: float
    spread: float | None = None
    range: tuple[float, ...] = ()

    def numbers(self) -> tuple[float, ...]:
        return (self.value, self.spread or 0, *self.range)


class Column(NamedTuple):
    """One statistic of a figure, or its `difference` from the baseline, for each line."""

    figure: str
    stat: str
    entries: list[Entry | None]


@dataclass(frozen=True)
class Table:
    """`lines` told apart by `columns`, and the `stats` to show for each of the `figures`.

    `quantities` says what those figures are, and the `swapped` columns name methods or blocks.
    """

    columns: list[str]
    figures: list[str]
    stats: list[str]
    baseline: dict[str, str]
    lines: list[Line]
    quantities: dict[str, Quantity] = field(default_factory=dict)
    swapped: list[str] = field(default_factory=list)

    @property
    def centre(self) -> str:
        """The statistic that stands for a figure."""
        return "median" if "median" in self.stats and "mean" not in self.stats else "mean"

    @property
    def spread_stats(self) -> list[str]:
        """The statistics of spread that share the centre's cell."""
        with_sd = {"mean", "sd"} <= set(self.stats)
        with_range = {self.centre, "min", "max"} <= set(self.stats)
        return ["sd"] * with_sd + ["min", "max"] * with_range

    def numbers(self) -> list[Column]:
        """The columns after the labels and the number of runs."""
        stats = [stat for stat in self.stats if stat not in self.spread_stats]
        return [
            Column(name, stat, [self._entry(line.figures.get(name), stat) for line in self.lines])
            for name in self.figures
            for stat in stats + ["difference"] * bool(self.baseline)
        ]

    def _entry(self, summary: Summary | None, stat: str) -> Entry | None:
        if summary is None or (value := getattr(summary, stat)) is None:
            return None
        if stat == "difference":
            return Entry(value.mean, value.margin)
        spread = self.spread_stats if stat == self.centre else []
        limits = (summary.min, summary.max) if "min" in spread else ()
        return Entry(value, summary.sd if "sd" in spread else None, limits)

    def qualifier(self, column: Column) -> str:
        """What follows the figure's name in the heading of `column`."""
        if column.stat == "difference":
            return f" vs {', '.join(self.baseline.values())}"
        return "" if column.stat == self.centre else f" {column.stat}"

    def heading(self, figure: str, qualifier: str = "") -> str:
        """For print: `SDR gain (dB)`, after its output's name where the figure has that."""
        if (quantity := self.quantities.get(figure)) is None:
            return figure + qualifier
        output = figure.removesuffix(quantity.figure).replace(".", " ")
        return output + quantity.heading + qualifier + f" ({quantity.unit})" * bool(quantity.unit)

    def notes(self) -> list[str]:
        """Sentences that say what the numbers are."""
        counts, notes = {line.runs - line.failed for line in self.lines}, []
        if max(counts) <= 1:
            notes.append("One run each.")
        else:
            shown = self.centre if self.centre in self.stats else "statistics"
            shown += " ± standard deviation" * ("sd" in self.spread_stats)
            shown += " (minimum to maximum)" * ("min" in self.spread_stats)
            runs = f"{max(counts)} runs" if len(counts) == 1 else "the runs that succeeded"
            notes.append(f"{shown.capitalize()} of {runs}.")
        if self.baseline:
            notes.append("vs: mean paired difference ± half its 95% interval.")
        return notes

    def cells(self) -> list[list[str]]:
        """The header and the lines, as text."""
        columns = [[name, *(line.labels[name] for line in self.lines)] for name in self.columns]
        columns.append(["runs", *(line.count for line in self.lines)])
        for column in self.numbers():
            texts = (_text(entry, column.stat) for entry in column.entries)
            columns.append([column.figure + self.qualifier(column), *texts])
        return [[" ".join(cell.split()) for cell in row] for row in zip(*columns, strict=True)]

    def __str__(self) -> str:
        return in_columns(self.cells(), left=len(self.columns))

    def _repr_html_(self) -> str:
        from flowbss.views.notebook import table_html

        return table_html(self.cells(), len(self.columns), self.notes())


def _text(entry: Entry | None, stat: str) -> str:
    if entry is None:
        return "-"
    text = "+" * (stat == "difference" and entry.value > 0) + _number(entry.value, entry.spread)
    return text + (" ({} to {})".format(*map(rounded, entry.range)) if entry.range else "")


def _number(value: float, spread: float | None) -> str:
    """`value ± spread`, both to the decimals of the larger."""
    if spread is None:
        return rounded(value)
    larger = rounded(max(abs(value), spread))
    form = ".2e" if "e" in larger else f".{len(larger.partition('.')[2])}f"
    return f"{value:{form}} ± {spread:{form}}"
