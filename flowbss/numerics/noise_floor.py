"""The level of the noise under a recording."""

from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average

QUIET_SHARE = 0.1  # of the frames: the quietest, which show the noise floor
SILENT = 1e-9  # of the mean frame's power: digital silence
# The least floor, as a share of the bin's mean power and of all bins'. Without noise, the end of
# an echo or an empty band would otherwise count as much as speech does.
OF_BIN, OF_ALL_BINS = 1e-4, 1e-5


def sounding_frames(power: Array) -> Array:
    """Which frames of (bins, frames) are not digital silence."""
    total = power.sum(axis=0)
    return cast(Array, total >= SILENT * total.mean())


def noise_floor(power: Array) -> Array:
    """Each bin's power in its quietest frames, (bins, 1). Digital silence does not count."""
    smooth = moving_average(moving_average(power[:, sounding_frames(power)], 1).T, 1).T
    floor = np.quantile(smooth, QUIET_SHARE, axis=1, keepdims=True)
    means = smooth.mean(axis=1, keepdims=True)
    return cast(Array, (floor + OF_BIN * means + OF_ALL_BINS * means.mean()).astype(np.float32))
