"""Cancelling the cross-talk that a separator leaves, with long filters and short frames.

A per-bin separator has one frame length for two jobs. It must be long, to hold a room's echoes,
and short, to show the pauses in which cross-talk stands alone. Here each job has its own. Source
n loses H_nm * y_m for every other source m, where H is a matrix in each bin of long frames that
minimises

    sum over the points of short frames of |y_n - sum over m of H_nm * y_m|^2 / variance_n,

by conjugate gradients. The variances are the sources' own smoothed power, renewed each round.
What n loses goes to m, so the sources keep their sum.
"""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.context import Context
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import adjoint, multiply, power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.systems import Matrix
from flowbss.values import Signal

VARIANCE_FLOOR = 1e-3  # of a source's mean power in a bin
EMPTY = 3e-6  # of the strongest bin: what lies under it is the window's leakage
GRADIENT_STEPS = 5


class Refine(Block):
    """Cancel the cross-talk that is left between separated sources. They keep their sum.

    It learns long filters from the pauses that short frames show, and gains most in reverberation.
    Put it after `project_back` and `istft`.
    """

    iterations: int = Field(4, ge=0, le=1000, description="How often the variances are renewed.")
    filter_ms: float = Field(
        1024,
        gt=0,
        le=10_000,
        description="The span of the filters. A quarter of the signal's length is the most used.",
    )
    frame_ms: float = Field(64, gt=0, le=1000, description="The frames that show the pauses.")

    def run(self, sources: Signal, context: Context) -> Signal:
        if not sources.microphones:
            raise FlowError("takes sources at a microphone: put `project_back` before it")
        if sources.sources == 1:
            return sources
        long_size = fast_size(min(self.filter_ms * sources.rate / 1000, sources.length / 4))
        short_size = fast_size(min(self.frame_ms * sources.rate / 1000, long_size / 2))
        long, short = (Framing(size, size // 2, "sqrt_hann") for size in (long_size, short_size))
        width = sources.microphones
        cancellers = [Canceller(sources.data[m::width], long, short) for m in range(width)]
        weights = np.zeros((long.bins, sources.channels, sources.channels), np.complex128)
        for _ in context.progress(self.iterations):
            for canceller in cancellers:
                canceller.step()
        for m, canceller in enumerate(cancellers):
            weights[:, m::width, m::width] = canceller.matrices
        return sources.through(Matrix(weights, long), names=sources.names, microphones=width)


class Canceller:
    """Learns `matrices` (long bins, sources, sources) for sources (sources, samples).

    Both framings are tight (a sine window at half overlap), so synthesis is analysis's adjoint.
    """

    def __init__(self, samples: Array, long: Framing, short: Framing) -> None:
        count, self.length = samples.shape
        self.long, self.short = long, short
        self.spectra = long.analyse(samples / (samples.std() or 1), np.float32)
        self.matrices = np.tile(np.eye(count, dtype=np.complex128), (long.bins, 1, 1))
        self._others = 1 - np.eye(count, dtype=np.float32)
        self._short_bin = np.rint(np.linspace(0, short.bins - 1, long.bins)).astype(int)

    def step(self) -> None:
        """Renew the variances, solve for the leaks H, and hand each leak to its source."""
        moments = self._in_short_frames(self.spectra)
        power, energy = power_of(moments), power_of(self.spectra).sum(axis=2) + 1e-12
        weights, conjugates = _weights(power), np.ascontiguousarray(adjoint(self.spectra))
        ridge = _ridge(energy) * self.spectra.shape[2]

        def gradient(moments: Array) -> Array:
            weighted = self.short.synthesise(moments * weights, self.length, np.float32)
            return np.asarray(
                multiply(self.long.analyse(weighted, np.float32), conjugates) * self._others
            )

        def curvature(leaks: Array) -> Array:
            return np.asarray(
                gradient(self._in_short_frames(multiply(leaks, self.spectra))) + ridge * leaks
            )

        mean_weights = (weights @ power.swapaxes(1, 2)) / (power.sum(axis=2)[:, None] + 1e-12)
        diagonal = mean_weights[self._short_bin] * energy[:, None] + ridge
        leaks = conjugate_gradients(curvature, gradient(moments), diagonal, GRADIENT_STEPS)
        change = np.eye(len(self._others)) * (1 + leaks.sum(axis=1, dtype=complex))[:, None] - leaks
        self.spectra, self.matrices = multiply(change, self.spectra), change @ self.matrices

    def _in_short_frames(self, spectra: Array) -> Array:
        return self.short.analyse(
            self.long.synthesise(spectra, self.length, np.float32), np.float32
        )


def _weights(power: Array) -> Array:
    """1 / variance (bins, sources, frames), scaled so that weight times power averages 1."""
    variance = moving_average(moving_average(power, 1).T, 1).T
    level = variance.mean(axis=2, keepdims=True)
    variance += VARIANCE_FLOOR * level + 1e-20
    variance *= np.mean(power / variance, axis=2, keepdims=True)
    return np.asarray(1 / (variance + EMPTY * level.max() + 1e-20))


def _ridge(energy: Array) -> Array:
    """How hard to hold back each source's loss, (bins, sources, 1): as much as it stands out.

    Where one source holds a strong note, the others hold little but its leak, and filtering that
    would cancel the note itself.
    """
    surroundings = np.exp(moving_average(np.log(energy), 64)).max(axis=1, keepdims=True)
    return np.asarray(np.minimum(0.3 + moving_average(energy, 2) / surroundings, 300)[..., None])


def conjugate_gradients(
    apply: Callable[[Array], Array], target: Array, diagonal: Array, steps: int
) -> Array:
    """Approach the x with `apply(x) = target`, one system for each index of axis 1.

    `diagonal` approximates that of `apply`, and preconditions it.
    """

    def inner(a: Array, b: Array) -> Array:
        return np.asarray((a.real * b.real + a.imag * b.imag).sum(axis=(0, 2), keepdims=True))

    solution, residual = np.zeros_like(target), target
    direction = residual / diagonal
    size = inner(residual, direction)
    for _ in range(steps):
        image = apply(direction)
        stride = size / (inner(direction, image) + 1e-20)
        solution, residual = solution + stride * direction, residual - stride * image
        scaled = residual / diagonal
        size, previous = inner(residual, scaled), size
        direction = scaled + size / (previous + 1e-20) * direction
    return solution
