"""FastICA's measures of non-Gaussianity for real signals, and the fixed-point step on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.fixed_point import decorrelate, turn
from flowbss.numerics.linalg import covariance, nearest_whitening
from flowbss.numerics.threads import map_chunks

TILE = 896  # samples; BLAS multiplies matrices this small without first copying them
ROUGH_STEPS = 12  # at most, as the full data will finish the search anyway
ROUGH_TURN = 0.1  # a step under which the thinned data has no more to tell
ROUGH_SAMPLES, LEAST_ROUGH_SAMPLES = 128, 4096  # for each source, and in all: enough for a start


class Contrast(NamedTuple):
    """A function G, and `gaussian`, its mean on a standard normal variable.

    `derivatives` overwrites y (..., samples) with g(y) = G'(y), and gives each row's sum of g'.
    """

    function: Callable[[Array], Array]
    gaussian: float
    derivatives: Callable[[Array], Array]

    def negentropy(self, outputs: Array) -> Array:
        """(E[G(y)] - E[G(normal)])^2 for each row of unit variance, up to a factor."""
        return np.asarray((self.function(outputs).mean(axis=-1) - self.gaussian) ** 2)

    def step(self, matrix: Array, white: Array) -> Array:
        """Each row w becomes E[x g(w x)] - E[g'(w x)] w (Bendermel 2017, eq. 3.15)."""
        single = matrix.astype(white.dtype)

        def sums(tiles: Array) -> Array:
            outputs = single @ tiles
            slopes = self.derivatives(outputs).sum(axis=0)
            cross = (outputs @ tiles.swapaxes(1, 2)).sum(axis=0)
            return np.asarray(cross - slopes[:, None] * matrix)

        channels, length = white.shape
        rest = length % TILE
        tiles = white[:, rest:].reshape(channels, -1, TILE).swapaxes(0, 1)
        parts = map_chunks(lambda part: sums(tiles[part]), len(tiles), channels * TILE)
        return np.asarray(sum(parts, sums(white[None, :, :rest])) / length)

    def rough_start(self, white: Array) -> Array:
        """An orthonormal matrix from a few symmetric steps on a thinned copy of the data.

        Most steps of a search only find the way, and need not see every sample for that.
        """
        count, length = white.shape
        wanted = max(ROUGH_SAMPLES * count, LEAST_ROUGH_SAMPLES)
        some = white[:, :: max(length // wanted, 1)].astype(float)
        whitening = nearest_whitening(covariance(some))  # a step relies on exact whiteness
        some, matrix = (whitening @ some).astype(white.dtype), np.eye(count)
        for _ in range(ROUGH_STEPS):
            before, matrix = matrix, decorrelate(self.step(matrix, some))
            if turn(before, matrix).max() < ROUGH_TURN:
                break
        return decorrelate(matrix @ whitening)


def _log_cosh(y: Array) -> Array:
    size = np.abs(y)  # cosh itself would overflow
    return np.asarray(size + np.log(0.5 + 0.5 * np.exp(-2 * np.minimum(size, 20))))


def _tanh(y: Array) -> Array:
    np.tanh(y, out=y)
    return np.asarray(y.shape[-1] - np.vecdot(y, y))


def _cube(y: Array) -> Array:
    slopes = 3 * np.vecdot(y, y)
    y *= y * y
    return np.asarray(slopes)


def _bell(y: Array) -> Array:
    return np.asarray(np.exp(-0.5 * np.minimum(y * y, 80)))  # denormal numbers are slow


def _gauss(y: Array) -> Array:
    bell = _bell(y)
    slopes = bell.sum(axis=-1)
    bell *= y
    slopes -= np.vecdot(bell, y)
    y[:] = bell
    return np.asarray(slopes)


CONTRASTS = {
    "tanh": Contrast(_log_cosh, 0.3745672075, _tanh),
    "cube": Contrast(lambda y: (y * y) ** 2 / 4, 0.75, _cube),
    "gauss": Contrast(lambda y: -_bell(y), -(0.5**0.5), _gauss),
}
