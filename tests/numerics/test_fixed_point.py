import numpy as np
from numpy.testing import assert_allclose

from flowbss.numerics.fixed_point import complex_step, decorrelate, turn
from flowbss.numerics.linalg import adjoint
from helpers import complex_noise


def test_decorrelation_is_the_inverse_square_root():
    matrix = complex_noise(3, 3)
    values, vectors = np.linalg.eigh(matrix @ adjoint(matrix))
    assert_allclose(decorrelate(matrix), vectors / values**0.5 @ adjoint(vectors) @ matrix)


def test_the_complex_step_is_bingham_and_hyvarinens():
    white, matrices = complex_noise(2, 3, 50), complex_noise(2, 3, 3, seed=1)
    x, w = white[1], matrices[1, 2].conj()
    y = w.conj() @ x
    r = np.abs(y) ** 2
    g, slope = 1 / (0.1 + r), -1 / (0.1 + r) ** 2
    expected = np.mean(x * y.conj() * g, axis=1) - np.mean(g + r * slope) * w
    assert_allclose(complex_step(matrices, white)[1, 2], expected.conj())


def test_a_turn_ignores_phase():
    rows = np.array([[1, 0], [1, 0]])
    assert_allclose(turn(rows, np.array([[1j, 0], [-0.8, 0.6]])), [0, 0.6])
