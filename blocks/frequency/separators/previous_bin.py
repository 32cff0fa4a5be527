"""Starting each bin from the result of the one below, in the hope that it keeps their order."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from flowbss.authoring.context import Context
from flowbss.errors import counted
from flowbss.numerics import Array
from flowbss.values.scores import History


class BinLearner(Protocol):
    """A square demixing matrix for each of some bins, being learned."""

    matrices: Array

    def step(self) -> float:
        """Take one iteration, and return its size: how much it changed the outputs, from 0 to 1."""


def from_previous_bin(
    learner: Callable[[slice, Array], BinLearner],
    bases: Array,
    iterations: int,
    tolerance: float,
    context: Context,
) -> tuple[Array, History]:
    """Learn the bins from the lowest up, each starting where the last ended (Smaragdis 1998).

    `learner(bins, start)` learns on `bases @ x`, where `bases` is (bins, sources, channels). The
    history is each iteration's mean step over the bins, in which one that has stopped counts as 0.
    """
    bins, sources, _ = bases.shape
    matrices = np.empty((bins, sources, sources), np.complex128)
    to_channels = np.linalg.pinv(bases)
    sizes, longest, unfinished = np.zeros(iterations), 0, 0
    start = np.eye(sources, dtype=np.complex128)[None]
    for f in context.progress(bins):
        one = learner(slice(f, f + 1), start)
        for iteration in range(iterations):
            size = one.step()
            sizes[iteration] += size / bins
            longest = max(longest, iteration + 1)
            if size < tolerance:
                break
        else:
            unfinished += 1
        matrices[f] = one.matrices[0]
        start = one.matrices @ bases[f] @ to_channels[f + 1 : f + 2]
    if tolerance and iterations and unfinished:
        context.warn(
            f"{unfinished} of {bins} bins had not converged after "
            f"{counted(iterations, 'iteration')}; more `iterations` may do better"
        )
    return matrices, History(sizes[:longest], converged=not unfinished)
