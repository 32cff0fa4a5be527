"""A sweep's table as Markdown. Names and labels stay text."""

import re

from flowbss.experiments.table import Table


def to_markdown(table: Table) -> str:
    """A pipe table, as GitHub reads it."""
    header, *lines = [list(map(_markdown_text, line)) for line in table.cells()]
    rule = ["---" if index < len(table.columns) else "--:" for index in range(len(header))]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))


def _markdown_text(cell: str) -> str:
    # An underscore between letters or digits is no markup, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", cell)
