"""Finding the linear system in what a method did, or else fitting one to its result."""

from dataclasses import replace

import numpy as np

from flowbss.numerics.linalg import adjoint, covariance, multiply
from flowbss.numerics.stft import Framing
from flowbss.recording.matching import matching_order
from flowbss.values.piecewise import Shape
from flowbss.values.signals import Signal, rows_of
from flowbss.values.systems import Chain, Matrix

FITTED_SECONDS = 0.5


def last_linear(
    stages: list[tuple[Shape, Chain]], mixture: Signal, sources: Signal
) -> Chain | None:
    """The last of the linear `stages` that gave the `sources`, with its outputs in their order.

    It may be shorter than they are, as when silence was skipped.
    """
    wanted = replace(Shape.of(sources), names=())
    for shape, record in reversed(stages):
        if replace(shape, names=(), length=sources.length) == wanted and (
            shape.projected or record is sources.record
        ):
            order = matching_order(sources, record.apply(mixture.data))
            rows = rows_of(order, sources.channels_per_source)
            return record.without_offsets.then(Matrix(np.eye(sources.channels)[rows]))
    return None


def fitted(mixture: Signal, sources: Signal) -> tuple[Chain, float]:
    """Least squares in each bin from `mixture` to `sources`, and the share that it misses."""
    longest = min(FITTED_SECONDS * mixture.rate, mixture.length / (8 * mixture.channels))
    size = 2 ** max(round(np.log2(longest)), 2)
    framing, levels = Framing(size, size // 4), mixture.data.std(axis=1)
    gains = np.divide(1, levels, out=np.zeros_like(levels), where=levels > 0)
    inputs = framing.analyse((mixture.data.T - mixture.data.mean(axis=1)).T * gains[:, None])
    wanted = framing.analyse(sources.data)
    inverse = np.linalg.pinv(covariance(inputs), rtol=1e-10, hermitian=True)
    weights = wanted @ adjoint(inputs) @ inverse / inputs.shape[2]
    error = np.linalg.norm(wanted - multiply(weights, inputs)) / (np.linalg.norm(wanted) or 1)
    return Chain(mixture.channels).then(Matrix(weights * gains, framing)), float(error**2)
