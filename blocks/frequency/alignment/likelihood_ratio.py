"""Ordering each bin's outputs by the sources' time envelopes (Bendermel 2017, eqs. 4.5 to 4.7).

For two sources, the outputs swap when gamma_11 gamma_22 > gamma_12 gamma_21. That picks the order
with the least sum of log gamma, a linear assignment, which serves for any number.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders

QUIET = 0.05  # added to an envelope of outputs with a power of 1, so that pauses do not decide all
MAX_PASSES = 100  # only a guard against a cycle: it stops once no bin moves


def envelopes(magnitudes: Array) -> Array:
    """beta (4.7), (sources, frames): the mean over bins of |u| (bins, sources, frames)."""
    return np.asarray(magnitudes.mean(axis=0) + QUIET)


def likeliest_orders(magnitudes: Array, beta: Array) -> Array:
    """`order[f, n]` is the output of bin f that best fits envelope n."""
    gamma = magnitudes @ (1 / beta).T  # (4.6): [f, output, envelope]
    return best_orders(-np.log(gamma.swapaxes(1, 2) + 1e-30))


def reordered(rows: Array, order: Array) -> Array:
    """Each bin's `rows` (bins, sources, ...) in its own `order` (bins, sources)."""
    return np.asarray(rows[np.arange(len(order))[:, None], order])


def align_by_likelihood(power: Array) -> Array:
    """Orders (bins, sources) for `power` (bins, sources, frames): jump until no bin moves."""
    means = power.mean(axis=-1, keepdims=True)
    magnitudes = np.sqrt(power / np.where(means > 0, means, 1))
    order = np.tile(np.arange(power.shape[1]), (len(power), 1))
    for _ in range(MAX_PASSES):
        before = order
        order = likeliest_orders(magnitudes, envelopes(reordered(magnitudes, order)))
        if np.array_equal(order, before):
            break
    return order
