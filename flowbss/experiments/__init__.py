"""Experiments: one graph run over a grid of values, seeds and recordings, or over a corpus."""

from flowbss.experiments.batches import batch
from flowbss.experiments.chart import save_chart
from flowbss.experiments.latex import to_latex
from flowbss.experiments.markdown import to_markdown
from flowbss.experiments.recordings import Recording, find_recordings
from flowbss.experiments.results import Results
from flowbss.experiments.rows import Row
from flowbss.experiments.running import sweep
from flowbss.experiments.table import Table

__all__ = [
    "Recording",
    "Results",
    "Row",
    "Table",
    "batch",
    "find_recordings",
    "save_chart",
    "sweep",
    "to_latex",
    "to_markdown",
]
