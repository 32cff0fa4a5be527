import numpy as np
import pytest
from numpy.testing import assert_allclose

from flowbss.blocks.frequency.finishing import cancelling
from flowbss.numerics.stft import Framing

LONG, SHORT = Framing(16, 8, "sqrt_hann"), Framing(4, 2, "sqrt_hann")
LENGTH, RIDGE = 400, 0.5


def mirrored(framing):
    """The root of how often each bin occurs in a full spectrum."""
    return np.sqrt(np.r_[1, np.full(framing.bins - 2, 2), 1])


def least_squares_leaks(target, others):
    """The H (others, bins) of the module's equation, with its ridge, by one dense solve."""

    def weighted(wave):
        variance = np.abs(SHORT.analyse(target[None])[:, 0].T) ** 2 + 0.1
        rows = SHORT.analyse(wave[None])[:, 0].T * mirrored(SHORT) / np.sqrt(variance)
        return np.r_[rows.real.ravel(), rows.imag.ravel()]

    def leaked(leaks):
        spectra = np.einsum("mf,fmt->ft", leaks, LONG.analyse(others))
        return LONG.synthesise(spectra[:, None], LENGTH)[0]

    units = np.eye(len(others) * LONG.bins).reshape(-1, len(others), LONG.bins)
    units = np.concatenate([units, 1j * units])
    design = np.transpose([weighted(leaked(unit)) for unit in units])
    ridge = RIDGE * LONG.frames(LENGTH) * np.tile(mirrored(LONG) ** 2, 2 * len(others))
    solution = np.linalg.solve(design.T @ design + np.diag(ridge), design.T @ weighted(target))
    return np.tensordot(solution, units, 1)


@pytest.mark.parametrize("count", [2, 3])
def test_a_step_minimises_the_weighted_error_and_hands_each_leak_to_its_source(count, monkeypatch):
    monkeypatch.setattr(cancelling, "GRADIENT_STEPS", 40)
    monkeypatch.setattr(cancelling, "_weights", lambda power, *_: 1 / (power + 0.1))
    monkeypatch.setattr(cancelling, "_ridge", lambda energy: np.full_like(energy, RIDGE))
    clean = np.random.default_rng(0).laplace(size=(count, LENGTH))
    sources = clean + 0.4 * np.roll(clean, (1, 2), axis=(0, 1))
    sources /= sources.std()

    expected = np.tile(np.eye(count, dtype=complex), (LONG.bins, 1, 1))
    for n in range(count):
        others = np.delete(np.arange(count), n)
        leaks = least_squares_leaks(sources[n], sources[others]).T
        expected[:, n, others] -= leaks
        expected[:, others, others] += leaks

    canceller = cancelling.Canceller(sources, LONG, 100)
    canceller.step(SHORT)
    assert np.abs(expected - np.eye(count)).max() > 0.1
    assert_allclose(canceller.matrices, expected, atol=1e-4)


def test_the_weights_are_the_inverse_of_the_smoothed_power_over_its_floor(monkeypatch):
    monkeypatch.setattr(cancelling, "VARIANCE_FLOOR", 0.2)
    power = np.repeat([[1.0], [9.0]], 50, axis=0) * np.ones(6)
    weights = cancelling._weights(power, 0)
    assert weights[10, 3] / weights[90, 3] == pytest.approx((9 + 1) / (1 + 1), rel=1e-3)
    assert_allclose(np.mean(weights * power, axis=0), 1)
