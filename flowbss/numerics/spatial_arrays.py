"""The spatial update of `spatial.py` as plain array code, for all bins at once.

It is what runs on a GPU, and the kernels are tested against it.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.hermitian import packed_products, unpacked
from flowbss.numerics.linalg import adjoint, covariance, invert, multiply, power_of
from flowbss.numerics.spatial import LOADING, SILENT, Demixer, Laplace, Update

MOST_CANCELLATION = 100  # of the terms of an output's power: it costs two of float32's seven digits
OUTPUT_LOADING = 1e-3 * LOADING  # or a copied channel would make the outputs' covariance singular


class ArrayDemixer(Demixer):
    """A Demixer that computes wherever its spectra are.

    The products z z^H are kept, so that all the covariances of a step are one matrix product. For
    float32 to be enough, z is the spectra whitened, or the outputs as they lately were.
    """

    def __init__(
        self,
        spectra: Array,
        sources: int | None = None,
        update: Update = "ip",
        bin_weights: Array | None = None,
    ) -> None:
        self.sources = sources or spectra.shape[1]
        self._rule = steer_sources if update == "iss" else project_iteratively
        self._bin_weights = (
            None if bin_weights is None else on_device_of(spectra, bin_weights, np.float32)
        )
        covariances, identity = covariance(spectra), np.eye(spectra.shape[1])
        powers = covariances.diagonal(axis1=1, axis2=2).real
        gains = 1 / np.sqrt(np.where(powers > SILENT**2, powers, 1))
        correlations = covariances * gains[:, :, None] * gains[:, None]
        colouring = np.linalg.cholesky(correlations + 1e-12 * identity)
        self._identity = on_device_of(spectra, identity)
        self._to_z = invert(colouring) * gains[:, None]
        self._z = multiply(self._to_z, spectra).astype(np.complex64, copy=False)
        self._products = packed_products(self._z)
        self._from_z = on_device_of(spectra, colouring, np.complex128)
        self._measure()

    @property
    def matrices(self) -> Array:
        return on_host(self._from_z) @ self._to_z

    def update(self, weights: Array) -> float:
        weights = weights.astype(np.float32, copy=False)
        if self.sources < len(self._identity):  # the background's
            weights = np.concatenate([weights, np.ones_like(weights[..., :1, :])], axis=-2)
        v, cancellation = self._covariances(weights)
        if cancellation > MOST_CANCELLATION:
            self._take_outputs_as_z()
            v, _ = self._covariances(weights)
        live = v.diagonal(axis1=2, axis2=3).real.min(axis=(1, 2)) > SILENT
        v *= 1 + OUTPUT_LOADING * self._identity
        step = self._rule(np.where(live[:, None, None, None], v, self._identity))
        self._from_z = step @ self._from_z
        self._measure()
        shares = np.abs(step) ** 2
        mixed_in = (shares * (1 - self._identity)).sum(axis=2) / shares.sum(axis=2)
        return float(np.sqrt(mixed_in.mean(axis=1)).mean())

    def _covariances(self, weights: Array) -> tuple[Array, float]:
        """The outputs' V_n (bins, rows, channels, channels), and how far their terms cancel."""
        frames = self._z.shape[2]
        sums = self._products @ weights.swapaxes(-1, -2)
        of_z, u = unpacked(sums.swapaxes(1, 2)) / frames, self._from_z
        powers = of_z.diagonal(axis1=2, axis2=3).real.copy()
        of_z *= 1 + LOADING * self._identity
        v, n = u[:, None] @ of_z @ adjoint(u)[:, None], on_device_of(u, np.arange(of_z.shape[1]))
        terms = (np.abs(u[:, n]) ** 2 * powers).sum(axis=2)
        return v, float((terms / (v[:, n, n, n].real + SILENT)).mean(axis=0).max())

    def _take_outputs_as_z(self) -> None:
        del self._products
        self._to_z, self._z = self.matrices, multiply(self._from_z, self._z)
        self._products = packed_products(self._z)
        self._from_z[:] = self._identity

    def update_by_laplace(self, steps: int) -> Array:
        return np.array([self.update(Laplace().weights(self.power)) for _ in range(steps)])

    def _measure(self) -> None:
        self.power = power_of(multiply(self._from_z[:, : self.sources], self._z))
        if self._bin_weights is not None:
            self.power = np.tensordot(self._bin_weights, self.power, 1)[None]


def project_iteratively(v: Array) -> Array:
    """IP (Ono 2011), row by row: w = (U V_n)^-1 e_n, scaled to w^H V_n w = 1; row n is w^H.

    v is (bins, rows, channels, channels), whose last row also serves the channels beyond it.
    """
    identity = np.zeros_like(v[:, 0]) + on_device_of(v, np.eye(v.shape[-1]))
    u = identity.copy()
    for n in range(v.shape[-1]):
        own = v[:, min(n, v.shape[1] - 1)]
        w = np.linalg.solve(u @ own, identity[:, :, n, None])
        u[:, n, None] = adjoint(w) / np.sqrt(np.abs(adjoint(w) @ own @ w))
    return u


def steer_sources(v: Array) -> Array:
    """ISS (Scheibler and Ono 2020): take from every row n its share of row k, for each k."""
    channels = v.shape[-1]
    v = v[:, np.minimum(np.arange(channels), v.shape[1] - 1)]
    u = np.zeros_like(v[:, 0]) + on_device_of(v, np.eye(channels))
    for k in range(channels):
        along = (v * u[:, k, None, None].conj()).sum(axis=3)  # V_n u_k^H for each n
        energy = np.abs((u[:, k, None] * along).sum(axis=2))
        shares = (u * along).sum(axis=2) / energy
        shares[:, k] = 1 - energy[:, k] ** -0.5
        u = u - shares[:, :, None] * u[:, k, None]
    return u
