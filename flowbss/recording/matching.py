"""Telling which source of one run is which of another."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.values.signals import Signal


def matching_order(known: Signal, samples: Array) -> Array:
    """The order of the sources in `samples` that brings them nearest to those of `known`."""
    likeness = known.data.reshape(known.sources, -1) @ samples.reshape(known.sources, -1).T
    return best_orders(likeness / (np.abs(likeness).max() or 1))
