"""Finding the linear system in what a method did, or else fitting one to its result."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flowbss.numerics.linalg import adjoint, covariance, multiply
from flowbss.numerics.stft import Framing
from flowbss.recording.matching import matching_order
from flowbss.values.multichannel import rows_of
from flowbss.values.piecewise import Shape
from flowbss.values.signals import Signal
from flowbss.values.systems import Chain, Matrix

FITTED_SECONDS = 0.5  # the frame of a fitted demixer, which must hold a room's echoes
FRAMES_A_CHANNEL = 8  # not overlapping: with fewer, a bin's least squares would fit chance


class Stage(NamedTuple):
    """A signal that a block gave, and the linear steps from the mixture to it."""

    block: str
    shape: Shape
    record: Chain


def last_linear(stages: list[Stage], mixture: Signal, sources: Signal) -> Stage | None:
    """The last of the `stages` that is like the `sources`, with its outputs in their order.

    It may be shorter than they are, as when silence was skipped.
    """
    wanted = replace(Shape.of(sources), names=())
    for block, shape, record in reversed(stages):
        if shape.projected and replace(shape, names=(), length=sources.length) == wanted:
            order = matching_order(sources, record.apply(mixture.data))
            rows = rows_of(order, sources.channels_per_source)
            ordering = Matrix(np.eye(sources.channels)[rows])
            return Stage(block, shape, record.without_offsets.then(ordering))
    return None


def missed(system: Chain, mixture: Signal, sources: Signal) -> float:
    """The power by which `system` misses the `sources`, as a share of theirs."""
    error = system.apply(mixture.data - mixture.data.mean(axis=1, keepdims=True)) - sources.data
    return float(error.var(axis=1).sum() / (sources.data.var(axis=1).sum() or 1))


def fitted(mixture: Signal, sources: Signal) -> tuple[Chain, float]:
    """Least squares in each bin from `mixture` to `sources`, and the share that it misses."""
    fewest_frames = FRAMES_A_CHANNEL * mixture.channels
    longest = min(FITTED_SECONDS * mixture.rate, mixture.length / fewest_frames)
    size = 2 ** max(round(np.log2(longest)), 2)
    framing, levels = Framing(size, size // 4), mixture.data.std(axis=1)
    gains = np.divide(1, levels, out=np.zeros_like(levels), where=levels > 0)
    inputs = framing.analyse((mixture.data.T - mixture.data.mean(axis=1)).T * gains[:, None])
    wanted = framing.analyse(sources.data - sources.data.mean(axis=1, keepdims=True))
    inverse = np.linalg.pinv(covariance(inputs), rtol=1e-10, hermitian=True)
    weights = wanted @ adjoint(inputs) @ inverse / inputs.shape[2]
    error = np.linalg.norm(wanted - multiply(weights, inputs)) / (np.linalg.norm(wanted) or 1)
    return Chain(mixture.channels).then(Matrix(weights * gains, framing)), float(error**2)
