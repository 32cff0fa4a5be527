"""The source models of ILRMA and FastMNMF: their equations, and the kernels that they share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flowbss.blocks.frequency.separators import fastmnmf, ilrma
from flowbss.numerics.low_rank import FLOOR, Factors
from flowbss.numerics.low_rank_compiled import update_compiled

GAINS = np.array([[0.8, 0.1, 0.5], [0.2, 0.9, 0.5]], np.float32)
UPDATES = {
    "ilrma": (ilrma.update_factors, False),
    "ilrma, compiled": (update_compiled, False),
    "fastmnmf": (fastmnmf.update_factors, True),
    "fastmnmf, compiled": (update_compiled, True),
}
every_update = pytest.mark.parametrize(("update", "spread"), UPDATES.values(), ids=UPDATES)


def started(power, spread, rank, bin_weights=None):
    """Random factors, their gains, and what an update takes after the power."""
    gains = GAINS.copy() if spread else np.eye(2)
    bin_weights = np.ones(len(power)) if bin_weights is None else bin_weights
    factors = Factors(power, gains.shape[1], rank, bin_weights)
    factors.start_at_random(np.random.default_rng(1))
    return factors, gains, (gains, True) if spread else ()


def variances(bases, activations, gains):
    return np.einsum("mn,fnk,nkt->fmt", gains, bases, activations) + FLOOR


@every_update
@pytest.mark.parametrize(("rank", "frames"), [(1, 41), (2, 5), (3, 32), (5, 41)])
def test_an_update_is_the_multiplicative_rule(update, spread, rank, frames):
    rng = np.random.default_rng(0)
    power, weights = rng.exponential(size=(30, 2, frames)).astype("f"), rng.uniform(size=30)
    factors, gains, rest = started(power, spread, rank, weights)
    b, a, g = (x.astype(float) for x in (factors.bases, factors.activations, gains))

    def ratio(rule, *others):
        r = variances(b, a, g)
        return np.sqrt(np.einsum(rule, power / r**2, *others) / np.einsum(rule, 1 / r, *others))

    b = b * ratio("fmt,mn,nkt->fnk", g, a)
    a, g = (
        a * ratio("fmt,mn,fnk,f->nkt", g, b, weights),
        g * ratio("fmt,fnk,nkt,f->mn", b, a, weights) if spread else g,
    )
    update(factors, power, *rest)
    for found, expected in (factors.bases, b), (factors.activations, a), (gains, g):
        assert_allclose(found, expected, rtol=1e-4)


@every_update
def test_fitting_lowers_the_itakura_saito_divergence(update, spread):
    rng = np.random.default_rng(0)
    power = rng.gamma(1, size=(2, 60, 2)) @ rng.gamma(0.5, size=(2, 2, 80))
    power = power.swapaxes(0, 1).astype(np.float32)
    (factors, gains, rest), divergences = started(power, spread, 3), []
    for _ in range(150):
        update(factors, power, *rest)
        ratio = power / variances(factors.bases, factors.activations, gains)
        divergences.append(np.mean(ratio - np.log(ratio) - 1))
    assert np.all(np.diff(divergences) < 1e-5)
    assert divergences[-1] < 0.01


@pytest.mark.parametrize("spread", [False, True])
def test_the_weights_are_the_inverse_variances(spread):
    power = np.random.default_rng(0).exponential(size=(9, 2, 41)).astype("f")
    factors, gains, _ = started(power, spread, 3)
    model = fastmnmf.SpreadLowRank(factors, gains) if spread else ilrma.LowRank(factors)
    weights = model.weights(power)
    expected = variances(factors.bases, factors.activations, model.gains if spread else gains)
    assert_allclose(weights, 1 / expected, rtol=1e-4)


def test_only_the_heuristic_model_discounts_a_source_that_has_stopped():
    power = np.random.default_rng(0).exponential(size=(9, 2, 400)).astype("f")
    power[:, 0, 200:] *= 1e-4
    plain = ilrma.LowRank(started(power, False, 2)[0], 10).weights(power)
    heuristic = ilrma.LowRankWithAbsences(started(power, False, 2)[0], 10, 10).weights(power)
    assert plain[:, 0, 220:].min() > 100
    assert heuristic[:, 0, 220:].max() < 1 / ilrma.ABSENCE_FLOOR
