"""Linear assignment, for thousands of small problems at once."""

import numpy as np

from flowbss.numerics import Array


def best_orders(scores: Array) -> Array:
    """For scores (..., N, N), the permutations p (..., N) that maximise sum scores[n, p[n]]."""
    from flowbss.numerics.assignment_kernels import assign, scratch

    batch = np.array(scores, np.float64, order="C").reshape(-1, *scores.shape[-2:])
    orders = np.empty(batch.shape[:2], np.int64)
    assign(batch, orders, *scratch(batch.shape[1]))
    return orders.reshape(scores.shape[:-1])


def agreeing_orders(similarity: Array, weight: Array) -> Array:
    """An order (items, N) for each item's outputs, so that the items agree with one another.

    `similarity[a, b, n, j]` scores output n of item a against output j of item b, and counts by
    `weight[a, b]`. Items are joined by average-linkage clustering, the surest pair first.
    """
    from flowbss.numerics.assignment_kernels import join, scratch

    count, _, size, _ = similarity.shape
    weight, orders = np.array(weight, np.float64), np.tile(np.arange(size), (count, 1))
    weighted = np.multiply(similarity, weight[..., None, None], order="C")
    join(weighted, weight, orders, np.arange(count), np.empty((count, count)), *scratch(size))
    return orders


def best_pairs(table: Array) -> tuple[Array, Array]:
    """The rows and columns, each used at most once, with the largest sum."""
    size = max(table.shape)
    columns = best_orders(np.pad(table, [(0, size - side) for side in table.shape]))[: len(table)]
    rows = np.flatnonzero(columns < table.shape[1])
    return rows, columns[rows]
