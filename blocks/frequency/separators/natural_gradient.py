"""Smaragdis's (1998) natural gradient, frame by frame, as in Kim and Park's (4):

    W += step (I - phi(y) y^H) W,   y = W x,   phi(y) = tanh(re y) + j tanh(im y).

Two limits keep it finite. A frame so loud that the step would more than halve the outputs gets the
step that halves them, and a row that finds no sound stops growing.
"""

import numpy as np

from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.linalg import invert, power_of
from flowbss.numerics.threads import map_chunks

LANES = 64  # bins learned side by side
UPDATES_A_CALL = 1 << 20  # so that Ctrl-C is heard


class NaturalGradient:
    """Learns from `spectra` (bins, channels, frames) with `steps` (bins, frames), from `start`.

    With an `influence` k, each bin's change of W gains k times that of the bin below.
    """

    def __init__(self, spectra: Array, steps: Array, start: Array, influence: float = 0) -> None:
        bins = len(spectra)
        groups = 1 if influence else max(bins // LANES, 1)
        parts = [slice(bins * n // groups, bins * (n + 1) // groups) for n in range(groups)]
        self.matrices = start
        self._influence = float(influence)
        loudness = np.abs(spectra).mean(axis=(1, 2))
        self._shares = loudness / (loudness.sum() or 1)
        self._frames = [_planes(spectra[part].transpose(2, 1, 0), axis=1) for part in parts]
        self._steps = [np.array(steps[part].T, np.float32, order="C") for part in parts]
        self._weights = [_planes(start[part].transpose(1, 2, 0), axis=0) for part in parts]

    def step(self) -> float:
        """One pass over the frames. Loud bins count most in its size: empty ones never settle."""
        map_chunks(self._learn, len(self._frames), self._frames[0].size)
        real, imaginary = np.concatenate(self._weights, axis=-1, dtype=float).transpose(0, 3, 1, 2)
        if not np.isfinite([real, imaginary]).all():
            raise FlowError("diverged: use a smaller `step` or `influence`")
        before, self.matrices = self.matrices, real + 1j * imaginary
        moved = power_of((self.matrices - before) @ invert(before)).sum(axis=-1).mean(axis=-1)
        return float(self._shares @ np.sqrt(np.minimum(moved, 1)))

    def _learn(self, groups: slice) -> None:
        from flowbss.blocks.frequency.separators import gradient_kernels

        for n in range(groups.start, groups.stop):
            frames, steps, weights = self._frames[n], self._steps[n], self._weights[n]
            stride = max(UPDATES_A_CALL // steps.shape[1], 1)
            for first in range(0, len(frames), stride):
                some = slice(first, first + stride)
                gradient_kernels.learn(frames[some], steps[some], self._influence, weights)


def _planes(values: Array, axis: int) -> Array:
    """The real and imaginary parts in float32, along a new `axis`."""
    return np.ascontiguousarray(np.stack([values.real, values.imag], axis), np.float32)
