"""Experiments: one graph run over a grid of values, seeds and recordings."""

from flowbss.experiments.results import Results
from flowbss.experiments.rows import Row
from flowbss.experiments.running import sweep
from flowbss.experiments.table import Table

__all__ = ["Results", "Row", "Table", "sweep"]
