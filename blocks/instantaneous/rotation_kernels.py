"""Jacobi rotations that diagonalise several symmetric matrices at once, for SOBI."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel, subroutine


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
