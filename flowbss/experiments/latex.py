"""A sweep's table as LaTeX that is fit to print. Names and labels stay text."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from flowbss.experiments.table import Column, Entry, Table
from flowbss.values.scores import Quantity

_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or `\\` would take them as its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}
MOST_DECIMALS = 6  # smaller numbers get a power of ten


def to_latex(table: Table) -> str:
    """A `tabular` for the booktabs package, with notes under it on how to read it."""
    columns = [
        [_escaped(name), *(_escaped(line.labels[name]) for line in table.lines)]
        for name in table.columns
    ]
    if len({line.count for line in table.lines}) > 1 or table.lines[0].failed or not table.figures:
        columns.append(["Runs", *(line.count for line in table.lines)])
    bold = [_best(column, table) for column in table.numbers()]
    for column, best in zip(table.numbers(), bold, strict=True):
        form, entries = _format(column), enumerate(column.entries)
        cells = (_cell(entry, form, column.stat, n in best) for n, entry in entries)
        columns.append([_escaped(table.heading(column.figure, table.qualifier(column))), *cells])
    header, *lines = [" & ".join(row) + r" \\" for row in zip(*columns, strict=True)]
    notes = [
        rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {_escaped(note)}}} \\"
        for note in (*table.notes(), *[_bold_note(table)] * any(bold))
    ]
    alignment = "l" * len(table.columns) + "r" * (len(columns) - len(table.columns))
    body = [r"\toprule", header, r"\midrule", *lines, r"\bottomrule", *notes]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_ESCAPES))


def _format(column: Column) -> str:
    """Two decimals, or three significant digits of the column's largest number if that is small."""
    entries = [entry for entry in column.entries if entry]
    largest = max((max(abs(entry.value), entry.spread or 0) for entry in entries), default=0)
    if all(float(number).is_integer() for entry in entries for number in entry.numbers()):
        return "z.0f"
    decimals = max(2, 2 - math.floor(math.log10(largest or 1)))
    return f"z.{decimals}f" if decimals <= MOST_DECIMALS else ".2e"


def _cell(entry: Entry | None, form: str, stat: str, is_best: bool) -> str:
    if entry is None:
        return "--"

    def written(number: float, sign: str = "") -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", f"{number:{sign}{form}}")

    cell = written(entry.value, "+" * (stat == "difference"))
    cell = rf"\mathbf{{{cell}}}" if is_best else cell
    cell = f"${cell}$" if entry.spread is None else rf"${cell} \pm {written(entry.spread)}$"
    return cell + (" (${}$ to ${}$)".format(*map(written, entry.range)) if entry.range else "")


def _rivals(table: Table) -> Sequence[str]:
    """The axes whose values compete: the baseline's, or else those of methods, or else all."""
    return list(table.baseline) or [c for c in table.columns if c in table.swapped] or table.columns


def _best(column: Column, table: Table) -> set[int]:
    """The lines that beat their rivals, as printed: a tie has several."""
    quantity = table.quantities.get(column.figure, Quantity("", ""))
    if not quantity.best or column.stat not in ("mean", "median"):
        return set()
    others, form = [name for name in table.columns if name not in _rivals(table)], _format(column)
    groups: dict[tuple[str, ...], dict[int, float]] = defaultdict(dict)
    for n, (line, entry) in enumerate(zip(table.lines, column.entries, strict=True)):
        if entry:
            groups[tuple(line.labels[name] for name in others)][n] = float(f"{entry.value:{form}}")
    pick = max if quantity.best == "highest" else min
    return {
        n
        for group in groups.values()
        for n, value in group.items()
        if value == pick(group.values()) and len(set(group.values())) > 1
    }


def _bold_note(table: Table) -> str:
    others = [name for name in table.columns if name not in _rivals(table)]
    return f"The best{' for each ' + ' and '.join(others) if others else ''} is in bold."
