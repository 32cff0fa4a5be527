"""The compiled natural-gradient update. `natural_gradient.py` explains it and is the only caller.

Each frame needs the matrix that the last one left, so the loops vectorise over bins: every array
is float32 with its real and imaginary parts apart, and bins innermost.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel, subroutine

ONE = np.float32(1)
LARGEST_ROW = np.float32(1e12)  # squared gain: a row that finds no sound stops growing at 120 dB


@kernel
def learn(frames: Array, steps: Array, influence: float, w: Array) -> None:
    """W += step (I - phi(y) y^H) W for each frame in turn, in place.

    frames (frames, 2, channels, bins); steps (frames, bins); w (2, channels, channels, bins).
    """
    _, _, channels, bins = frames.shape
    y = np.empty((2, channels, bins), np.float32)
    phi = np.empty((2, channels, bins), np.float32)
    yh_w = np.empty((2, channels, bins), np.float32)
    change = np.empty((2, bins), np.float32)
    step, growth = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for t in range(len(frames)):
        _outputs(w, frames[t], y, phi, yh_w)
        _safe_step(steps[t], y, phi, step)
        for i in range(channels):
            _growth(w, i, growth)
            for j in range(channels):
                for f in range(bins):
                    re = phi[0, i, f] * yh_w[0, j, f] - phi[1, i, f] * yh_w[1, j, f]
                    im = phi[0, i, f] * yh_w[1, j, f] + phi[1, i, f] * yh_w[0, j, f]
                    change[0, f] = step[f] * (growth[f] * w[0, i, j, f] - re)
                    change[1, f] = step[f] * (growth[f] * w[1, i, j, f] - im)
                if influence:
                    for f in range(1, bins):
                        change[0, f] += np.float32(influence) * change[0, f - 1]
                        change[1, f] += np.float32(influence) * change[1, f - 1]
                for part in range(2):
                    for f in range(bins):
                        w[part, i, j, f] += change[part, f]


@subroutine
def _outputs(w: Array, x: Array, y: Array, phi: Array, yh_w: Array) -> None:
    """y = W x, phi = tanh(re y) + j tanh(im y), and yh_w = y^H W."""
    _, channels, bins = x.shape
    for part in range(2):
        for i in range(channels):
            for f in range(bins):
                y[part, i, f] = yh_w[part, i, f] = 0
    for i in range(channels):
        for j in range(channels):
            for f in range(bins):
                y[0, i, f] += w[0, i, j, f] * x[0, j, f] - w[1, i, j, f] * x[1, j, f]
                y[1, i, f] += w[0, i, j, f] * x[1, j, f] + w[1, i, j, f] * x[0, j, f]
        for j in range(channels):
            for f in range(bins):
                yh_w[0, j, f] += y[0, i, f] * w[0, i, j, f] + y[1, i, f] * w[1, i, j, f]
                yh_w[1, j, f] += y[0, i, f] * w[1, i, j, f] - y[1, i, f] * w[0, i, j, f]
        for part in range(2):
            for f in range(bins):
                phi[part, i, f] = _tanh(y[part, i, f])


@subroutine
def _safe_step(wanted: Array, y: Array, phi: Array, step: Array) -> None:
    """The wanted step, but at most 0.5 / re(y^H phi): twice that could make W singular."""
    _, channels, bins = y.shape
    for f in range(bins):
        step[f] = 0
    for i in range(channels):
        for f in range(bins):
            step[f] += y[0, i, f] * phi[0, i, f] + y[1, i, f] * phi[1, i, f]
    for f in range(bins):
        step[f] = wanted[f] / max(wanted[f] * (step[f] + step[f]), ONE)


@subroutine
def _growth(w: Array, row: int, growth: Array) -> None:
    """The rule's identity matrix: 1, or 0 where `row` is as large as it may be."""
    _, _, channels, bins = w.shape
    for f in range(bins):
        growth[f] = 0
    for j in range(channels):
        for f in range(bins):
            growth[f] += w[0, row, j, f] * w[0, row, j, f] + w[1, row, j, f] * w[1, row, j, f]
    for f in range(bins):
        growth[f] = growth[f] < LARGEST_ROW


@subroutine
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction to its seventh term: within 1e-4, and it vectorises."""
    x = min(max(value, np.float32(-4.97)), np.float32(4.97))  # where the fraction reaches 1
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    return x * above / (np.float32(135135) + square * below)
