"""Linear systems: how a mixer mixed, and the steps that led to a value."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import convolve, frequency_response
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.linalg import invert, multiply
from flowbss.numerics.stft import Framing
from flowbss.values.display import Shown


class LinearSystem(Shown, ABC):
    """Something that turns channels into other channels, and can be applied to any data."""

    @abstractmethod
    def apply(self, samples: Array) -> Array:
        """(inputs, samples) to (outputs, samples), with no delay and the same length."""

    @abstractmethod
    def response(self, size: int) -> Array:
        """(bins, outputs, inputs) for a `size`-point FFT; (outputs, inputs) if all bins agree."""

    def inverse_response(self, size: int) -> Array:
        """What restores the inputs from the outputs, shaped as `response` with the two swapped."""
        return invert(self.response(size))

    @property
    def shape(self) -> tuple[int, ...]:
        """(outputs, inputs)."""
        return self.response(2).shape[-2:]

    @property
    def instantaneous(self) -> bool:
        """Whether one matrix describes the system at every frequency."""
        return self.response(2).ndim == 2


@dataclass(frozen=True, eq=False)
class Offset(LinearSystem):
    """Subtracts `means` (channels,)."""

    means: Array

    def apply(self, samples: Array) -> Array:
        return samples - on_device_of(samples, self.means[:, None])

    def response(self, size: int) -> Array:
        return np.eye(len(self.means))


@dataclass(frozen=True, eq=False)
class Matrix(LinearSystem):
    """`weights` (outputs, inputs), or with a `framing` one for each bin: (bins, outputs, inputs).

    A matrix that drops channels cannot be inverted, so it keeps the `regression` of its inputs
    on its outputs: see `linalg.regression`.
    """

    weights: Array
    framing: Framing | None = None
    regression: Array | None = None

    def apply(self, samples: Array) -> Array:
        if self.framing is None:
            return multiply(self.weights, samples)
        spectra = multiply(self.weights, self.framing.analyse(samples))
        return self.framing.synthesise(spectra, samples.shape[1])

    def response(self, size: int) -> Array:
        return self._resized(self.weights, size)

    def inverse_response(self, size: int) -> Array:
        return self._resized(self.inverse, size)

    @cached_property
    def inverse(self) -> Array:
        return invert(self.weights) if self.regression is None else self.regression

    def then(self, other: "Matrix") -> "Matrix":
        """This matrix followed by `other`, as one."""
        invertible = self.regression is None and other.regression is None
        regression = None if invertible else self.inverse @ other.inverse
        return Matrix(other.weights @ self.weights, self.framing or other.framing, regression)

    def _resized(self, matrices: Array, size: int) -> Array:
        if self.framing is None or self.framing.size == size or matrices.ndim == 2:
            return matrices
        return FirMatrix.from_response(matrices, self.framing.size).response(size)


@dataclass(frozen=True, eq=False)
class FirMatrix(LinearSystem):
    """A filter from each input to each output: `taps` (outputs, inputs, lags).

    The first `delay` taps look ahead: tap `delay` is lag zero.
    """

    taps: Array
    delay: int = 0

    @classmethod
    def from_response(cls, response: Array, size: int) -> "FirMatrix":
        """The `size` taps, with lag zero in the middle, of a response (bins, outputs, inputs)."""
        taps = np.fft.irfft(response.transpose(1, 2, 0), size)
        return cls(np.roll(taps, size // 2, axis=-1), size // 2)

    def apply(self, samples: Array) -> Array:
        return convolve(self.taps, samples, self.delay)

    def response(self, size: int) -> Array:
        return frequency_response(self.taps, size, self.delay)


@dataclass(frozen=True, eq=False)
class Chain(LinearSystem):
    """Systems one after another, from an origin with `inputs` channels called `names`.

    Two values come from the very same samples if their records have one `origin`. `separated` says
    that a separator learned one of the steps.
    """

    inputs: int
    names: tuple[str, ...] = ()
    steps: tuple[LinearSystem, ...] = ()
    origin: object = field(default_factory=object)
    separated: bool = False
    units: tuple[str, ...] = ()  # of the origin's channels

    def then(self, system: LinearSystem) -> "Chain":
        """This chain with `system` at its end. Neighbouring matrices collapse into one."""
        if isinstance(system, Chain):
            return reduce(Chain.then, system.steps, self)
        last = self.steps[-1] if self.steps else None
        if (
            isinstance(last, Matrix)
            and isinstance(system, Matrix)
            and len({last.framing, system.framing} - {None}) < 2
        ):
            return replace(self, steps=(*self.steps[:-1], last.then(system)))
        return replace(self, steps=(*self.steps, system))

    @property
    def without_offsets(self) -> "Chain":
        """The strictly linear part, which maps a sum of signals to the sum of their results."""
        linear = (step for step in self.steps if not isinstance(step, Offset))
        return reduce(Chain.then, linear, replace(self, steps=()))

    def apply(self, samples: Array) -> Array:
        for step in self.steps:
            samples = step.apply(samples)
        return samples

    def response(self, size: int) -> Array:
        responses = [step.response(size) for step in reversed(self.without_offsets.steps)]
        return reduce(np.matmul, responses) if responses else np.eye(self.inputs)

    def inverse_response(self, size: int) -> Array:
        inverses = [step.inverse_response(size) for step in self.without_offsets.steps]
        return reduce(np.matmul, inverses) if inverses else np.eye(self.inputs)
