import numpy as np
import pytest

from flowbss.blocks.networks.network import drive
from flowbss.numerics.network_kernels import feedback, feedforward

COUNT, LAGS, STEP = 3, 5, 1e-3
RNG = np.random.default_rng(0)
X = RNG.laplace(size=(COUNT, 200))
TAPS = 0.05 * RNG.standard_normal((COUNT, COUNT, LAGS))


def past(signal, t):
    """(channels, lags): the signal at t, t - 1, ..., with zeros before its start."""
    return np.pad(signal, ((0, 0), (LAGS - 1, 0)))[:, t : t + LAGS][:, ::-1]


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]], ids=["as it is", "needing pivots"])
def test_feedforward_is_bell_and_sejnowskis_rule(order):
    start = TAPS.copy()
    start[..., 0] += np.eye(COUNT)[order]
    w, u = start.copy(), np.zeros_like(X)
    for t in range(X.shape[1]):
        u[:, t] = np.einsum("ijk,jk->i", w, past(X, t))
        change = np.einsum("i,jk->ijk", -np.tanh(u[:, t]), past(X, t))
        change[..., 0] += np.linalg.inv(w[..., 0]).T
        w += STEP * change
    outputs, taught = drive(feedforward, start, X, STEP, STEP)
    np.testing.assert_allclose(outputs, u, atol=1e-10)
    np.testing.assert_allclose(taught, w, atol=1e-10)


def test_feedback_is_torkkolas_rule_with_lag_0_solved():
    identity = np.eye(COUNT)
    cross = 1 - identity[..., None]
    c, w, u = TAPS * cross, np.array([1.0, 0.7, 1.5]), np.zeros_like(X)

    def packed():
        return c + np.diag(w)[..., None] * (np.arange(LAGS) == 0)

    outputs, taught = drive(feedback, packed(), X, STEP, STEP)
    for t in range(X.shape[1]):
        m = np.linalg.inv(identity - c[..., 0])
        u[:, t] = m @ (w * X[:, t] + np.einsum("ijk,jk->i", c, past(u, t)))
        z = -np.tanh(u[:, t])
        change = np.einsum("i,jk->ijk", z, past(u, t))
        change[..., 0] = m.T @ (np.outer(z, u[:, t]) + identity)
        c += STEP * change * cross
        w += STEP * (m.T @ z * X[:, t] + 1 / w)
    np.testing.assert_allclose(outputs, u, atol=1e-10)
    np.testing.assert_allclose(taught, packed(), atol=1e-10)
