"""A sweep's rows summed up: plain data, for text, charts and pages to be made from."""

from dataclasses import dataclass

from flowbss.values.scores import figure as rounded
from flowbss.values.scores import in_columns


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


@dataclass(frozen=True)
class Line:
    """The runs that share `labels`. Those that `failed` count in `runs` but in no figure."""

    labels: dict[str, str]
    runs: int
    failed: int
    figures: dict[str, Summary]


@dataclass(frozen=True)
class Table:
    """`lines` told apart by `columns`, and the `stats` to show for each of the `figures`."""

    columns: list[str]
    figures: list[str]
    stats: list[str]
    baseline: dict[str, str]
    lines: list[Line]

    def cells(self) -> list[list[str]]:
        """The header and the lines, as text."""
        cells = [self._line_cells(line) for line in self.lines]
        lines = [list(cells[0]), *(list(line.values()) for line in cells)]
        return [[" ".join(cell.split()) for cell in line] for line in lines]

    def _line_cells(self, line: Line) -> dict[str, str]:
        cells = {
            **line.labels,
            "runs": f"{line.runs}" + f" ({line.failed} failed)" * (line.failed > 0),
        }
        with_sd = {"mean", "sd"} <= set(self.stats)
        with_range = {"mean", "min", "max"} <= set(self.stats)
        beside_mean = ["sd"] * with_sd + ["min", "max"] * with_range
        for name in self.figures:
            summary = line.figures.get(name)
            for stat in self.stats:
                value = getattr(summary, stat, None)
                if stat == "mean":
                    cells[name] = _number(value, summary.sd if summary and with_sd else None)
                    if summary and with_range:
                        cells[name] += f" ({_number(summary.min)} to {_number(summary.max)})"
                elif stat not in beside_mean:
                    cells[f"{name} {stat}"] = _number(value)
            if self.baseline:
                against = ", ".join(self.baseline.values())
                cells[f"{name} vs {against}"] = _signed(summary.difference if summary else None)
        return cells

    def __str__(self) -> str:
        return in_columns(self.cells(), left=len(self.columns))


def _signed(difference: Difference | None) -> str:
    if difference is None:
        return "-"
    return "+" * (difference.mean > 0) + _number(difference.mean, difference.margin)


def _number(value: float | None, spread: float | None = None) -> str:
    """`value ± spread`, both to the decimals of the larger."""
    if value is None:
        return "-"
    if spread is None:
        return rounded(value)
    larger = rounded(max(abs(value), spread))
    form = ".2e" if "e" in larger else f".{len(larger.partition('.')[2])}f"
    return f"{value:{form}} ± {spread:{form}}"
