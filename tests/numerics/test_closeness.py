import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from flowbss.numerics.closeness import MUTED_DB, TOP, muted_samples

RATE, FRAME = 500, 33


@pytest.mark.parametrize("length", [1, 20, 48, 1000, 1007])
def test_searching_near_still_blocks_finds_every_still_frame(length):
    rng = np.random.default_rng(length)
    samples = rng.normal(size=(60, length))
    for channel in samples:
        for start in rng.integers(-FRAME, length, 6):
            channel[max(start, 0) : max(start + rng.integers(10, 70), 0)] *= rng.choice([0, 2e-3])
    swings = maximum_filter1d(samples, FRAME) - minimum_filter1d(samples, FRAME)
    tops = np.quantile(swings[:, :: FRAME // 4 + 1], TOP, axis=1, keepdims=True)
    expected = maximum_filter1d(swings <= tops * 10 ** (-MUTED_DB / 20), FRAME)
    assert expected.any()
    np.testing.assert_array_equal(muted_samples(samples, RATE), expected)
