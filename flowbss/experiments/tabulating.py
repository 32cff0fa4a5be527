"""From a sweep's rows to its table: which figures, their spread, and paired differences."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from flowbss.blocks.metrics.perceptual import MEASURES
from flowbss.errors import FlowWarning, suggest
from flowbss.experiments.axes import SEED
from flowbss.experiments.grid import Grid
from flowbss.experiments.labels import label_text, label_texts
from flowbss.experiments.rows import Row
from flowbss.experiments.table import Difference, Line, Summary, Table
from flowbss.values.scores import Quantity

SECONDS = "seconds"
CONFIDENCE = 0.95
OF_ANY_SWEEP = (
    Quantity(SECONDS, "Time", "s", "lowest"),
    Quantity("iterations", "Iterations"),
    Quantity("converged", "Share converged"),
)


def tabulate(rows: Sequence[Row], grid: Grid, quantities: Mapping[str, Quantity]) -> Table:
    """One line for each combination of the grid's columns."""
    columns, figures = grid.columns(), chosen_figures(rows, grid.figures)
    baseline = {name: label_text(label) for name, label in grid.baseline.items()}
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[label_texts(row.labels, columns)].append(row)
    lines = []
    for key, group in groups.items():
        labels = dict(zip(columns, key, strict=True))
        base_key = tuple((labels | baseline).values())
        base = groups.get(base_key, []) if base_key != key else []
        summaries = {}
        for shown, name in figures.items():
            if values := _values(group, name, columns):
                summaries[shown] = _summary(values, _values(base, name, columns))
        lines.append(Line(labels, len(group), sum(bool(row.error) for row in group), summaries))
    known = {quantity.figure: quantity for quantity in OF_ANY_SWEEP} | dict(quantities)
    own = {shown: known[name] for shown in figures if (name := shown.rpartition(".")[2]) in known}
    return Table(columns, list(figures), list(grid.stats), baseline, lines, own, grid.swapped())


def figure_names(rows: Iterable[Row]) -> dict[str, str]:
    """Each figure's `output.figure`, by its short name: the figure alone where that is clear."""
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row.figures))
    uses = Counter(name.partition(".")[2] for name in names)
    uses.update([*rows[0].labels, SECONDS, "runs", "error", "warnings"])
    return {short if uses[short := name.partition(".")[2]] == 1 else name: name for name in names}


def chosen_figures(rows: Sequence[Row], wanted: Sequence[str]) -> dict[str, str]:
    """The `wanted` figures, or by default the scores, without convergence and time.

    A figure that is named without its output stands for that figure of every output.
    """
    names = figure_names(rows)
    known = {**names, SECONDS: SECONDS, **{name: name for name in names.values()}}
    choices = {name: [name] for name in known}
    for name in names.values():
        if (short := name.partition(".")[2]) not in known:
            choices.setdefault(short, []).append(name)
    for name in wanted:
        if names and name not in choices:  # known only after the runs, which an error would waste
            offered = [*(choice for choice in choices if choice not in known), *names, SECONDS]
            offered += [each for each in MEASURES if each not in (*offered, name)]
            message = f"there is no figure `{name}`: {suggest(name, offered)}"
            warnings.warn(message, FlowWarning, stacklevel=2)
    chosen = {shown: known[shown] for name in wanted for shown in choices.get(name, ())}
    scores = {
        short: name
        for short, name in names.items()
        if f"{name.partition('.')[0]}.converged" not in known
    }
    return chosen or scores or names


Values = dict[tuple[tuple[str, ...], int], float]  # by the averaged axes' labels, and the seed


def _values(rows: Iterable[Row], name: str, columns: Sequence[str]) -> Values:
    values = {}
    for row in rows:
        if (value := row.seconds if name == SECONDS else row.figures.get(name)) is not None:
            averaged = [column for column in row.labels if column not in (*columns, SEED)]
            values[
                label_texts(row.labels, averaged), 0 if SEED in columns else row.labels[SEED]
            ] = value
    return values


def _summary(values: Values, baseline: Values) -> Summary:
    numbers = np.array(list(values.values()))
    sd = float(numbers.std(ddof=1)) if len(numbers) > 1 else None
    difference = _difference(values, baseline)
    low, median, high = np.quantile(numbers, [0, 0.5, 1]).tolist()
    return Summary(float(numbers.mean()), sd, low, high, difference, median)


def _difference(values: Values, baseline: Values) -> Difference | None:
    """Student's t interval on the runs that both lines have.

    Seeds on one recording are not independent evidence about recordings, so where an axis is
    averaged over, each of its cases counts once, with the mean over its seeds.
    """
    cases: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for key, value in values.items():
        if key in baseline:
            cases[key[0]].append(value - baseline[key])
    if not cases:
        return None
    samples = list(cases.values())
    pairs = np.array([np.mean(sample) for sample in samples] if len(cases) > 1 else samples[0])
    if len(pairs) == 1:
        return Difference(float(pairs[0]), None, 1)
    from scipy.special import stdtrit

    margin = stdtrit(len(pairs) - 1, (1 + CONFIDENCE) / 2) * pairs.std(ddof=1) / len(pairs) ** 0.5
    return Difference(float(pairs.mean()), float(margin), len(pairs))
