"""The mixture models' array code against its equations, and their kernels against that."""

import numpy as np
import pytest

from flowbss.numerics import mixture_arrays, mixture_kernels
from flowbss.numerics.angular_mixture import AngularMixture, inverses, shapes_of, summed_directions
from flowbss.numerics.hermitian import packed, packed_products, unpacked
from flowbss.numerics.mixture_arrays import as_planes, as_spectra
from flowbss.numerics.tiling import TILE, Tiles
from helpers import complex_noise

BINS, CLASSES = 3, 4
# Frames that fill less than one of the kernels' blocks, exactly two, and some and a bit.
sizes = pytest.mark.parametrize(("channels", "frames"), [(2, 5), (3, 32), (8, 53), (16, 17)])


def problem(channels, frames):
    """Spectra, a matrix a class, and shares in which some classes are silent for a while."""
    roots = complex_noise(BINS, CLASSES, channels, 2 * channels, seed=1)
    shares = np.random.default_rng(2).uniform(0.1, 1, (BINS, CLASSES, frames)).astype(np.float32)
    shares[:, 0, :20], shares[:, 1, ::3] = 0, 0
    return complex_noise(BINS, channels, frames), roots @ roots.conj().mT / channels, shares


def forms(x, matrices):
    """x^H B^-1 x, (bins, classes, frames)."""
    return np.einsum("fit,fkij,fjt->fkt", x.conj(), np.linalg.inv(matrices), x).real


def densities(x, shapes):
    z = x / np.linalg.norm(x, axis=1, keepdims=True)
    return 1 / (np.linalg.det(shapes).real[..., None] * forms(z, shapes) ** x.shape[1])


def posteriors(form, x, shapes, priors, weights):
    masks = np.full((BINS, CLASSES, x.shape[2]), np.nan, np.float32)
    sums = form.posteriors(as_planes(x), inverses(shapes), priors, weights, masks, x.shape[1])
    return masks, sums


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())


def test_packing_loses_nothing_and_makes_a_trace_an_inner_product():
    x, matrices, _ = problem(3, 5)
    assert_close(unpacked(packed(matrices)), matrices)
    expected = np.einsum("fit,fkij,fjt->fkt", x.conj(), matrices, x).real
    assert_close(packed(matrices) @ packed_products(x), expected)


@sizes
def test_posteriors_follow_bayes_rule_and_sum_the_weighted_directions(channels, frames):
    x, shapes, priors = problem(channels, frames)
    masks, sums = posteriors(mixture_arrays, x, shapes, priors, weights := priors[:, 2])
    joint = priors * densities(x, shapes)
    assert_close(masks, expected := joint / joint.sum(axis=1, keepdims=True))
    unit = shapes / np.linalg.det(shapes).real[..., None, None] ** (1 / channels)
    counts = expected * weights[:, None] / forms(x, unit)
    assert_close(unpacked(sums), np.einsum("fkt,fit,fjt->fkij", counts, x, x.conj()))


@sizes
def test_pulls_and_solved_are_those_of_the_total_covariance(channels, frames):
    x, covariances, variances = problem(channels, frames)
    inverse = np.linalg.inv(np.einsum("fkt,fkij->ftij", variances, covariances))
    y = np.einsum("ftij,fjt->fit", inverse, x)
    energy = np.einsum("fit,fkij,fjt->fkt", y.conj(), covariances, y).real
    points = np.einsum("ftij,fkji->fkt", inverse, covariances).real
    arguments = as_planes(x), packed(covariances), variances
    assert_close(as_spectra(mixture_arrays.solved(*arguments)), y)
    for found, expected in zip(
        mixture_arrays.pulls(*arguments).swapaxes(0, 1), (energy, points), strict=True
    ):
        assert_close(found, expected * (variances > 0))


