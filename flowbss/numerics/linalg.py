"""Linear algebra on (channels, samples) data, or on a stack of it: (bins, channels, frames)."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.threads import map_chunks

EIGENVALUE_FLOOR = 1e-14  # of the largest: below this, an eigenvalue is rounding error


def adjoint(matrices: Array) -> Array:
    """The conjugate transpose of each matrix."""
    return matrices.conj().swapaxes(-1, -2)


def power_of(spectra: Array) -> Array:
    """|x|^2, element by element."""
    power = np.empty(spectra.shape, spectra.real.dtype, like=spectra)

    def square(part: slice) -> None:
        np.square(np.abs(spectra[part], out=power[part]), out=power[part])

    map_chunks(square, len(spectra), spectra[:1].size)
    return power


def multiply(matrices: Array, data: Array) -> Array:
    """`matrices @ data` in the precision of `data`, with one matrix for all bins or one each."""
    if data.ndim == 2:
        matrices = on_device_of(data, matrices, np.result_type(matrices.dtype, data.dtype))
        mixed = np.empty((len(matrices), data.shape[1]), matrices.dtype, like=data)
        map_chunks(lambda t: np.matmul(matrices, data[:, t], out=mixed[:, t]), *data.shape[::-1])
        return mixed
    per_bin = np.broadcast_to(
        on_device_of(data, matrices, data.dtype), (len(data), *matrices.shape[-2:])
    )
    out = np.empty((*per_bin.shape[:2], data.shape[-1]), data.dtype, like=data)
    map_chunks(lambda f: np.matmul(per_bin[f], data[f], out=out[f]), len(data), data[0].size)
    return out


def covariance(data: Array) -> Array:
    """E[x x^H] (..., channels, channels), in double precision, on the host. No mean is removed."""
    if data.ndim == 2:
        sums = map_chunks(lambda t: data[:, t] @ adjoint(data[:, t]), *data.shape[::-1])
        return on_host(sum(sums) / data.shape[-1])

    def of_bins(part: slice) -> Array:
        double = data[part].astype(np.complex128, copy=False)
        return on_host(double @ adjoint(double) / data.shape[-1])

    return np.concatenate(map_chunks(of_bins, len(data), data[0].size))


def principal_axes(covariances: Array) -> tuple[Array, Array]:
    """Variances (..., channels), largest first and above zero, and their axes as columns.

    An axis has its largest entry real and positive, so the result is the same on every machine.
    """
    variances, axes = np.linalg.eigh(covariances)
    variances, axes = variances[..., ::-1], axes[..., ::-1]
    largest = np.take_along_axis(axes, np.abs(axes).argmax(-2, keepdims=True), -2)
    top = variances[..., :1]
    floor = np.where(top > 0, EIGENVALUE_FLOOR * top, 1.0)
    return np.maximum(variances, floor), axes * (np.abs(largest) / largest)


def whitening_matrix(covariances: Array, components: int | None = None) -> Array:
    """D^(-1/2) V^H (Bendermel 2017, eq. 3.11) for the strongest `components` axes."""
    variances, axes = principal_axes(covariances)
    return np.asarray(adjoint(axes / np.sqrt(variances[..., None, :]))[..., :components, :])


def nearest_whitening(covariances: Array, components: int | None = None) -> Array:
    """V D^(-1/2) V^H, which turns the data least; with fewer `components`, `whitening_matrix`."""
    variances, axes = principal_axes(covariances)
    matrix = adjoint(axes / np.sqrt(variances[..., None, :]))[..., :components, :]
    return np.asarray(axes @ matrix if matrix.shape == axes.shape else matrix)


def invert(matrices: Array) -> Array:
    """The inverse of each matrix, or the pseudo-inverses if one has none."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        return np.linalg.pinv(matrices)


def regression(weights: Array, covariances: Array) -> Array:
    """R W^H (W R W^H)^-1: the best linear estimate of x from y = W x, where R = E[x x^H].

    The pseudo-inverse of W would ignore how the dropped directions correlate with the kept ones.
    """
    cross = covariances @ adjoint(weights)
    return np.asarray(cross @ invert(weights @ cross))
