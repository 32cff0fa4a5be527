"""Ratios of power, as every score states them."""

import numpy as np

from flowbss.numerics import Array
from flowbss.values.scores import Quantity

LIMIT_DB = 120  # beyond this the figures would be rounding error


def decibels(wanted: Array, unwanted: Array) -> Array:
    """`wanted / unwanted` in dB: finite even where either power is 0."""
    ratio = np.maximum(wanted, 1e-300) / np.maximum(unwanted, 1e-100)
    return np.asarray(np.clip(10 * np.log10(ratio), -LIMIT_DB, LIMIT_DB))


def in_decibels(**headings: str) -> tuple[Quantity, ...]:
    """Figures of these names that are ratios of what is wanted to what is not."""
    return tuple(Quantity(name, heading, "dB", "highest") for name, heading in headings.items())
