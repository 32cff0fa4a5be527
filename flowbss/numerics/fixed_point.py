"""The steps of FastICA that do not depend on who calls them."""

from collections.abc import Callable

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import adjoint, power_of
from flowbss.numerics.threads import map_chunks

# From the outputs' power r (bins, sources, frames) to g(r) and g(r) + r g'(r), shaped alike.
ComplexContrast = Callable[[Array], tuple[Array, Array]]


def logarithmic(power: Array) -> tuple[Array, Array]:
    """G(r) = log(0.1 + r): robust, and right for speech."""
    weights = 1 / (0.1 + power)
    return weights, 0.1 * weights**2


def complex_step(matrices: Array, white: Array, contrast: ComplexContrast = logarithmic) -> Array:
    """Each row w becomes E[g(r) y x^H] - E[g(r) + r g'(r)] w, where y = w x and r = |y|^2.

    From Bingham and Hyvarinen (2000). `matrices` is (bins, sources, channels), and `white` is
    whitened (bins, channels, frames). `contrast` sees some of the bins at a time. The rows come
    back at any length and angle: `decorrelate` them.
    """

    def of_bins(part: slice) -> Array:
        outputs = matrices[part].astype(white.dtype) @ white[part]
        weights, curvature = contrast(power_of(outputs))
        outputs *= weights
        pull = outputs @ adjoint(white[part]) / white.shape[-1]
        return np.asarray(pull - curvature.mean(axis=-1, keepdims=True) * matrices[part])

    return np.concatenate(map_chunks(of_bins, len(white), white[0].size))


def decorrelate(matrices: Array) -> Array:
    """(W W^H)^(-1/2) W: the nearest matrices whose rows are orthonormal, favouring no row."""
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    return np.asarray(left @ right)


def turn(before: Array, after: Array) -> Array:
    """How far each unit row moved, whatever its sign or phase: the sine of the angle."""
    cosines = np.abs(np.sum(before.conj() * after, axis=-1))
    return np.asarray(np.sqrt(np.maximum(1 - cosines**2, 0)))
