"""A signal's values between its samples, by a windowed sinc."""

from functools import cache

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel

REACH = 32  # samples on either side: enough for frequencies up to 90% of half the rate
KAISER_BETA = 8  # of the window: its ripple is 80 dB down, under the error from `PHASES`
PHASES = 4096  # to a sample: the nearest is within 70 dB of the truth at any frequency


def interpolated(samples: Array, positions: Array) -> Array:
    """`samples` (samples,) at `positions`, (positions,). Outside them there is silence."""
    values = np.empty(len(positions), samples.dtype)
    steps = np.rint(positions * PHASES).astype(np.int64)
    _interpolate(np.ascontiguousarray(samples), steps, _sincs(), values)
    return values


@cache
def _sincs() -> Array:
    """For each phase, the weights of the samples from 1 - REACH to REACH."""
    lags = np.arange(1 - REACH, REACH + 1) - np.arange(PHASES)[:, None] / PHASES
    window = np.i0(KAISER_BETA * np.sqrt(1 - (lags / REACH) ** 2))
    return np.asarray(np.sinc(lags) * window / np.i0(KAISER_BETA))


@kernel
def _interpolate(samples: Array, steps: Array, sincs: Array, values: Array) -> None:
    for n in range(len(steps)):
        first, weights = steps[n] // PHASES + 1 - REACH, sincs[steps[n] % PHASES]
        start, stop = max(first, 0), max(min(first + 2 * REACH, len(samples)), 0)
        near, own, total = samples[start:stop], weights[start - first :], 0.0
        for k in range(len(near)):
            total += near[k] * own[k]
        values[n] = total
