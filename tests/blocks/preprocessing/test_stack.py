import numpy as np
import pytest

from flowbss import FlowError, Signal
from flowbss.blocks import Stack


def test_stacked_channels_can_be_named():
    pair = [Signal(np.ones((1, 4)), 10, names=("a",)), Signal(np.zeros((1, 4)), 10)]
    assert Stack(names=["left", "right"])(pair).names == ("left", "right")
    with pytest.raises(FlowError, match="has 1 name for 2 channels"):
        Stack(names=["left"])(pair)
