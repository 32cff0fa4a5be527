"""What iterative blocks share: their stopping rule, and how they report it."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted
from flowbss.values.scores import History

Iterations = Annotated[int, Field(ge=0, le=1_000_000, description="The most iterations to run.")]
Tolerance = Annotated[
    float,
    Field(
        ge=0,
        description="Stop once a step is smaller than this, and warn if none is. "
        "0 runs exactly `iterations`, without a warning.",
    ),
]


def iterate(
    step: Callable[[], float], iterations: int, tolerance: float, context: Context
) -> History:
    """Call `step`, which returns its size, until that is under `tolerance`."""
    sizes: list[float] = []
    for _ in context.progress(iterations):
        sizes.append(step())
        if not np.isfinite(sizes[-1]):
            raise FlowError(f"diverged in iteration {len(sizes)}: its result is not a number")
        if sizes[-1] < tolerance:
            return History(np.array(sizes), converged=True)
    if tolerance and sizes:
        context.warn(
            f"had not converged after {counted(iterations, 'iteration')} (the last step was "
            f"{sizes[-1]:.2g} and `tolerance` is {tolerance:g}); more `iterations` may do better"
        )
    return History(np.array(sizes), converged=False)
