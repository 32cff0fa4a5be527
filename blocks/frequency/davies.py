"""Mitianoudis and Davies's (2003) fixed point, as in Bendermel (2017, section 4.3).

It is complex FastICA for a density whose scale beta(t) changes with time and is shared by all the
bins of a source. Their nonlinearity u / (beta |u|) is rounded off at zero by tanh |u|, the thesis's
choice: left sharp, its slope in the quietest frames is so steep that the fixed point hardly moves.
"""

from functools import partial

import numpy as np

from flowbss.blocks.frequency.complex_fastica import ComplexFastica
from flowbss.blocks.frequency.likelihood_ratio import envelopes, likeliest_orders, reordered
from flowbss.numerics import Array
from flowbss.numerics.linalg import multiply


class Davies(ComplexFastica):
    """With `jump`, each iteration first puts every bin in its likeliest order."""

    def __init__(self, white: Array, start: Array, jump: bool) -> None:
        super().__init__(white, start)
        self._jump = jump

    def update(self) -> float:
        magnitudes = np.abs(multiply(self.matrices, self.white))
        beta = envelopes(magnitudes)
        if self._jump:
            order = likeliest_orders(magnitudes, beta)
            self.matrices = reordered(self.matrices, order)
            beta = envelopes(reordered(magnitudes, order))
        return self.step(partial(enveloped_tanh, beta=beta))


def enveloped_tanh(power: Array, beta: Array) -> tuple[Array, Array]:
    """g(r) = tanh |u| / (beta |u|) and g(r) + r g'(r), where r = |u|^2."""
    magnitudes = np.sqrt(power + 1e-12)
    squashed = np.tanh(magnitudes)
    weights = squashed / (magnitudes * beta)
    return weights, (weights + (1 - squashed**2) / beta) / 2
