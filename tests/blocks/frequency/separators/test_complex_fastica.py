import numpy as np
from numpy.testing import assert_allclose

from flowbss.blocks.frequency.separators.complex_fastica import CONTRASTS, complex_step
from helpers import complex_noise


def test_the_complex_step_is_bingham_and_hyvarinens():
    white, matrices = complex_noise(2, 3, 50), complex_noise(2, 3, 3, seed=1)
    x, w = white[1], matrices[1, 2].conj()
    y = w.conj() @ x
    r = np.abs(y) ** 2
    g, slope = 1 / (0.1 + r), -1 / (0.1 + r) ** 2
    expected = np.mean(x * y.conj() * g, axis=1) - np.mean(g + r * slope) * w
    assert_allclose(complex_step(matrices, white, CONTRASTS["tanh"])[1, 2], expected.conj())
