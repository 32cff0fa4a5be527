"""FastICA's iteration, for real and complex data."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import adjoint

Approach = Literal["symmetric", "deflation"]
SWING = 0.7  # a move that undoes this much of the last one is an oscillation
RECOVERY = 1.1  # a halved step grows back by this factor, slowly enough not to swing again


class FixedPoint:
    """Repeats `update` on orthonormal `matrices` (..., sources, sources).

    The bare iteration can swing between two points for ever, so a matrix that swings goes only
    part of the way from then on. That moves no fixed point.
    """

    def __init__(
        self, matrices: Array, update: Callable[[Array], Array], approach: Approach = "symmetric"
    ) -> None:
        self.matrices, self._update = matrices, update
        self._orthonormal = decorrelate if approach == "symmetric" else deflate
        self._move = np.zeros_like(matrices)
        self._share = np.ones((*matrices.shape[:-2], 1, 1))

    def step(self) -> float:
        """Update once, and give the largest turn of a row, averaged over the matrices."""
        old = self.matrices
        new = self._orthonormal(self._update(old))
        phases = np.sign(np.vecdot(new, old))[..., None]
        new *= np.where(phases == 0, 1, phases)
        move, last = new - old, self._move
        swings = _inner(move, last) < -SWING * _inner(last, last)
        self._share = np.where(swings, self._share / 2, np.minimum(self._share * RECOVERY, 1))
        self._move = move
        damped = self._share.min() < 1
        self.matrices = self._orthonormal(old + self._share * move) if damped else new
        return float(turn(old, new).max(axis=-1).mean())


def decorrelate(matrices: Array) -> Array:
    """(W W^H)^(-1/2) W: the nearest matrices whose rows are orthonormal, favouring no row."""
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    return np.asarray(left @ right)


def deflate(matrices: Array) -> Array:
    """Gram-Schmidt: each row loses what it shares with the rows before it.

    No row depends on a later one, so all can iterate at once and still end where deflation does.
    """
    return adjoint(np.linalg.qr(adjoint(matrices))[0])


def turn(before: Array, after: Array) -> Array:
    """How far each unit row moved, whatever its sign or phase: the sine of the angle."""
    cosines = np.abs(np.sum(before.conj() * after, axis=-1))
    return np.asarray(np.sqrt(np.maximum(1 - cosines**2, 0)))


def _inner(first: Array, second: Array) -> Array:
    return np.asarray(np.sum(first.conj() * second, axis=(-2, -1), keepdims=True).real)
