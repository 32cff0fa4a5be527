"""Series of true and false."""

import numpy as np

from flowbss.numerics import Array


def runs(flags: Array) -> Array:
    """Where each run of true `flags` starts and stops, (count, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
