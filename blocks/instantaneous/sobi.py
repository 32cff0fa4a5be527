"""Second-order blind identification (Belouchrani, Abed-Meraim, Cardoso and Moulines 1997)."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from flowbss.authoring.context import Context
from flowbss.authoring.iteration import Iterations, Tolerance, iterate
from flowbss.blocks.instantaneous.components import Components, Instantaneous, Whitened
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.threads import map_chunks
from flowbss.values.signals import Signal

USUAL_LAGS = 100  # as is usual for EEG
MOST_LAGS = 2000  # each costs a pass over the data
SAMPLES_A_LAG = 10  # at least, by default: longer lags would leave too few products
DEVIATIONS = 5  # by which two white noises' autocorrelations practically never differ


class Sobi(Instantaneous):
    """Find the sources that stay uncorrelated at many lags.

    They may be Gaussian, but their spectra must differ. It centres and whitens for itself. The
    sources come at unit variance, strongest first.
    """

    lags: (
        Annotated[int, Field(ge=1, le=MOST_LAGS)]
        | Annotated[list[PositiveInt], Field(min_length=1, max_length=MOST_LAGS)]
        | None
    ) = Field(
        None,
        description="In samples: a list, or N for 1 to N. null is N = min(100, length / 10 + 1), "
        "as longer lags would leave a short signal too few products.",
    )
    iterations: Iterations = 200
    tolerance: Tolerance = 1e-4

    def run(self, signal: Signal, context: Context) -> Components[Signal]:
        from flowbss.blocks.instantaneous.rotation_kernels import rotate_against_later

        wanted = self.lags or min(USUAL_LAGS, signal.length // SAMPLES_A_LAG + 1)
        lags = list(range(1, wanted + 1)) if isinstance(wanted, int) else wanted
        white = Whitened(signal, self.sources, context)
        if max(lags) >= signal.length:
            raise FlowError(
                f"a lag of {max(lags)} does not fit in {signal.length} samples: use shorter `lags`"
            )
        stack, rotation = lagged_covariances(white.data, lags), np.eye(len(white.data))
        history = iterate(
            lambda: max(rotate_against_later(stack, rotation, p) for p in range(len(stack))),
            self.iterations,
            self.tolerance,
            context,
        )
        if history.converged and have_one_spectrum(stack.diagonal().T, signal.length):
            context.warn(
                "some sources have much the same spectrum, so they may still be mixed: "
                "try `fastica`, or other `lags`"
            )
        sources = white.components(rotation, self.restore_mean)
        return Components(sources, sources.record, history)


def lagged_covariances(white: Array, lags: list[int]) -> Array:
    """The symmetric part of E[x(t) x(t + lag)^T] for each lag: (channels, channels, lags)."""
    channels, length = white.shape

    def sums(part: slice) -> Array:
        later = (white[:, part.start + lag : part.stop + lag] for lag in lags)
        return np.array([white[:, part][:, : x.shape[1]] @ x.T for x in later])

    total = np.sum(map_chunks(sums, length, channels), axis=0, dtype=float).T
    return np.ascontiguousarray((total + total.swapaxes(0, 1)) / (2 * (length - np.array(lags))))


def have_one_spectrum(correlations: Array, length: int) -> bool:
    """Whether two autocorrelations (sources, lags) differ by no more than chance would give."""
    lags = correlations.shape[1]
    # Their squared distance is 2 / length times a chi-squared variable with `lags` degrees.
    by_chance = 2 * (lags + DEVIATIONS * np.sqrt(2 * lags)) / length
    return any(
        (np.sum((correlations[:n] - correlations[n]) ** 2, axis=1) < by_chance).any()
        for n in range(1, len(correlations))
    )
