from itertools import permutations

import numpy as np
import pytest

from flowbss.blocks import AlignPermutations, PerBinIca, Stft, Whiten
from flowbss.blocks.frequency.alignment.likelihood_ratio import (
    align_by_likelihood,
    envelopes,
    likeliest_orders,
    reordered,
)
from flowbss.blocks.frequency.separators.davies import enveloped_tanh
from helpers import complex_noise, room_scene, sdr_gain


def test_two_outputs_swap_when_the_ratio_is_under_one():
    magnitudes = np.abs(complex_noise(200, 2, 30))
    beta = envelopes(magnitudes)
    gamma = (magnitudes[:, :, None] / beta).sum(axis=-1)
    ratio = gamma[:, 0, 1] * gamma[:, 1, 0] / (gamma[:, 0, 0] * gamma[:, 1, 1])
    assert 0 < np.mean(ratio < 1) < 1
    np.testing.assert_array_equal(likeliest_orders(magnitudes, beta)[:, 0], ratio < 1)


def test_four_outputs_take_the_best_of_all_orders():
    magnitudes, beta = np.abs(complex_noise(20, 4, 30)), np.abs(complex_noise(4, 30, seed=1))
    for one_bin, order in zip(magnitudes, likeliest_orders(magnitudes, beta), strict=True):
        costs = {p: (one_bin[list(p)] / beta).sum(axis=1).prod() for p in permutations(range(4))}
        assert tuple(order) == min(costs, key=costs.get)


@pytest.mark.parametrize("sources", [2, 3, 5])
def test_shuffled_bins_of_any_level_come_back_to_one_order(sources):
    rng = np.random.default_rng(0)
    power = (
        np.abs(complex_noise(100, sources, 300)) ** 2 * rng.exponential(size=(sources, 300)) ** 2
    )
    shuffles = rng.permuted(np.tile(np.arange(sources), (100, 1)), axis=1)
    levels = 10 ** rng.uniform(-6, 6, (100, sources, 1))
    found = reordered(shuffles, align_by_likelihood(reordered(power, shuffles) * levels))
    assert (found == found[0]).all()


def test_the_block_aligns_a_room_by_it():
    scene = room_scene()
    unordered = PerBinIca(iterations=15, tolerance=0)(Whiten()(Stft(size=1024)(scene["mixture"])))
    aligned = AlignPermutations(criterion="likelihood_ratio")(unordered)
    assert sdr_gain(unordered, scene) < 8
    assert sdr_gain(aligned, scene) > 13


def test_davies_curvature_is_the_slope_of_r_g():
    power, beta, shift = np.linspace(0.01, 9, 50), np.linspace(0.1, 2, 50), 1e-6
    above, below = (r * enveloped_tanh(r, beta)[0] for r in (power + shift, power - shift))
    slope = (above - below) / (2 * shift)
    np.testing.assert_allclose(enveloped_tanh(power, beta)[1], slope, rtol=1e-5)
