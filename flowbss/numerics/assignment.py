"""Linear assignment, for thousands of small problems at once."""

import numpy as np

from flowbss.numerics import Array


def best_orders(scores: Array) -> Array:
    """For scores (..., N, N), the permutations p (..., N) that maximise sum scores[n, p[n]]."""
    from flowbss.numerics import assignment_kernels

    batch = np.array(scores, np.float64, order="C").reshape(-1, *scores.shape[-2:])
    orders = np.empty(batch.shape[:2], np.int64)
    assignment_kernels.best_orders(batch, orders)
    return orders.reshape(scores.shape[:-1])
