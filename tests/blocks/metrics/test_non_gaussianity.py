import numpy as np
import pytest

from flowbss import FlowError, Signal
from flowbss.blocks import NonGaussianity


@pytest.mark.parametrize("level", [1e-200, 1, 1e200])
def test_known_densities_at_any_level(level):
    rng, count = np.random.default_rng(0), 200_000
    data = np.array([rng.normal(3, 2, count), rng.random(count), rng.laplace(size=count)])
    scores = NonGaussianity()(Signal(level * data, 1))
    assert scores["kurtosis"] == pytest.approx([0, -1.2, 3], abs=0.15)
    assert scores["negentropy"][0] < 1e-4
    assert scores["negentropy"][1] > 0.05
    assert scores["negentropy"][2] == pytest.approx(0.5 * np.log(np.pi / np.e), rel=0.3)


def test_a_constant_channel_is_refused():
    with pytest.raises(FlowError, match="channel 1 is constant"):
        NonGaussianity()(Signal(np.array([[1, 2, 3], [4, 4, 4]]), 1))
