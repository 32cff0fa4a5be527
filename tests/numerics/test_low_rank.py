import numpy as np
import pytest

from flowbss.numerics import low_rank_arrays, low_rank_kernels
from flowbss.numerics.low_rank import LowRank
from flowbss.numerics.low_rank_arrays import FLOOR

GAINS = [None, np.array([[0.8, 0.1, 0.5], [0.2, 0.9, 0.5]])]


def expected_power(bases, activations, gains):
    return np.einsum("mn,fnk,nkt->fmt", gains, bases, activations) + FLOOR


def factors(model):
    gains = model.gains if model.gains.size else np.eye(2)
    return [factor.astype(float) for factor in (model.bases, model.activations, gains)]


@pytest.mark.parametrize("gains", GAINS)
@pytest.mark.parametrize("rank", [1, 2, 5])
def test_an_update_is_the_multiplicative_rule(gains, rank):
    rng = np.random.default_rng(0)
    power, votes = rng.exponential(size=(30, 2, 41)).astype("f"), rng.uniform(size=30).astype("f")
    model = LowRank(power.shape, rank, rng, gains, audibility=votes)
    b, a, g = factors(model)

    def ratio(rule, *others):
        y = expected_power(b, a, g)
        return np.sqrt(np.einsum(rule, power / y**2, *others) / np.einsum(rule, 1 / y, *others))

    b = b * ratio("fmt,mn,nkt->fnk", g, a)
    a, g = (
        a * ratio("fmt,mn,fnk,f->nkt", g, b, votes),
        g if gains is None else g * ratio("fmt,fnk,nkt,f->mn", b, a, votes),
    )
    model.fit(power)
    np.testing.assert_allclose(expected_power(*factors(model)), expected_power(b, a, g), rtol=1e-4)
    weights = model.weights(power)
    np.testing.assert_allclose(weights, 1 / expected_power(*factors(model)), rtol=1e-4)


@pytest.mark.parametrize("gains", GAINS)
def test_fitting_lowers_the_itakura_saito_divergence(gains):
    rng = np.random.default_rng(0)
    power = rng.gamma(1, size=(2, 60, 2)) @ rng.gamma(0.5, size=(2, 2, 80))
    power = power.swapaxes(0, 1).astype(np.float32)
    model, divergences = LowRank(power.shape, 3, rng, gains), []
    for _ in range(150):
        model.fit(power)
        ratio = power / expected_power(*factors(model))
        divergences.append(np.mean(ratio - np.log(ratio) - 1))
    assert np.all(np.diff(divergences) < 1e-5)
    assert divergences[-1] < 0.01


@pytest.mark.parametrize("gains", GAINS)
@pytest.mark.parametrize("frames", [5, 32, 41])
def test_the_kernels_follow_the_array_form(gains, frames):
    rng = np.random.default_rng(0)
    power, votes = rng.exponential(size=(9, 2, frames)).astype("f"), rng.random(9, "f")
    model, results = LowRank(power.shape, 3, rng, gains), []
    for form in (low_rank_kernels, low_rank_arrays):
        bases, weights = model.bases.copy(), np.empty_like(power)
        pulls = form.fit_bases(power, votes, bases, model.activations, model.gains)
        form.invert_model(bases, model.activations, model.gains, 0.1 * power[0], weights)
        results.append((bases, *pulls, weights))
    for compiled, plain in zip(*results, strict=True):
        np.testing.assert_allclose(compiled, plain, rtol=1e-4)
