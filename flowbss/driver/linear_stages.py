"""Finding the linear system in what a method did, or else fitting one to its result."""

from typing import NamedTuple

import numpy as np

from flowbss.driver.matching import matching_rows
from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.numerics.linalg import adjoint, covariance, multiply
from flowbss.numerics.stft import Framing
from flowbss.systems import Chain, Matrix
from flowbss.values import Signal

PROBES = 4096  # samples that are kept of a value, to know it again
FITTED_SECONDS = 0.5


class Stage(NamedTuple):
    """A signal that a block gave, without the bulk of its samples."""

    record: Chain
    microphones: int
    probes: Array

    @classmethod
    def of(cls, signal: Signal) -> "Stage":
        return cls(signal.record, signal.microphones, _probes(signal.data))

    def replayed(self, mixture: Signal) -> Array | None:
        """Its samples, if its record leads to them from `mixture` itself."""
        if self.record.inputs != mixture.channels:
            return None
        samples = self.record.apply(mixture.data)
        error = np.abs(_probes(samples) - self.probes).max()
        return samples if error <= 1e-3 * np.abs(self.probes).max() else None


def last_linear(stages: list[Stage], mixture: Signal, sources: Signal) -> Chain | None:
    """The system of the last stage that has the `sources` as a linear function of `mixture`."""
    for stage in reversed(stages):
        alike = (len(stage.probes), stage.microphones) == (sources.channels, sources.microphones)
        finished = stage.microphones or stage.record is sources.record
        if alike and finished and (samples := stage.replayed(mixture)) is not None:
            order = np.eye(sources.channels)[matching_rows(sources, samples)]
            return stage.record.without_offsets.then(Matrix(order))
    return None


def fitted(mixture: Signal, sources: Signal) -> tuple[Chain, float]:
    """Least squares in each bin from `mixture` to `sources`, and the share that it misses."""
    longest = min(FITTED_SECONDS * mixture.rate, mixture.length / (8 * mixture.channels))
    size = 2 ** max(round(np.log2(longest)), 2)
    framing, levels = Framing(size, size // 4), mixture.data.std(axis=1)
    gains = np.divide(1, levels, out=np.zeros_like(levels), where=levels > 0)
    heard = framing.analyse((mixture.data.T - mixture.data.mean(axis=1)).T * gains[:, None])
    wanted = framing.analyse(sources.data)
    inverse = np.linalg.pinv(covariance(heard), rtol=1e-10, hermitian=True)
    weights = wanted @ adjoint(heard) @ inverse / heard.shape[2]
    error = np.linalg.norm(wanted - multiply(weights, heard)) / (np.linalg.norm(wanted) or 1)
    return Chain(mixture.channels).then(Matrix(weights * gains, framing)), float(error**2)


def _probes(samples: Array) -> Array:
    return on_host(samples[:, :: max(samples.shape[1] // PROBES, 1)].copy())
