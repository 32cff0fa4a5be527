"""Mitianoudis and Davies's (2003) fixed point, as in Bendermel (2017, section 4.3).

It is complex FastICA for a density whose scale beta(t) changes with time and is shared by all the
bins of a source. Their nonlinearity u / (beta |u|) is rounded off at zero by tanh |u|, the thesis's
choice: left sharp, its slope in the quietest frames is so steep that the fixed point hardly moves.
"""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from flowbss.authoring.traits import Traits
from flowbss.blocks.frequency.alignment.likelihood_ratio import (
    envelopes,
    likeliest_orders,
    reordered,
)
from flowbss.blocks.frequency.separators.bin_separator import BinLearner, BinSeparator, summed_mean
from flowbss.blocks.frequency.separators.complex_fastica import complex_step
from flowbss.numerics import Array
from flowbss.numerics.fixed_point import FixedPoint
from flowbss.numerics.linalg import multiply


class Davies(BinSeparator):
    """Separate each bin by a fixed point in which a source's bins share a time envelope."""

    gives = Traits(aligned=True, at_microphone=False)

    jump: bool = Field(
        True, description="Reorder each bin by the likelihood ratio in every iteration."
    )

    def learner(self, spectra: Array) -> Callable[[slice, Array], BinLearner]:
        return lambda bins, start: EnvelopedFixedPoint(spectra[bins], start, self.jump)

    def objective(self, outputs: Array, matrices: Array) -> float:
        """The negative log-likelihood of a Laplace density of the scale beta."""
        beta = envelopes(magnitudes := np.abs(outputs))
        return summed_mean(magnitudes / beta + np.log(beta))


class EnvelopedFixedPoint(FixedPoint):
    """Learns a unitary matrix for each bin of `white` (bins, channels, frames), from `start`.

    With `jump`, each iteration first puts every bin in its likeliest order.
    """

    def __init__(self, white: Array, start: Array, jump: bool) -> None:
        super().__init__(start, self._next_rows)
        self._white, self._jump = white, jump

    def step(self) -> float:
        magnitudes = np.abs(multiply(self.matrices, self._white))
        self._beta = envelopes(magnitudes)
        if self._jump:
            order = likeliest_orders(magnitudes, self._beta)
            self.matrices = reordered(self.matrices, order)
            self._beta = envelopes(reordered(magnitudes, order))
        return super().step()

    def _next_rows(self, matrices: Array) -> Array:
        return complex_step(matrices, self._white, lambda power: enveloped_tanh(power, self._beta))


def enveloped_tanh(power: Array, beta: Array) -> tuple[Array, Array]:
    """g(r) = tanh |u| / (beta |u|) and g(r) + r g'(r), where r = |u|^2."""
    magnitudes = np.sqrt(power + 1e-12)
    squashed = np.tanh(magnitudes)
    weights = squashed / (magnitudes * beta)
    return weights, (weights + (1 - squashed**2) / beta) / 2
