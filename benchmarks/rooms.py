"""Simulated rooms for the benchmarks, in which microphones can point and talkers can walk."""

import numpy as np
import pyroomacoustics as pra
from pyroomacoustics.directivities import Cardioid, DirectionVector
from scipy.ndimage import uniform_filter1d
from scipy.signal import oaconvolve

RATE = 16_000
SIZE, CENTRE = [6.3, 5.2, 2.9], np.array([3.0, 2.3, 1.0])
STEP = 0.06  # metres between the places of a path


def ring(microphones: int, width: float) -> np.ndarray:
    angles = 2 * np.pi * np.arange(microphones) / microphones
    return width / 2 * np.array([np.cos(angles), np.sin(angles), 0 * angles])


def path(first: float, last: float, distance: float) -> np.ndarray:
    """Places (count, 3) on an arc around the array, from one angle in degrees to another."""
    count = 1 + round(np.radians(abs(last - first)) * distance / STEP)
    angles = np.radians(np.linspace(first, last, count))
    return CENTRE + np.c_[distance * np.cos(angles), distance * np.sin(angles), 0 * angles + 0.4]


def images(
    voices: np.ndarray, paths: list[np.ndarray], array: np.ndarray, rt60: float, xy: bool = False
) -> np.ndarray:
    """(talkers, microphones, samples) of talkers who each pass along a path while they speak."""
    absorption, order = pra.inverse_sabine(rt60, SIZE)
    facing = [Cardioid(DirectionVector(angle, 90)) for angle in (45, 135)] if xy else None
    length = voices.shape[1]
    heard = np.zeros((len(voices), array.shape[1], length))
    for voice, places, image in zip(voices, paths, heard, strict=True):
        room = pra.ShoeBox(SIZE, RATE, materials=pra.Material(absorption), max_order=min(order, 30))
        room.add_microphone_array(pra.MicrophoneArray(CENTRE[:, None] + array, RATE, facing))
        for place in places:
            room.add_source(place)
        room.compute_rir()
        where = np.rint(np.linspace(0, len(places) - 1, length))
        for n in range(len(places)):
            part = voice * uniform_filter1d((where == n) * 1.0, RATE // 10)
            image += [oaconvolve(part, responses[n])[:length] for responses in room.rir]
    return heard
