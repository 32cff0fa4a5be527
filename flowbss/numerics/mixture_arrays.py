"""The passes over the data that the two spatial mixture models take, as plain array code.

It is what runs on a GPU, and the kernels of the same names are tested against it. All is float32.
`planes` is spectra as (bins, channels, 2, frames), with the real and imaginary parts apart.
Matrices are packed as in `hermitian.py`, (bins, classes, channels^2).
"""

from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.hermitian import packed, packed_products, unpacked
from flowbss.numerics.threads import map_chunks


def posteriors(
    planes: Array, precisions: Array, priors: Array, weights: Array, masks: Array, power: int
) -> Array:
    """Fill `masks` (bins, classes, frames) in proportion to prior / q^power, where q = x^H P x.

    It returns each class's sum over the frames of weight mask x x^H / q. priors is (bins or 1,
    classes, frames), and weights is (bins, frames).
    """
    products = packed_products(as_spectra(planes))
    closeness = 1 / np.maximum(precisions @ products, 1e-12)
    closest = (closeness * (priors > 0)).max(axis=1, keepdims=True)
    chances = priors * (closeness / np.maximum(closest, closeness)) ** power
    np.divide(chances, chances.sum(axis=1, keepdims=True) + 1e-30, out=masks)
    return cast(Array, (masks * closeness * weights[:, None]) @ products.swapaxes(1, 2))


def inverses(shapes: Array) -> Array:
    """Of positive definite (..., M, M), scaled to a determinant of 1, and packed."""
    scales = np.exp(np.linalg.slogdet(shapes)[1] / shapes.shape[-1])
    return packed(np.linalg.inv(shapes) * scales[..., None, None])


def pulls(planes: Array, covariances: Array, variances: Array) -> Array:
    """The two parts of the log likelihood's slope in each variance v, (bins, 2, classes, frames).

    With S the sum over the classes of v R, they are x^H S^-1 R S^-1 x and trace(S^-1 R).
    """
    inverse = np.linalg.inv(_total(covariances, variances))
    y = (inverse @ as_spectra(planes).swapaxes(1, 2)[..., None])[..., 0].swapaxes(1, 2)
    sides = packed_products(y), packed(inverse).swapaxes(1, 2)
    return np.stack([covariances @ side * (variances > 0) for side in sides], axis=1)


def solved(planes: Array, covariances: Array, variances: Array) -> Array:
    """S^-1 x, as planes."""
    x = as_spectra(planes).swapaxes(1, 2)[..., None]
    return as_planes(np.linalg.solve(_total(covariances, variances), x)[..., 0].swapaxes(1, 2))


def _total(covariances: Array, variances: Array) -> Array:
    total = unpacked(variances.swapaxes(1, 2) @ covariances)
    return total + on_device_of(total, 1e-12 * np.eye(total.shape[-1]))


def as_planes(spectra: Array) -> Array:
    bins, channels, frames = spectra.shape
    planes = np.empty((bins, channels, 2, frames), np.float32, like=spectra)

    def part(f: slice) -> None:
        planes[f, :, 0], planes[f, :, 1] = spectra[f].real, spectra[f].imag

    map_chunks(part, bins, channels * frames)
    return planes


def as_spectra(planes: Array) -> Array:
    spectra = np.empty_like(planes[:, :, 0], np.complex64, order="C")
    spectra.real[...], spectra.imag[...] = planes[:, :, 0], planes[:, :, 1]
    return spectra
