"""Both forms of the spatial update against the equations for one bin, and against each other."""

import numpy as np
import pytest

from flowbss.numerics.spatial import Laplace
from flowbss.numerics.spatial_arrays import ArrayDemixer
from flowbss.numerics.spatial_compiled import CompiledDemixer
from helpers import complex_noise


@pytest.fixture(params=[CompiledDemixer, ArrayDemixer])
def form(request):
    return request.param


def covariance(x, weights):
    return (x * weights) @ x.conj().T / x.shape[1]


def iterative_projection(w, x, weights):
    for n, unit in enumerate(np.eye(len(w))):
        v = covariance(x, weights[n])
        row = np.linalg.solve(w @ v, unit)
        w[n] = row.conj() / np.sqrt((row.conj() @ v @ row).real)
    return w


def source_steering(w, x, weights):
    for k in range(len(w)):
        y = w @ x
        energy = np.mean(weights * abs(y[k]) ** 2, axis=1)
        v = np.mean(weights * y * y[k].conj(), axis=1) / energy
        v[k] = 1 - energy[k] ** -0.5
        w = w - np.outer(v, w[k])
    return w


@pytest.mark.parametrize(
    ("rule", "plain"), [("ip", iterative_projection), ("iss", source_steering)]
)
@pytest.mark.parametrize(
    ("channels", "sources", "frames"), [(1, 1, 9), (2, 2, 37), (3, 3, 1100), (5, 5, 64), (6, 2, 80)]
)
def test_an_update_is_the_equation(form, rule, plain, channels, sources, frames):
    x = complex_noise(3, channels, channels, seed=1) @ complex_noise(3, channels, frames)
    weights = np.random.default_rng(2).uniform(0.1, 2, (3, sources, frames))
    with_background = np.concatenate([weights, np.ones((3, channels - sources, frames))], axis=1)
    demixer = form(x, sources, rule)
    for _ in range(2):
        expected = [
            plain(*bin) for bin in zip(demixer.matrices.copy(), x, with_background, strict=True)
        ]
        demixer.update(weights)
        np.testing.assert_allclose(demixer.matrices, expected, atol=2e-3 * np.abs(expected).max())
    power = abs(demixer.matrices @ x)[:, :sources] ** 2
    np.testing.assert_allclose(demixer.power, power, atol=1e-4 * power.max())


def test_weights_may_be_shared_by_all_bins(form):
    x, weights = complex_noise(4, 2, 50), np.random.default_rng(0).uniform(1, 2, (2, 50))
    shared, each = form(x), form(x)
    shared.update(weights)
    each.update(np.tile(weights, (4, 1, 1)))
    np.testing.assert_array_equal(shared.matrices, each.matrices)


@pytest.mark.parametrize("rule", ["ip", "iss"])
def test_the_laplace_objective_never_rises(form, rule):
    x = complex_noise(5, 3, 3, seed=1) @ complex_noise(5, 3, 400) ** 3
    demixer, objectives = form(x, update=rule), []
    for _ in range(15):
        log_det = np.linalg.slogdet(demixer.matrices)[1].sum()
        objectives.append(np.sqrt(demixer.power).mean(axis=2).sum() - log_det)
        demixer.update(1 / np.sqrt(demixer.power))
    assert np.all(np.diff(objectives) < 1e-4)
    assert objectives[-1] < objectives[0] - 1


def test_single_precision_separates_a_nearly_singular_mixture(form):
    mixing = np.array([[[1, 1], [1, 1 + 1e-4j]]])
    demixer = form(mixing @ complex_noise(1, 2, 5000) ** 3)
    for _ in range(30):
        demixer.update(1 / np.sqrt(demixer.power + 1e-8))
    gains = np.sort(abs(demixer.matrices @ mixing)[0], axis=1)
    assert np.all(gains[:, 0] < 0.02 * gains[:, 1])


def test_an_empty_bin_is_left_alone(form):
    x = complex_noise(3, 2, 40) * np.array([1, 0, 1e-25])[:, None, None]
    demixer = form(x)
    for _ in range(50):
        demixer.update(np.ones((2, 40)))
    assert np.isfinite(demixer.matrices).all()
    np.testing.assert_allclose(demixer.power.mean(axis=2)[:, 0], [1, 0, 1], atol=1e-3)


@pytest.mark.parametrize("rule", ["ip", "iss"])
@pytest.mark.parametrize(
    ("bins", "channels", "sources", "frames"), [(37, 2, 2, 16), (17, 9, 9, 530), (16, 7, 4, 65)]
)
def test_the_kernels_follow_the_array_form(rule, bins, channels, sources, frames):
    x = complex_noise(bins, channels, channels, seed=1) @ complex_noise(bins, channels, frames) ** 3
    x[1] = 0
    compiled, plain = (form(x, sources, rule) for form in (CompiledDemixer, ArrayDemixer))
    np.testing.assert_allclose(compiled.update_by_laplace(3), plain.update_by_laplace(3), atol=1e-3)
    np.testing.assert_allclose(compiled.power, plain.power, atol=1e-2 * plain.power.max())


def test_laplace_steps_taken_together_are_those_taken_one_by_one():
    x = complex_noise(20, 3, 3, seed=1) @ complex_noise(20, 3, 70) ** 3
    together, apart = CompiledDemixer(x), CompiledDemixer(x)
    sizes = [apart.update(Laplace().weights(apart.power)) for _ in range(5)]
    np.testing.assert_allclose(together.update_by_laplace(5), sizes, rtol=1e-3)
    np.testing.assert_allclose(together.matrices, apart.matrices, atol=1e-3)


def test_votes_pool_the_power_over_the_bins(form):
    x, weights = complex_noise(700, 3, 500), np.random.default_rng(0).uniform(size=700)
    pooled, each = form(x, 2, bin_weights=weights), form(x, 2)
    for demixer in (pooled, each):
        demixer.update(np.ones((2, 500)))
    np.testing.assert_allclose(pooled.power[0], np.tensordot(weights, each.power, 1), rtol=1e-5)


def test_a_frame_of_enormous_weight_does_not_upset_single_precision(form):
    """The Gaussian model gives such weights where it finds a frame without one source."""
    mixing, sources = complex_noise(4, 3, 3, seed=1), complex_noise(4, 3, 300)
    sources[:, 0, 0] = 0
    x, weights = mixing @ sources, np.ones((3, 300))
    weights[0, 0] = 1e8
    demixer = form(x)
    for _ in range(6):
        demixer.update(weights)
    own = demixer.power[:, 0]
    assert np.all(own[:, 0] < 1e-8)
    np.testing.assert_allclose(own.mean(axis=1), 1, rtol=0.01)


@pytest.mark.parametrize("rule", ["ip", "iss"])
def test_a_copied_channel_leaves_everything_finite(form, rule):
    x = complex_noise(20, 3, 60).astype(np.complex64)
    x[:, 1] = x[:, 0]
    demixer = form(x, update=rule)
    assert np.isfinite(demixer.update_by_laplace(100)).all()
    assert np.isfinite(demixer.matrices.astype(np.complex64) @ x).all()
