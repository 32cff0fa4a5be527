"""The maths under fastica, infomax and sobi, against the equations written out plainly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flowbss.blocks.instantaneous.contrasts import CONTRASTS
from flowbss.blocks.instantaneous.likelihood import Score
from flowbss.blocks.instantaneous.rotation_kernels import rotate_against_later
from flowbss.blocks.instantaneous.sobi import lagged_covariances
from flowbss.numerics.network_kernels import learn_by_samples

RNG = np.random.default_rng(0)
DATA, MATRIX = RNG.laplace(size=(3, 50_000)), RNG.normal(size=(3, 3)) / 2


@pytest.mark.parametrize("contrast", CONTRASTS.values(), ids=CONTRASTS)
def test_a_step_uses_the_derivatives_of_its_contrast(contrast):
    y, h = MATRIX @ DATA, 1e-4
    below, at, above = (contrast.function(y + shift) for shift in (-h, 0, h))
    g, slope = (above - below) / (2 * h), (above - 2 * at + below) / h**2
    expected = g @ DATA.T / DATA.shape[1] - slope.mean(axis=1, keepdims=True) * MATRIX
    assert_allclose(contrast.step(MATRIX, DATA), expected, atol=1e-5)


@pytest.mark.parametrize("contrast", CONTRASTS.values(), ids=CONTRASTS)
def test_a_contrast_knows_its_gaussian_mean(contrast):
    nodes, weights = np.polynomial.hermite_e.hermegauss(100)
    assert np.average(contrast.function(nodes), weights=weights) == pytest.approx(contrast.gaussian)


def test_the_likelihoods_gradient_and_curvatures():
    gains = np.array([[1.0], [-1], [2]])
    white = np.linalg.solve(np.linalg.cholesky(DATA @ DATA.T / DATA.shape[1]), DATA)
    score, y = Score(1.0, gains[:, 0], 0.5), MATRIX @ white
    psi, slope = y + gains * np.tanh(y / 2), 1 + gains / 2 / np.cosh(y / 2) ** 2
    moments = score.moments(MATRIX, white)
    assert_allclose(score.gradient(moments), psi @ y.T / y.shape[1] - np.eye(3), atol=1e-9)
    assert_allclose(score.curvatures(moments), slope @ y.T**2 / y.shape[1])


def test_the_plain_rule_is_equation_3_19():
    samples, expected, matrix = DATA[:, :50].T.astype(np.float32, "C"), MATRIX.copy(), MATRIX.copy()
    for x in samples:
        expected += 1e-3 * (np.linalg.inv(expected).T - np.outer(2 * np.tanh(expected @ x), x))
    learn_by_samples(matrix, samples, 1e-3, 0.0, np.full(3, 2.0), 1.0)
    assert_allclose(matrix, expected)


def test_lagged_covariances_reach_across_chunks():
    products = DATA[:, :-7] @ DATA[:, 7:].T / (DATA.shape[1] - 7)
    assert_allclose(lagged_covariances(DATA, [1, 7])[..., 1], (products + products.T) / 2)


def test_rotations_diagonalise_matrices_that_share_their_axes():
    axes = np.linalg.qr(MATRIX)[0]
    original = np.einsum("in,nk,jn->ijk", axes, DATA[:, :5], axes)
    stack, rotation = original.copy(), np.eye(3)
    for p in [0, 1] * 6:
        rotate_against_later(stack, rotation, p)
    assert_allclose(stack, np.einsum("ai,ijk,bj->abk", rotation, original, rotation), atol=1e-12)
    assert_allclose(stack[~np.eye(3, dtype=bool)], 0, atol=1e-12)
