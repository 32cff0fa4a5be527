"""Whether talkers hold still, sway in their seats, or walk.

A class's signature is taken over every half second. If its talker holds still, two such signatures
are as alike when seconds apart as when next to each other. A sway of a few centimetres changes
the echoes, which vary from bin to bin. A walk also changes the direction, which outlasts an average
over neighbouring bins.
"""

from typing import NamedTuple

import numpy as np

from flowbss.blocks.activity.voice_band import VoiceBand, signatures_of
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import summed_directions
from flowbss.numerics.tiling import Tiles

LOWEST_HZ = 900  # longer waves hardly notice a step
BAND_BINS = 8  # of every other bin, averaged for the direction: the echoes cancel in 250 Hz
FAR_TILES = 4  # two seconds, in which a sway or a step has gone some way
OWN_SHARE = 0.3  # of a tile's onsets, from which a class is surely sounding
CHANCE = 4.5  # in a clip of n tiles, chance alone may lose (CHANCE / n)^2 of the likeness
SWAYING = 0.05  # change of echoes: loudspeakers lie under it, and seated people at 0.07 or more
WALKING = 0.18  # change of direction: seated people lie under 0.12


class Change(NamedTuple):
    """The share of the likeness that is lost over two seconds or more, from about 0 to 1."""

    echoes: float
    direction: float

    @property
    def sways(self) -> bool:
        return self.echoes > SWAYING

    @property
    def walks(self) -> bool:
        """It may miss a walker who is spread over several classes."""
        return self.direction > WALKING


def change_of(band: VoiceBand, planes: Array, masks: Array) -> Change:
    """For a mixture model's `planes` and `masks` (bins, classes, frames) of `band`."""
    bins = slice(np.searchsorted(band.hz, LOWEST_HZ), None, 2)
    tiles, channels = Tiles(*band.onsets[bins].shape), planes.shape[1]
    if tiles.count <= FAR_TILES:
        return Change(0, 0)
    planes, masks, onsets = (tiles.split(each[bins]) for each in (planes, masks, band.onsets))
    sums, counts = summed_directions(planes, masks, onsets), masks @ onsets[..., None]
    signatures = signatures_of(sums, counts, channels)
    signatures = signatures.reshape(tiles.bins, tiles.count, *sums.shape[1:])
    # While its talker is silent, a class holds only what leaks from the others.
    held = counts.reshape(tiles.bins, tiles.count, -1, 1).sum(axis=0)
    signatures *= np.minimum(held / (held.sum(axis=1, keepdims=True) + 1e-9) / OWN_SHARE, 1)
    in_bands = np.add.reduceat(signatures, np.arange(0, tiles.bins, BAND_BINS))
    return Change(_lost_likeness(signatures), _lost_likeness(in_bands))


def _lost_likeness(signatures: Array) -> float:
    """For (bins, tiles, classes, channels^2). Faint tiles count less."""
    rows = signatures.transpose(2, 1, 0, 3).reshape(*signatures.shape[2:0:-1], -1)
    products = rows @ rows.swapaxes(1, 2)
    norms = np.sqrt(np.einsum("ktt->kt", products))
    weights = norms[:, :, None] * norms[:, None]
    apart = np.abs(np.subtract.outer(*[np.arange(rows.shape[1])] * 2))
    near, far = (
        np.sum((products * weights)[:, pairs]) / (np.sum(weights[:, pairs] ** 2) + 1e-12)
        for pairs in (apart == 1, apart >= FAR_TILES)
    )
    return float(1 - far / near - (CHANCE / rows.shape[1]) ** 2) if near > 0 else 0.0
