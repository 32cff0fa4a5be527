"""The two loops of the instantaneous separators that cannot be written as array operations."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel, subroutine


@kernel
def learn_by_samples(
    matrix: Array, samples: Array, rate: float, linear: float, gains: Array, sharpness: float
) -> None:
    """W += rate (W^-T - psi(W x) x^T), in place, for each x of `samples` (samples, sources).

    psi_i(y) = linear y + gains[i] tanh(sharpness y).
    """
    count = len(matrix)
    work = np.empty((count, 2 * count))
    for x in samples:
        _invert(matrix, work)
        for i in range(count):
            y = 0.0
            for j in range(count):
                y += matrix[i, j] * x[j]
            score = linear * y + gains[i] * np.tanh(sharpness * y)
            for j in range(count):
                matrix[i, j] += rate * (work[j, count + i] - score * x[j])


@subroutine
def _invert(matrix: Array, work: Array) -> None:
    """Gauss-Jordan with partial pivoting. The right half of `work` becomes the inverse."""
    count = len(matrix)
    for i in range(count):
        for j in range(count):
            work[i, j] = matrix[i, j]
            work[i, count + j] = i == j
    for column in range(count):
        pivot = column
        for i in range(column + 1, count):
            if abs(work[i, column]) > abs(work[pivot, column]):
                pivot = i
        scale = 1 / work[pivot, column]
        for j in range(2 * count):
            entry = work[pivot, j] * scale
            work[pivot, j] = work[column, j]
            work[column, j] = entry
        for i in range(count):
            if i != column:
                factor = work[i, column]
                for j in range(2 * count):
                    work[i, j] -= factor * work[column, j]


@kernel
def rotate_against_later(stack: Array, rotation: Array, p: int) -> float:
    """Turn axis p with each later one, so that all the matrices get as diagonal as they can.

    In place, on the symmetric `stack` (axes, axes, matrices) and on the rows of `rotation`. The
    angle is Cardoso and Souloumiac's (1996). Gives the largest sine.
    """
    count, _, matrices = stack.shape
    largest = 0.0
    for q in range(p + 1, count):
        on = off = 0.0
        for k in range(matrices):
            difference, cross = stack[p, p, k] - stack[q, q, k], 2 * stack[p, q, k]
            on += difference * difference - cross * cross
            off += 2 * difference * cross
        angle = np.arctan2(off, on) / 4
        cos, sin = np.cos(angle), np.sin(angle)
        largest = max(largest, abs(sin))
        _turn(rotation[p], rotation[q], cos, sin)
        for i in range(count):
            _turn(stack[p, i], stack[q, i], cos, sin)
        for i in range(count):
            _turn(stack[i, p], stack[i, q], cos, sin)
    return largest


@subroutine
def _turn(first: Array, second: Array, cos: float, sin: float) -> None:
    for k in range(len(first)):
        first[k], second[k] = cos * first[k] + sin * second[k], cos * second[k] - sin * first[k]
