import numpy as np
from numpy.testing import assert_allclose

from flowbss.numerics.fixed_point import decorrelate, turn
from flowbss.numerics.linalg import adjoint
from helpers import complex_noise


def test_decorrelation_is_the_inverse_square_root():
    matrix = complex_noise(3, 3)
    values, vectors = np.linalg.eigh(matrix @ adjoint(matrix))
    assert_allclose(decorrelate(matrix), vectors / values**0.5 @ adjoint(vectors) @ matrix)


def test_a_turn_ignores_phase():
    rows = np.array([[1, 0], [1, 0]])
    assert_allclose(turn(rows, np.array([[1j, 0], [-0.8, 0.6]])), [0, 0.6])
