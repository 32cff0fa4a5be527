"""The level of the noise under a recording."""

from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average

QUIET_SHARE = 0.1  # of the frames: the quietest, which show the noise floor


def noise_floor(power: Array) -> Array:
    """Each bin's power in its quietest frames, (bins, 1). Digital silence does not count."""
    total = power.sum(axis=0)
    sounding = total >= 1e-9 * total.mean()
    smooth = moving_average(moving_average(power[:, sounding], 1).T, 1).T
    floor = np.quantile(smooth, QUIET_SHARE, axis=1, keepdims=True)
    # Without noise, the end of an echo or an empty band would count as much as speech does.
    means = smooth.mean(axis=1, keepdims=True)
    return cast(Array, (floor + 1e-4 * means + 1e-5 * means.mean()).astype(np.float32))
