import numpy as np
import pytest

from flowbss.numerics.presence import absent_or_alone, lulls

FRAME_RATE = 10


def levels_of(*stops, seconds=40):
    """Sources of unequal level, each 25 dB down in its list of (start, stop) seconds."""
    levels = np.ones((len(stops), seconds * FRAME_RATE), np.float32)
    for n, spans in enumerate(stops):
        for start, stop in spans:
            levels[n, start * FRAME_RATE : stop * FRAME_RATE] = 0.003
        levels[n] *= 100**n
    return levels


def each_second(levels):
    return absent_or_alone(levels, FRAME_RATE)[:, FRAME_RATE // 2 :: FRAME_RATE]


def test_pauses_are_left_alone_even_at_the_ends():
    assert not absent_or_alone(
        levels_of([(0, 3), (20, 23)], [(21, 24), (37, 40)]), FRAME_RATE
    ).any()


def test_a_source_counts_while_it_and_any_other_are_there():
    found = each_second(levels_of([(30, 40)], [(0, 10), (30, 40)], [(0, 20), (30, 40)]))
    np.testing.assert_array_equal(
        found, np.repeat([[1, 0, 0, 1], [1, 0, 0, 1], [1, 1, 0, 1]], 10, 1)
    )


def test_a_lull_is_long_steady_and_faint():
    level = levels_of([(0, 10), (15, 17), (25, 40)])[0]
    level[250::7] *= 10  # a very quiet talker
    found = lulls(level, FRAME_RATE)
    assert found[:98].all()
    assert not found[100:].any()
    assert not lulls(np.ones(400), FRAME_RATE).any()


def test_an_only_source_is_left_alone():
    assert not each_second(levels_of([(0, 20)])).any()


@pytest.mark.parametrize("frame_rate", [0.01, 10, 1e6])
@pytest.mark.parametrize("frames", [1, 5])
def test_any_length_and_rate_will_do(frame_rate, frames):
    assert not absent_or_alone(np.ones((2, frames)), frame_rate).any()
    assert absent_or_alone(np.zeros((2, frames)), frame_rate).all()
