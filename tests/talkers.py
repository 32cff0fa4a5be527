"""Scenes of people who take turns, sway or walk. Each is a dict of `mixture` and `images`."""

from functools import cache

import numpy as np

from flowbss import Activity, Signal
from flowbss.blocks import AddNoise, Conversation, DemoSpeech, DiffuseRoom
from flowbss.values.images import Images

RATE = 8000


@cache
def meeting(talkers, microphones, seconds=12, snr=30, turns=None, rate=RATE):
    """It has the true `activity` too. `turns` holds each talker's (start, stop) pairs."""
    voices = DemoSpeech(count=talkers, rate=rate)()
    given = turns and Activity(turns, seconds)
    talk = Conversation(duration=seconds, turn=2).all_outputs(voices, given)
    room = DiffuseRoom(rt60=0.2, microphones=microphones, spacing=0.08).all_outputs(talk["sources"])
    mixture = AddNoise(snr=snr, slope=-3, spacing=0.08)(room["mixture"])
    return {"mixture": mixture, "images": room["images"], "activity": talk["activity"]}


@cache
def swaying(microphones=2):
    """Two talk at once. They keep their directions, but their echoes change every few seconds."""
    return _moving([([-40, 35], seed) for seed in range(3)], microphones, 10)


@cache
def walking(seconds=10):
    """Two talk at once, while each walks through about 60 degrees."""
    path = np.linspace([-70, 15], [-10, 70], 21)
    return _moving([(angles.tolist(), 0) for angles in path], 3, seconds)


def _moving(places, microphones, seconds):
    """Each of the `places`, the talkers' angles and the seed of a room, fades into the next."""
    voices = np.tile(DemoSpeech(rate=RATE)().data, -(-seconds // 10))[:, : seconds * RATE]
    progress = np.linspace(0, len(places) - 1, voices.shape[1])
    images = np.zeros((2, microphones, voices.shape[1]))
    for n, (angles, seed) in enumerate(places):
        span = slice(*np.searchsorted(progress, [n - 1, n + 1.5]))
        part = Signal(voices[:, span] * np.maximum(1 - np.abs(progress[span] - n), 0), RATE)
        room = DiffuseRoom(rt60=0.15, direct_db=8, angles=angles, microphones=microphones)
        images[..., span] += room.all_outputs(part, seed=seed)["images"].data
    images = Images(images, RATE)
    return {"mixture": AddNoise(snr=35)(images.mixture), "images": images}
