"""A sweep's table as Markdown and as LaTeX. Names and labels stay text in both."""

import re

from flowbss.experiments.table import Table

_LATEX = {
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


def to_markdown(table: Table) -> str:
    """A pipe table, as GitHub reads it."""
    header, *lines = [list(map(_markdown_text, line)) for line in table.cells()]
    rule = ["---" if index < len(table.columns) else "--:" for index in range(len(header))]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))


def _markdown_text(cell: str) -> str:
    # An underscore between letters or digits is no markup, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", cell)


def to_latex(table: Table) -> str:
    """A `tabular` for the booktabs package."""
    cells, labels = table.cells(), len(table.columns)
    header, *lines = [
        " & ".join(_latex_text(cell, index >= labels) for index, cell in enumerate(line)) + r" \\"
        for line in cells
    ]
    alignment = "l" * labels + "r" * (len(cells[0]) - labels)
    body = [r"\toprule", header, r"\midrule", *lines, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def _latex_text(cell: str, is_figure: bool) -> str:
    escaped = cell.translate(str.maketrans(_LATEX))
    return re.sub(r"(?<!e)-(?=\d)", "$-$", escaped) if is_figure else escaped
