"""Linear assignment, for thousands of small problems at once."""

import numpy as np

from flowbss.numerics import Array


def best_orders(scores: Array) -> Array:
    """For scores (..., N, N), the permutations p (..., N) that maximise sum scores[n, p[n]]."""
    return _solve(scores)[0].reshape(scores.shape[:-1])


def best_totals(scores: Array) -> Array:
    """Those sums, (...)."""
    return _solve(scores)[1].reshape(scores.shape[:-2])


def best_pairs(table: Array) -> tuple[Array, Array]:
    """The rows and columns, each used at most once, with the largest sum."""
    size = max(table.shape)
    columns = best_orders(np.pad(table, [(0, size - side) for side in table.shape]))[: len(table)]
    rows = np.flatnonzero(columns < table.shape[1])
    return rows, columns[rows]


def _solve(scores: Array) -> tuple[Array, Array]:
    from flowbss.numerics.assignment_kernels import assign

    batch = np.array(scores, np.float64, order="C").reshape(-1, *scores.shape[-2:])
    orders, totals = np.empty(batch.shape[:2], np.int64), np.zeros(len(batch))
    assign(batch, orders, totals)
    return orders, totals
