"""Telling which source of one run is which of another."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.values import Signal, rows_of


def matching_rows(known: Signal, samples: Array) -> Array:
    """The order of the rows of `samples` that brings its sources nearest to those of `known`."""
    likeness = known.data.reshape(known.sources, -1) @ samples.reshape(known.sources, -1).T
    order = best_orders(likeness / (np.abs(likeness).max() or 1))
    return rows_of(order, known.microphones)
