import numpy as np
import pytest

from flowbss.numerics.convolution import convolve, correlate, frequency_response, moving_average

rng = np.random.default_rng(0)


@pytest.mark.parametrize(("lags", "length", "delay"), [(1, 5, 0), (40, 20_000, 7), (300, 50, 150)])
def test_convolve_is_the_sum_of_filtered_inputs(lags, length, delay):
    taps, x = rng.normal(size=(3, 2, lags)), rng.normal(size=(2, length))
    full = np.array([sum(map(np.convolve, row, x)) for row in taps])
    np.testing.assert_allclose(
        convolve(taps, x, delay), full[:, delay : delay + length], atol=1e-10
    )


def test_correlate_is_the_sum_of_lagged_products():
    a, b = rng.normal(size=(2, 9000)), rng.normal(size=(3, 9000))
    expected = np.stack([a[:, : 9000 - k] @ b[:, k:].T for k in range(20)], axis=-1)
    np.testing.assert_allclose(correlate(a, b, 20), expected, atol=1e-9)


def test_the_response_of_a_filter_longer_than_the_transform():
    taps = rng.normal(size=(1, 1, 50))
    expected = np.exp(-2j * np.pi * np.outer(np.arange(9), np.arange(50) - 3) / 16) @ taps[0, 0]
    np.testing.assert_allclose(frequency_response(taps, 16, delay=3)[:, 0, 0], expected)


def test_a_moving_average_shortens_at_the_ends():
    np.testing.assert_allclose(moving_average(np.array([0.0, 3, 6, 12]), 1), [1.5, 3, 7, 9])
    np.testing.assert_allclose(moving_average(np.array([1.0, 3]), 5), [2, 2])
