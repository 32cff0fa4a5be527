"""The best one-to-one matching for each of many small score matrices."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import lean_kernel, subroutine


def scratch(size: int) -> tuple[Array, Array]:
    """The last arguments of both kernels."""
    return np.empty((3, size + 1)), np.empty((5, size + 1), np.int64)


@lean_kernel
def assign(scores: Array, orders: Array, reals: Array, indices: Array) -> None:
    """Fill `orders[b]` with the permutation p that maximises the sum of `scores[b, n, p[n]]`.

    scores (batch, N, N) float64; orders (batch, N) int64. Ties keep the present order.
    """
    for b in range(len(scores)):
        _match(scores[b], orders[b], reals, indices)


@lean_kernel
def join(
    similarity: Array,
    weight: Array,
    orders: Array,
    cluster: Array,
    confidence: Array,
    reals: Array,
    indices: Array,
) -> None:
    """The work of `assignment.agreeing_orders`, which overwrites every argument.

    Each item starts as its own `cluster`, and `confidence[a, b]` is used where a < b.
    """
    count, size = orders.shape
    permutation, spare = indices[3, :size], indices[4, :size]
    for a in range(count):
        for b in range(a + 1, count):
            confidence[a, b] = _match(similarity[a, b], permutation, reals, indices) / weight[a, b]
    for _ in range(count - 1):
        kept, merged, best = 0, 0, -np.inf
        for a in range(count):
            for b in range(a + 1, count if cluster[a] == a else 0):
                if confidence[a, b] > best:
                    kept, merged, best = a, b, confidence[a, b]
        _match(similarity[kept, merged], permutation, reals, indices)
        for a in range(count):
            confidence[a, merged] = -np.inf
            if cluster[a] == merged:
                cluster[a] = kept
                for n in range(size):
                    spare[n] = orders[a, permutation[n]]
                for n in range(size):
                    orders[a, n] = spare[n]
        for b in range(count):
            if cluster[b] == b and b != kept:
                for n in range(size):
                    for j in range(size):
                        similarity[kept, b, n, j] += similarity[merged, b, permutation[n], j]
                        similarity[b, kept, j, n] = similarity[kept, b, n, j]
                weight[kept, b] = weight[b, kept] = weight[kept, b] + weight[merged, b]
                renewed = _match(similarity[kept, b], spare, reals, indices) / weight[kept, b]
                confidence[kept, b] = confidence[b, kept] = renewed


@subroutine
def _match(scores: Array, order: Array, reals: Array, indices: Array) -> float:
    """Fill `order` and return its sum, by the Hungarian method with shortest augmenting paths.

    That takes N^3 steps, where trying every order takes N!.
    """
    size = len(scores)
    if size == 2:  # the commonest case has only two orders
        straight, crossed = scores[0, 0] + scores[1, 1], scores[0, 1] + scores[1, 0]
        order[0], order[1] = crossed > straight, not crossed > straight
        return float(straight if straight > crossed else crossed)
    row_price, column_price, distance = reals[0], reals[1], reals[2]
    owner, previous, reached = indices[0], indices[1], indices[2]
    for j in range(size + 1):
        column_price[j], owner[j] = 0, -1
    for row in range(size):
        for j in range(size + 1):
            distance[j], reached[j], previous[j] = 1e300, 0, size
        column = size  # a spare column, from which each new row sets out
        owner[column], row_price[row] = row, 0
        while owner[column] >= 0:
            reached[column], i, nearest = 1, owner[column], -1
            for j in range(size):
                if not reached[j]:
                    cost = -scores[i, j] - row_price[i] - column_price[j]
                    if cost < distance[j]:
                        distance[j], previous[j] = cost, column
                    if nearest < 0 or distance[j] < distance[nearest]:
                        nearest = j
            gap = distance[nearest]
            for j in range(size + 1):
                if reached[j]:
                    row_price[owner[j]] += gap
                    column_price[j] -= gap
                else:
                    distance[j] -= gap
            column = nearest
        while column != size:
            owner[column] = owner[previous[column]]
            column = previous[column]
    total = 0.0
    for j in range(size):
        order[owner[j]] = j
        total += scores[owner[j], j]
    return total
