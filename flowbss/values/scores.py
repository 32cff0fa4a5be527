"""Values that report on a run: tables of scores, and the course of an iteration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, suggest
from flowbss.numerics import Array
from flowbss.values.display import Shown, view_of
from flowbss.values.ownership import sealed


@dataclass(frozen=True)
class Quantity:
    """How a printed table heads the `figure` of that name, and which value it sets in bold."""

    figure: str
    heading: str
    unit: str = ""
    best: Literal["highest", "lowest"] | None = None


@dataclass(frozen=True, eq=False, init=False)
class Scores:
    """A table by columns: `labels` say what each row is about, and `figures` are its numbers."""

    figures: Mapping[str, Array]
    labels: Mapping[str, tuple[int | str, ...]]
    shows_means: ClassVar[bool] = True

    def __init__(
        self,
        figures: Mapping[str, ArrayLike],
        labels: Mapping[str, Sequence[int | str]] | None = None,
    ) -> None:
        columns = {name: np.array(values, float, ndmin=1) for name, values in figures.items()}
        for name, column in columns.items():
            if not np.isfinite(column).all():
                raise FlowError(f"the score `{name}` is not a finite number: {column}")
        object.__setattr__(self, "figures", {k: sealed(v) for k, v in columns.items()})
        object.__setattr__(self, "labels", {k: tuple(v) for k, v in (labels or {}).items()})

    def __getitem__(self, column: str) -> Array:
        columns: dict[str, ArrayLike] = {**self.labels, **self.figures}
        if column not in columns:
            raise FlowError(f"there is no column `{column}`: {suggest(column, columns)}")
        return np.asarray(columns[column])

    @property
    def means(self) -> dict[str, float]:
        """Each figure's mean over the rows."""
        return {name: float(column.mean()) for name, column in self.figures.items()}

    def to_json(self) -> dict[str, Any]:
        """Each column as a list, and `mean`."""
        columns = {name: self[name].tolist() for name in (*self.labels, *self.figures)}
        return {**columns, "mean": self.means} if self.shows_means else columns

    def cells(self) -> list[list[str]]:
        """The table as text: the header, the rows, and the means if there are several rows."""
        columns = [[name, *map(str, column)] for name, column in self.labels.items()]
        for name, column in self.figures.items():
            columns.append([name, *(self._text(name, value) for value in column)])
        rows = [list(row) for row in zip(*columns, strict=True)]
        if self.shows_means and len(rows) > 2 and self.labels:
            blanks = [""] * (len(self.labels) - 1)
            rows.append(["mean", *blanks, *map(figure, self.means.values())])
        return rows

    def _text(self, column: str, value: float) -> str:
        return figure(value)

    def __str__(self) -> str:
        return in_columns(self.cells())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return view_of(self, "scores_html")


@dataclass(frozen=True, eq=False)
class History(Shown):
    """One number for each iteration: a `measure` such as the size of the step or the objective."""

    values: Array = field(repr=False)
    converged: bool
    measure: str = "step size"

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", sealed(np.array(self.values, float)))

    @property
    def is_level(self) -> bool:
        """Whether the values are logarithms already, and so are drawn on a linear scale."""
        return self.measure == "objective" or self.measure.endswith("(dB)")

    def to_json(self) -> dict[str, Any]:
        values = self.values.tolist()
        return {"measure": self.measure, "converged": self.converged, "values": values}

    def __str__(self) -> str:
        outcome = "converged" if self.converged else "had not converged"
        course = f"{outcome} after {len(self.values)} iterations"
        if not self.is_level or not len(self.values):
            return course
        return f"{self.measure} from {self.values[0]:.4g} to {self.values[-1]:.4g}; {course}"


def figure(value: float) -> str:
    """Two decimals, or three significant digits for a small number."""
    return f"{value:.2f}" if abs(value) >= 1 or value == 0 else f"{value:#.3g}"


def in_columns(rows: Sequence[Sequence[str]], left: int = 0) -> str:
    """Rows of cells as lines of text. The first `left` columns are set left, the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])])
        for row in rows
    )
