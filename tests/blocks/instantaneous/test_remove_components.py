import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flowbss import FlowError, Signal
from flowbss.blocks import Fastica, RemoveComponents
from flowbss.values.systems import FirMatrix

SOURCES = np.random.default_rng(0).laplace(size=(3, 20_000))
MIXING = np.array([[0.2, 1, 0.1], [3, 0.5, 0.4], [1, -0.7, 0.6]])
SIGNAL = Signal(MIXING @ SOURCES + 5, 100, names=("a", "b", "c"))


def test_dropping_none_returns_the_input_even_after_a_reduction():
    cleaned = RemoveComponents()(SIGNAL, Fastica(sources=2)(SIGNAL).record)
    assert_array_equal(cleaned.data, SIGNAL.data)
    assert cleaned.names == SIGNAL.names


@pytest.mark.parametrize(
    ("block", "kept"),
    [
        (RemoveComponents(components=[0, 0]), [1, 2]),
        (RemoveComponents(dominating=["a"]), [0, 2]),
    ],
)
def test_what_is_left_is_the_other_sources(block, kept):
    cleaned = block(SIGNAL, Fastica()(SIGNAL).record)
    assert np.std(cleaned.data - MIXING[:, kept] @ SOURCES[kept]) < 0.05
    assert_allclose(cleaned.data.mean(axis=1), SIGNAL.data.mean(axis=1))


def test_refusals():
    demixing = Fastica()(SIGNAL).record
    with pytest.raises(FlowError, match="count from 0 to 2"):
        RemoveComponents(components=[3])(SIGNAL, demixing)
    with pytest.raises(FlowError, match="the same channels"):
        RemoveComponents()(Signal(SOURCES[:2], 100), demixing)
    with pytest.raises(FlowError, match="one demixing matrix"):
        RemoveComponents()(SIGNAL, FirMatrix(np.ones((3, 3, 2))))
