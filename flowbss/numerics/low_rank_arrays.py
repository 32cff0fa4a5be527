"""The Itakura-Saito NMF of `low_rank.py` as plain array code, for all bins at once.

It is what runs on a GPU, and the kernels of the same names are tested against it. Everything is
float32: power (bins, outputs, frames), bases (bins, sources, rank), activations (sources, rank,
frames) and gains (outputs, sources). Gains of size 0 make source n output n. A "pull" is a pair:
the parts of the cost's gradient that raise and that lower a factor.
"""

import numpy as np

from flowbss.numerics import Array

FLOOR = np.float32(1e-3)  # of a bin's mean power: without it, a few near-silent frames would decide
TINY = np.float32(1e-12)  # keeps every factor clear of zero and of slow denormal numbers


def fit_bases(
    power: Array, votes: Array, bases: Array, activations: Array, gains: Array
) -> tuple[Array, Array]:
    """Update `bases`, and return the pulls on the other two factors, (2, ...), summed by votes."""
    power, bases = power.swapaxes(0, 1), bases.swapaxes(0, 1)

    def pulls() -> tuple[list[Array], list[Array]]:
        """P / Y^2 and 1 / Y for each output, and through the gains for each source."""
        inverse = 1 / (_through(gains, bases @ activations) + FLOOR)
        on_outputs = [inverse * inverse * power, inverse]
        return on_outputs, [_through(gains.T, side) for side in on_outputs]

    up, down = (side @ activations.swapaxes(1, 2) for side in pulls()[1])
    bases[...] = np.maximum(bases * np.sqrt(up / (down + TINY)), TINY)
    (on_outputs, on_sources), voted = pulls(), bases * votes[:, None]
    on_activations = np.stack([voted.swapaxes(1, 2) @ side for side in on_sources])
    if not gains.size:
        return on_activations, np.zeros_like(gains, shape=(2, 0, 0))
    modelled = (voted @ activations).swapaxes(0, 1)
    on_gains = [(modelled @ side.transpose(1, 2, 0)).sum(axis=0).T for side in on_outputs]
    return on_activations, np.stack(on_gains)


def invert_model(
    bases: Array, activations: Array, gains: Array, floors: Array, weights: Array
) -> None:
    """Fill `weights` (bins, outputs, frames) with 1 / (expected power + `floors`)."""
    expected = _through(gains, bases.swapaxes(0, 1) @ activations)
    np.reciprocal(expected + (FLOOR + floors[:, None]), out=weights.swapaxes(0, 1))


def _through(gains: Array, power: Array) -> Array:
    return np.tensordot(gains, power, 1) if gains.size else power
