"""Following a separator from one iteration to the next, in the runs that ask for it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from flowbss.authoring.context import Context
from flowbss.authoring.iteration import iterate
from flowbss.numerics import Array
from flowbss.values.iterates import Estimate, Iterates
from flowbss.values.ownership import private
from flowbss.values.scores import History
from flowbss.values.signals import Spectrogram


class Trace(NamedTuple):
    """The last three outputs of a separator."""

    history: History
    objective: History | None = None
    iterates: Iterates | None = None


def is_traced(context: Context) -> bool:
    return context.wants("objective") or context.wants("iterates")


def iterate_traced(
    step: Callable[[], float],
    objective: Callable[[], float | None],
    estimate: Callable[[], Estimate],
    iterations: int,
    tolerance: float,
    context: Context,
) -> Trace:
    """`iterate`, noting the `objective` and the `estimate` after each step if they are read."""
    wants_values, wants_estimates = context.wants("objective"), context.wants("iterates")
    values: list[float | None] = []
    estimates: list[Estimate] = []

    def traced_step() -> float:
        size = step()
        if wants_values and np.isfinite(size):
            values.append(objective())
        if wants_estimates:
            estimates.append(estimate())
        return size

    history = iterate(traced_step, iterations, tolerance, context)
    if None in values:
        context.note(f"`{context.name}` has no objective, as its source model has no `cost`.")
    has_values = wants_values and None not in values
    return Trace(
        history,
        History(np.array(values), history.converged, "objective") if has_values else None,
        Iterates(tuple(estimates), history.converged) if wants_estimates else None,
    )


def linear_estimate(spectrogram: Spectrogram, matrices: Array) -> Estimate:
    """What `matrices` give as they are now. They are far smaller than their outputs."""
    return partial(spectrogram.transform, private(matrices, spectrogram.data.dtype))
