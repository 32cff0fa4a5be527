"""The course of an iteration, as a row of a table."""

from flowbss.authoring.block import Block
from flowbss.values.scores import History, Scores


class Convergence(Block):
    """How many iterations a block ran, whether it converged (1 or 0), and its last value.

    In a sweep, the mean of `converged` is the share of the runs that did.
    """

    def run(self, history: History) -> Scores:
        figures = {"iterations": len(history.values), "converged": float(history.converged)}
        last = {"last": history.values[-1]} if len(history.values) else {}
        return Scores(figures | last, {"measure": [history.measure]})
