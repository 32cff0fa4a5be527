"""A picture of how iterations went."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from flowbss.values.scores import History
from flowbss.views.plots.canvas import PLAIN, legend, line_style, panels, titles_for
from flowbss.views.plots.reduction import envelope

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_convergence(histories: Sequence[History], titles: Sequence[str] | None = None) -> "Figure":
    """A line for each history, ending in a dot if it converged, and a panel for each measure."""
    titles = titles_for(histories, titles)
    measures = list(dict.fromkeys(history.measure for history in histories))
    figure, grid = panels(len(measures), 1, 2.6, width=6)
    for measure, axes in zip(measures, grid[:, 0], strict=True):
        shown = [n for n, history in enumerate(histories) if history.measure == measure]
        for n in shown:
            positions, values = envelope(histories[n].values)
            dots = [-1] if histories[n].converged and len(values) else []
            style = line_style(titles.index(titles[n]) if titles[n] else n)  # one in every panel
            axes.plot(positions + 1, values, marker="o", ms=4, markevery=dots, **style)
        values = np.concatenate([histories[n].values for n in shown])
        wide = values.any() and values.min() >= 0 and values.max() > 10 * values.min()
        if wide and not histories[shown[0]].is_level:
            axes.set_yscale("log")
        if any(titles):
            legend(axes, [titles[n] for n in shown])
        axes.locator_params("x", integer=True)
        axes.set_xlabel("iteration")
        axes.set_ylabel(measure, **PLAIN)
        axes.grid(alpha=0.25)
    return figure
