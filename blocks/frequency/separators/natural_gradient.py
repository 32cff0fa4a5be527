"""Smaragdis's (1998) natural gradient, frame by frame, as in Kim and Park's (4):

    W += step (I - phi(y) y^H) W,   y = W x,   phi(y) = tanh(re y) + j tanh(im y).

Two limits keep it finite. A frame so loud that the step would more than halve the outputs gets the
step that halves them, and a row that finds no sound stops growing.
"""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from flowbss.blocks.frequency.separators.bin_separator import (
    BinLearner,
    BinSeparator,
    Start,
    summed_mean,
)
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.linalg import invert, power_of
from flowbss.numerics.threads import map_chunks

StepControl = Literal["fixed", "frame", "levels"]

LEVELS = 10  # of the step, as in Kim and Park
QUIET = 0.1  # of the spectrogram's RMS: (5) has no bound in a pause, so it stops rising here
LANES = 64  # bins learned side by side, so that the kernel's loops over them vectorise
UPDATES_A_CALL = 1 << 20  # so that Ctrl-C is heard


class NaturalGradient(BinSeparator):
    """Separate each bin by the natural gradient, frame by frame. `align_permutations` follows.

    `start` and `influence` are Smaragdis's ways to keep the bins in one order.
    """

    whitens = False

    step: float = Field(
        0.003, gt=0, lt=1, description="The step, or the longest of those that vary."
    )
    step_control: StepControl = Field(
        "fixed",
        description="`frame` shortens the step as the input grows louder, in each bin and frame; "
        "`levels` gives each bin one of ten steps by its mean magnitude (Kim and Park). Both need "
        "bins that are not whitened.",
    )
    influence: float = Field(
        0, ge=0, lt=1, description="The share of a bin's update that the next takes too."
    )
    start: Start = "input"

    @model_validator(mode="after")
    def _ignores_nothing(self) -> Self:
        if self.influence and self.learns_in_turn():
            raise FlowError(
                "has no use for `influence` with `start: previous_bin`, which learns one bin at a "
                "time: leave one of them out"
            )
        return self

    def learns_in_turn(self) -> bool:
        return self.start == "previous_bin"

    def keeps_order(self) -> bool:
        return self.learns_in_turn() or self.influence > 0

    def learner(self, spectra: Array) -> Callable[[slice, Array], BinLearner]:
        steps = self.step * relative_steps(input_magnitudes(spectra), self.step_control)
        return lambda bins, start: GradientLearner(
            spectra[bins], steps[bins], start, self.influence
        )

    def objective(self, outputs: Array, matrices: Array) -> float:
        """log cosh of the real and the imaginary parts, whose slope is phi, less log |det W|."""
        parts = np.stack([outputs.real, outputs.imag])
        costs = (np.logaddexp(parts, -parts) - np.log(2)).sum(axis=0)
        return summed_mean(costs) - float(np.linalg.slogdet(matrices)[1].mean())


def input_magnitudes(spectra: Array) -> Array:
    """The largest of the channels' magnitudes, (bins, frames), of (bins, channels, frames)."""
    return np.asarray(np.abs(spectra).max(axis=1))


def relative_steps(magnitudes: Array, control: StepControl) -> Array:
    """Steps (bins, frames) from 0 to 1, for the `input_magnitudes` of spectra whose RMS is 1.

    `frame` is Kim and Park's (5), the inverse of the magnitude. `levels` cuts the range from 0 to
    the loudest bin's mean magnitude into ten equal parts, and gives those in part k the step 1 / k.
    Digital silence gets no step: it holds nothing to learn, and would only inflate the matrix.
    """
    steps = (magnitudes > 0).astype(np.float32)
    if control == "frame":
        steps *= QUIET / np.maximum(magnitudes, QUIET)
    elif control == "levels":
        means = magnitudes.mean(axis=1, keepdims=True)
        steps /= np.maximum(np.ceil(means / (means.max() or 1) * LEVELS), 1)
    return steps


class GradientLearner:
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
