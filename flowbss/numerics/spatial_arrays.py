"""The spatial update of `spatial.py` as plain array code, for all bins at once.

It is what runs on a GPU, and the kernels are tested against it.
"""

from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import beside, on_host
from flowbss.numerics.linalg import adjoint, covariance, invert, multiply, power_of
from flowbss.numerics.spatial import LOADING, SILENT, Demixer, Laplace, Update


class ArrayDemixer(Demixer):
    """A Demixer that computes wherever its spectra are.

    The products z z^H are made once, so that all the covariances of a step are one matrix product.
    For float32 to be enough, z is the spectra whitened.
    """

    def __init__(
        self,
        spectra: Array,
        sources: int | None = None,
        update: Update = "ip",
        votes: Array | None = None,
    ) -> None:
        self.sources = sources or spectra.shape[1]
        self._rule = steer_sources if update == "iss" else project_iteratively
        self._votes = None if votes is None else beside(spectra, votes, np.float32)
        covariances, identity = covariance(spectra), np.eye(spectra.shape[1])
        powers = covariances.diagonal(axis1=1, axis2=2).real
        gains = 1 / np.sqrt(np.where(powers > SILENT**2, powers, 1))
        correlations = covariances * gains[:, :, None] * gains[:, None]
        colouring = np.linalg.cholesky(correlations + 1e-12 * identity)
        self._whitening = invert(colouring) * gains[:, None]
        self._white = multiply(self._whitening, spectra).astype(np.complex64, copy=False)
        self._products = packed_products(self._white)
        self._live = beside(spectra, np.all(powers > SILENT**2, axis=1)[:, None, None, None])
        self._from_white = beside(spectra, colouring, np.complex128)
        self._measure()

    @property
    def matrices(self) -> Array:
        return on_host(self._from_white) @ self._whitening

    def update(self, weights: Array) -> float:
        bins, channels, frames = self._white.shape
        identity, weights = beside(self._white, np.eye(channels)), weights.astype("f", copy=False)
        if self.sources < channels:  # the background's
            weights = np.concatenate([weights, np.ones_like(weights[..., :1, :])], axis=-2)
        sums = self._products @ weights.swapaxes(-1, -2)
        packed = sums.swapaxes(1, 2).reshape(bins, -1, channels, channels).astype(float) / frames
        v = unpacked(packed * (1 + LOADING * identity))
        v = self._from_white[:, None] @ v @ adjoint(self._from_white)[:, None]  # of the outputs
        step = self._rule(np.where(self._live, v, identity))
        self._from_white = step @ self._from_white
        self._measure()
        shares = np.abs(step) ** 2
        mixed_in = (shares * (1 - identity)).sum(axis=2) / shares.sum(axis=2)
        return float(np.sqrt(mixed_in.mean(axis=1)).mean())

    def update_by_laplace(self, steps: int) -> Array:
        return np.array([self.update(Laplace().weights(self.power)) for _ in range(steps)])

    def _measure(self) -> None:
        self.power = power_of(multiply(self._from_white[:, : self.sources], self._white))
        if self._votes is not None:
            self.power = np.tensordot(self._votes, self.power, 1)[None]


def packed_products(z: Array) -> Array:
    """The real plus the imaginary part of each z_i z_j^*: (bins, channels^2, frames).

    One part of a Hermitian matrix is symmetric and the other antisymmetric, so the sum holds both.
    """
    bins, channels, frames = z.shape
    products, conjugates = np.empty((bins, channels, channels, frames), "f", like=z), z.conj()
    for i in range(channels):
        row = z[:, i, None] * conjugates
        np.add(row.real, row.imag, out=products[:, i])
    return products.reshape(bins, -1, frames)


def unpacked(packed: Array) -> Array:
    """The Hermitian matrices (..., channels, channels) whose two parts add up to `packed`."""
    return cast(Array, packed * (0.5 + 0.5j) + packed.swapaxes(-1, -2) * (0.5 - 0.5j))


def project_iteratively(v: Array) -> Array:
    """IP (Ono 2011), row by row: w = (U V_n)^-1 e_n, scaled to w^H V_n w = 1; row n is w^H.

    v is (bins, rows, channels, channels), whose last row also serves the channels beyond it.
    """
    identity = np.zeros_like(v[:, 0]) + beside(v, np.eye(v.shape[-1]))
    u = identity.copy()
    for n in range(v.shape[-1]):
        own = v[:, min(n, v.shape[1] - 1)]
        w = np.linalg.solve(u @ own, identity[:, :, n, None])
        u[:, n, None] = adjoint(w) / np.sqrt(np.abs(adjoint(w) @ own @ w))
    return cast(Array, u)


def steer_sources(v: Array) -> Array:
    """ISS (Scheibler and Ono 2020): take from every row n its share of row k, for each k."""
    channels = v.shape[-1]
    v = v[:, np.minimum(np.arange(channels), v.shape[1] - 1)]
    u = np.zeros_like(v[:, 0]) + beside(v, np.eye(channels))
    for k in range(channels):
        along = (v * u[:, k, None, None].conj()).sum(axis=3)  # V_n u_k^H for each n
        energy = np.abs((u[:, k, None] * along).sum(axis=2))
        shares = (u * along).sum(axis=2) / energy
        shares[:, k] = 1 - energy[:, k] ** -0.5
        u = u - shares[:, :, None] * u[:, k, None]
    return cast(Array, u)
