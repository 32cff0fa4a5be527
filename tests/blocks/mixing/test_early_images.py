import numpy as np
import pytest

from flowbss import Signal
from flowbss.blocks import BssEval, DiffuseRoom, Room
from helpers import room_scene, snr

CLICK = Signal(np.eye(1, 4000), 8000)
ROOM = {"size": (6, 5, 3), "microphones": [(3, 2, 1), (4, 2, 1)], "positions": [(1, 2, 1)]}


def test_the_direct_path_falls_and_lags_with_distance():
    near, far = Room(rt60=0.2, **ROOM).all_outputs(CLICK)["direct"].data[0]
    assert np.linalg.norm(near) / np.linalg.norm(far) == pytest.approx(3 / 2, rel=0.02)
    assert far.argmax() - near.argmax() == pytest.approx(8000 / 343, abs=1)


@pytest.mark.parametrize("room", [Room(rt60=0.2, early_ms=20, **ROOM), DiffuseRoom(early_ms=20)])
def test_the_early_image_is_the_whole_one_until_so_long_after_the_direct_sound(room):
    scene = room.all_outputs(CLICK)
    images = (scene[port].data[0] for port in ("images", "direct", "early"))
    for whole, direct, early in zip(*images, strict=True):
        arrival = direct.argmax()
        np.testing.assert_allclose(early, whole * (np.arange(4000) <= arrival + 160), atol=1e-9)
        # The simulator's high-pass spreads a slow offset from the echoes back in time.
        assert snr(*np.diff([direct, whole])[:, : arrival + 1]) > 30


def test_gains_against_early_images_are_over_the_reverberant_mixture():
    scene = room_scene()
    unchanged = Signal(scene["mixture"].data[[0, 0]], 8000)
    np.testing.assert_allclose(BssEval()(unchanged, scene["early"])["sdr_gain"], 0, atol=1e-6)