@sizes
@pytest.mark.parametrize("shared", [False, True])
def test_the_kernel_gives_the_posteriors_of_the_array_code(channels, frames, shared):
    x, shapes, priors = problem(channels, frames)
    x[..., 1], priors[..., 2] = 0, 0  # digital silence, and a frame that is nobody's
    arguments = x, shapes, priors[:1] if shared else priors, priors[:, 2].copy()
    found, expected = (posteriors(form, *arguments) for form in (mixture_kernels, mixture_arrays))
    assert_close(found[0], expected[0])
    assert_close(found[1], expected[1])
    assert not found[0][:, 0, :20].any()


@sizes
@pytest.mark.parametrize("name", ["pulls", "solved"])
def test_the_kernels_give_the_wiener_steps_of_the_array_code(channels, frames, name):
    x, covariances, variances = problem(channels, frames)
    arguments = as_planes(x), packed(covariances), variances
    assert_close(*(getattr(form, name)(*arguments) for form in (mixture_kernels, mixture_arrays)))


@pytest.mark.parametrize("channels", [1, 2, 5, 100])
def test_the_kernel_inverts_the_shapes_of_a_lone_source_as_the_array_code_does(channels):
    steering = complex_noise(BINS, CLASSES, channels, 1)
    shapes = shapes_of(steering @ steering.conj().mT)
    given = shapes.copy()
    assert_close(mixture_kernels.inverses(shapes), mixture_arrays.inverses(shapes))
    np.testing.assert_array_equal(shapes, given)


def test_summed_directions_ignore_the_level_and_need_no_sum_of_one():
    x, _, masks = problem(3, 21)
    z, weights = x / np.linalg.norm(x, axis=1, keepdims=True), masks[:, 2].copy()
    expected = np.einsum("ft,fkt,fit,fjt->fkij", weights, masks, z, z.conj())
    assert_close(unpacked(summed_directions(as_planes(50 * x), masks, weights)), expected)


def test_every_step_raises_the_likelihood_until_the_classes_are_the_sources():
    who, steering = np.arange(300) % 3, complex_noise(BINS, 4, 3, seed=1)
    x = steering[..., who] * complex_noise(BINS, 1, 300, seed=2) + 0.1 * complex_noise(BINS, 4, 300)
    truth, weights = np.equal.outer(range(3), who), np.ones((BINS, 300), np.float32)
    mixture, likelihoods = AngularMixture(x), []
    mixture.start(1 + 0.2 * truth[None], weights)
    for _ in range(12):
        likelihoods.append(np.log(densities(x, mixture.shapes).mean(axis=1)).mean())
        mixture.step(np.ones((1, 3, 300)), weights)
    assert np.diff(likelihoods).min() > -1e-4
    assert likelihoods[-1] > likelihoods[0] + 3
    assert np.mean(mixture.masks.argmax(axis=1) == who) > 0.97


@pytest.mark.parametrize("frames", [3, TILE, 3 * TILE + 1])
def test_tiles_join_to_what_was_split(frames):
    shares, tiles = problem(2, frames)[2], Tiles(BINS, frames)
    split = tiles.split(shares)
    assert split.shape == (BINS * tiles.count, CLASSES, TILE)
    np.testing.assert_array_equal(split[tiles.count, :, :frames], shares[1, :, :TILE])
    np.testing.assert_array_equal(tiles.joined(split), shares)


def test_under_tiles_the_shapes_follow_a_source_that_turns():
    angles = np.linspace(0, np.pi / 2, frames := 20 * TILE)
    x = np.array([np.cos(angles), np.sin(angles)]) * complex_noise(BINS, 1, frames)
    mixture = AngularMixture(x, Tiles(BINS, frames))
    mixture.start(np.ones((1, 1, frames)), np.ones((BINS, frames), np.float32))
    axes = np.abs(np.linalg.eigh(mixture.shapes[:20, 0])[1][..., -1])
    np.testing.assert_allclose(np.arctan2(*axes.T[::-1]), angles[TILE // 2 :: TILE], atol=0.1)
