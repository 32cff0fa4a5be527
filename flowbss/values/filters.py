"""Any linear system as plain filters, to measure or to draw."""

import numpy as np

from flowbss.numerics import Array
from flowbss.values.systems import FirMatrix, LinearSystem

# Of the FFT, tried in turn: up to 8 s at 16 kHz, which outlasts any room.
SIZES = 2 ** np.arange(12, 18)
NEGLIGIBLE = 1e-10  # of the energy


def as_filters(system: LinearSystem) -> FirMatrix:
    """The impulse responses of `system`, long enough to have died away. A matrix has one tap."""
    if isinstance(system, FirMatrix):
        return system
    if system.instantaneous:
        return FirMatrix(system.response(2)[..., None])
    for size in SIZES.tolist():
        filters = FirMatrix.from_response(system.response(size), size)
        energy = np.sum(filters.taps**2, axis=(0, 1))
        if energy[size // 4 : -size // 4].sum() >= (1 - NEGLIGIBLE) * energy.sum():
            break
    return filters


def path_gains(system: LinearSystem) -> Array:
    """(outputs, inputs): the size of each entry, which for a filter is its RMS over frequency."""
    return np.asarray(np.linalg.norm(as_filters(system).taps, axis=-1))
