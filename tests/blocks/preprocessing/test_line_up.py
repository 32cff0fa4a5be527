import numpy as np
import pytest

from flowbss import FlowError, Signal
from flowbss.blocks import LineUp, RestoreTiming

RATE = 8000
NOISE = np.random.default_rng(0).standard_normal((2, 6 * RATE))


def test_offsets_are_found_past_a_dead_channel_and_undone_exactly():
    sound = NOISE[0]
    signal = Signal([0 * sound, sound, np.roll(sound, 640), -1e-6 * np.roll(sound, -4000)], RATE)
    lined, delays = LineUp().all_outputs(signal).values()
    assert delays["delay_ms"].tolist() == [0, 0, -80, 500]
    np.testing.assert_array_equal(lined.data[2], sound)
    np.testing.assert_array_equal(RestoreTiming()(lined, delays).data, signal.data)
    with pytest.raises(FlowError, match="one for each channel"):
        RestoreTiming()(Signal(NOISE, RATE), delays)


@pytest.mark.parametrize("other", [np.roll(NOISE[0], 80), NOISE[1]], ids=["travel", "unrelated"])
def test_nothing_else_is_moved(other):
    assert not LineUp().all_outputs(Signal([NOISE[0], other], RATE))["delays"]["delay_ms"].any()
