"""The likelihood of an instantaneous demixing matrix, and two ways to climb it in batches.

The loss is -log |det W| + E[sum_i -log p_i(y_i)], with y = W x. Steps and gradients are relative:
W becomes (I + D) W, and the gradient is E[psi(y) y^T] - I, where psi = -(log p)'.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flowbss.blocks.instantaneous.contrasts import CONTRASTS
from flowbss.numerics import Array
from flowbss.numerics.threads import map_chunks

MEMORY = 7  # steps that L-BFGS remembers, which is the default of Ablin and others' Picard
LEAST_CURVATURE = 0.01  # keeps the Hessian positive where a pair is nearly Gaussian
LONGEST_STEP = 0.7  # under 1, I + D cannot be singular
HALVINGS = 8  # of a step, at most: each costs a pass over the data
FIRST_RATE, GROWTH = 0.5, 1.2  # of the natural gradient's step: halving mends one that is too long
OVERSHOOT = 0.8  # the loss has fallen if a step ends on less than this of its slope, reversed
MOST_SWITCHES = 10  # a source that is all but Gaussian could change sides for ever


class Moments(NamedTuple):
    """E[y_i y_j], E[t_i y_j] and E[(1 - t_i^2) y_j^2] as matrices, and E[1 - t_i^2].

    t is the tanh in the score.
    """

    second: Array
    cross: Array
    curvature: Array
    slope: Array


@dataclass
class Score:
    """psi_i(y) = linear y + gains[i] tanh(sharpness y). With `linear`, a gain may be negative."""

    linear: float
    gains: Array
    sharpness: float

    def __post_init__(self) -> None:
        self._switches = np.zeros(len(self.gains), int)

    def moments(self, matrix: Array, white: Array) -> Moments:
        """In one pass over whitened data (sources, samples)."""
        single = (self.sharpness * matrix).astype(white.dtype)

        def sums(part: slice) -> Array:
            scaled = single @ white[:, part]
            tanh = np.tanh(scaled)
            cross = tanh @ scaled.T
            slope = tanh.shape[1] - np.vecdot(tanh, tanh)
            curvature = np.square(tanh, out=tanh) @ np.square(scaled, out=scaled).T
            return np.vstack([cross, curvature, slope], dtype=float)

        count, length = white.shape
        means = np.sum(map_chunks(sums, length, 2 * count), axis=0) / length
        second = matrix @ matrix.T
        curvature = second.diagonal() - means[count:-1] / self.sharpness**2
        return Moments(second, means[:count] / self.sharpness, curvature, means[-1])

    def gradient(self, moments: Moments) -> Array:
        identity = np.eye(len(self.gains))
        cross = self.linear * moments.second + self.gains[:, None] * moments.cross
        return np.asarray(cross - identity)

    def curvatures(self, moments: Moments) -> Array:
        """E[psi_i'(y_i) y_j^2]."""
        curvature = self.sharpness * self.gains[:, None] * moments.curvature
        return np.asarray(self.linear * moments.second.diagonal() + curvature)

    def switch(self, moments: Moments) -> bool:
        """Give sub-Gaussian sources a gain of -1 (Lee, Girolami and Sejnowski 1999).

        Says whether a gain changed. A score with no linear part has only the one side.
        """
        peaked = moments.slope * moments.second.diagonal() > moments.cross.diagonal()
        due = (peaked != (self.gains > 0)) & (self._switches < MOST_SWITCHES) & (self.linear > 0)
        self.gains = np.where(due, -self.gains, self.gains)
        self._switches += due
        return bool(due.any())


class Descent:
    """Amari's natural gradient, with a step that grows while it helps and halves when not."""

    def __init__(self, white: Array, score: Score, start: Array | None = None) -> None:
        self.white, self.score = white, score
        self._rate = FIRST_RATE
        start = np.eye(len(white)) if start is None else start
        self._arrive(start, score.moments(start, white))

    def step(self) -> float:
        """Update `matrix` once, and give the largest entry of the gradient there."""
        self._rate *= GROWTH * self._search(-self._rate * self.gradient)[1]
        return float(np.abs(self.gradient).max())

    def _arrive(self, matrix: Array, moments: Moments) -> None:
        self.matrix, self.moments = matrix, moments
        self.switched = self.score.switch(moments)
        self.gradient = self.score.gradient(moments)

    def _search(self, direction: Array) -> tuple[Array, float]:
        """Go along `direction`, less far until the loss falls; gives the step and its share.

        The fall is judged by the slopes at the two ends. They cost nothing more, and in float32
        they are still exact where a difference of two losses is all rounding.
        """
        identity = np.eye(len(direction))
        share = LONGEST_STEP / max(float(np.linalg.norm(direction, 2)), LONGEST_STEP)
        slope_before = np.vdot(self.gradient, direction)
        for halvings in range(HALVINGS + 1):
            change = identity + (step := share * direction)
            moments = self.score.moments(change @ self.matrix, self.white)
            slope_after = np.vdot(self.score.gradient(moments), direction @ np.linalg.inv(change))
            if slope_after <= -OVERSHOOT * slope_before or halvings == HALVINGS:
                break
            share /= 2
        self._arrive(change @ self.matrix, moments)
        return step, share


class QuasiNewton(Descent):
    """L-BFGS, preconditioned by the Hessian that independent outputs would have.

    From Ablin, Cardoso and Gramfort (2018).
    """

    def __init__(self, white: Array, score: Score) -> None:
        # FastICA crosses the flat region around a mixture much sooner.
        super().__init__(white, score, CONTRASTS["tanh"].rough_start(white))
        self._memory: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)

    def step(self) -> float:
        before = self.gradient
        step, _ = self._search(-self._newton(before))
        change = self.gradient - before
        if self.switched or (curvature := float(np.vdot(step, change))) <= 0:
            self._memory.clear()
        else:
            self._memory.append((step, change, curvature))
        return float(np.abs(self.gradient).max())

    def _newton(self, gradient: Array) -> Array:
        """The inverse Hessian times `gradient`, by the two loops of L-BFGS."""
        shares = []
        for step, change, curvature in reversed(self._memory):
            shares.append(np.vdot(step, gradient) / curvature)
            gradient = gradient - shares[-1] * change
        result = solve_pairs(self.score.curvatures(self.moments), gradient)
        for step, change, curvature in self._memory:
            result += (shares.pop() - np.vdot(change, result) / curvature) * step
        return result


def solve_pairs(curvatures: Array, gradient: Array) -> Array:
    """Solve [[h_ij, 1], [1, h_ji]] [d_ij, d_ji] = [g_ij, g_ji] for each pair, made positive."""
    h = curvatures
    least = (h + h.T - np.sqrt((h - h.T) ** 2 + 4)) / 2  # each pair's smaller eigenvalue
    h = h + np.maximum(LEAST_CURVATURE - least, 0)
    result = (h.T * gradient - gradient.T) / (h * h.T - 1)
    np.fill_diagonal(result, gradient.diagonal() / (1 + curvatures.diagonal()))
    return np.asarray(result)
