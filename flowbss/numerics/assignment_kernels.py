"""The best one-to-one matching for each of many small score matrices."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel


@kernel
def assign(scores: Array, orders: Array, totals: Array) -> None:
    """Fill `orders[b]` with the permutation p that maximises the sum of `scores[b, n, p[n]]`.

    The Hungarian method by shortest augmenting paths: N^3 steps, where trying every order takes
    N!. scores (batch, N, N) float64; orders (batch, N) int64. Each best sum is added to `totals`.
    Ties keep the present order.
    """
    size = scores.shape[1]
    row_price, column_price = np.empty(size), np.empty(size + 1)
    distance = np.empty(size + 1)
    owner, previous = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    reached = np.empty(size + 1, np.int64)
    for b in range(len(scores)):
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
                        cost = -scores[b, i, j] - row_price[i] - column_price[j]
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
        for j in range(size):
            orders[b, owner[j]] = j
            totals[b] += scores[b, owner[j], j]
