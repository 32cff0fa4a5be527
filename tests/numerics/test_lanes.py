import numpy as np
import pytest

from flowbss.numerics.compiling import lean_kernel
from flowbss.numerics.lanes import (
    WIDTH,
    as_complex,
    blocks_of,
    load,
    room_for,
    spread,
    store,
    total,
)


@lean_kernel
def compute(a, b, room, out):
    kept, sums = as_complex(room), spread(0.0)
    for t in range(len(kept)):
        x, y = load(a, t), load(b, t)
        z = complex(x, y)
        kept[t] = (2 - z * z * np.conj(z + 1j)) / np.sqrt(max(x, 0.5)) - (x > y) * 3j + y
        store(out, t, kept[t].imag)
        sums += x
    return total(sums)


@pytest.mark.parametrize("length", [1, 15, 16, 17, 50])
def test_lanes_compute_as_numbers_do_and_stop_at_the_end_of_a_row(length):
    (x, y), out = np.random.default_rng(0).normal(size=(2, 80)).astype("f"), np.full(80, 7, "f")
    room = room_for(blocks_of(length), 2)
    summed = compute(x[:length], y[:length], room, out[:length])
    z = x + 1j * y
    expected = (2 - z * z * np.conj(z + 1j)) / np.sqrt(np.maximum(x, 0.5)) - (x > y) * 3j + y
    found = (room[:, 0] + 1j * room[:, 1]).ravel()
    np.testing.assert_allclose(found[:length], expected[:length], rtol=1e-5)
    np.testing.assert_array_equal(out, [*found.imag[:length], *[7] * (80 - length)])
    assert summed == pytest.approx(x[:length].sum(), abs=1e-5)


def test_room_starts_on_a_cache_line():
    rooms = [room_for(size, 3) for size in range(1, 20)]
    assert {room.ctypes.data % (4 * WIDTH) for room in rooms} == {0}
