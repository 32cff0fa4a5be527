"""Hermitian matrices, packed into as many real numbers: the real plus the imaginary part.

One part is symmetric and the other antisymmetric, so the sum holds both. The inner product of two
packed matrices is the trace of their product.
"""

from math import isqrt
from typing import cast

import numpy as np

from flowbss.numerics import Array


def packed(matrices: Array) -> Array:
    """(..., channels, channels) to float32 (..., channels^2)."""
    flat = (matrices.real + matrices.imag).reshape(*matrices.shape[:-2], -1)
    return cast(Array, flat.astype(np.float32, order="C"))


def unpacked(numbers: Array) -> Array:
    """The reverse of `packed`, in double precision."""
    channels = isqrt(numbers.shape[-1])
    halves = 0.5 * numbers.reshape(*numbers.shape[:-1], channels, channels).astype(float)
    mirrored, matrices = halves.swapaxes(-1, -2).copy(), np.empty_like(halves, complex)
    np.add(halves, mirrored, out=matrices.real)
    np.subtract(halves, mirrored, out=matrices.imag)
    return matrices


def packed_products(z: Array) -> Array:
    """z z^H in each frame of (bins, channels, frames), packed: (bins, channels^2, frames)."""
    bins, channels, frames = z.shape
    products, conjugates = np.empty((bins, channels, channels, frames), "f", like=z), z.conj()
    for i in range(channels):
        row = z[:, i, None] * conjugates
        np.add(row.real, row.imag, out=products[:, i])
    return products.reshape(bins, -1, frames)


def trace(matrices: Array) -> Array:
    """Of each matrix, shaped (..., 1, 1) to divide it by."""
    return cast(Array, np.einsum("...ii->...", matrices).real[..., None, None])
