"""Test signals: periodic waves, a chirp, and noise."""

from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.values.signals import HIGHEST_RATE, Signal


class _Generator(Block):
    duration: float = Field(5, gt=0, le=86_400, description="In seconds.")
    rate: int = Field(16_000, ge=1, le=HIGHEST_RATE, description="Samples a second.")

    def length(self, channels: int = 1) -> int:
        require_memory(32 * channels * self.duration * self.rate, "making it")
        return round(self.duration * self.rate)


class _Wave(_Generator):
    frequency: float = Field(440, gt=0, description="In Hz.")
    amplitude: float = Field(1, gt=0, description="The peak value.")
    phase: float = Field(0, description="At the first sample, in degrees.")

    def cycles(self, final_frequency: float | None = None) -> Array:
        """How many cycles have passed at each sample, with a linear glide if one is asked for."""
        final = final_frequency or self.frequency
        if (highest := max(self.frequency, final)) >= self.rate / 2:
            raise FlowError(f"{highest:g} Hz needs a rate above {2 * highest:g}, not {self.rate}")
        time = np.arange(self.length()) / self.rate
        glide = (final - self.frequency) / self.duration
        return self.phase / 360 + time * (self.frequency + glide * time / 2)


class Sine(_Wave):
    """A sine wave."""

    def run(self) -> Signal:
        return Signal(self.amplitude * np.sin(2 * np.pi * self.cycles()), self.rate)


class Sawtooth(_Wave):
    """A rising sawtooth wave that starts at zero."""

    def run(self) -> Signal:
        return Signal(self.amplitude * (2 * ((self.cycles() + 0.5) % 1) - 1), self.rate)


class Square(_Wave):
    """A square wave that starts high."""

    def run(self) -> Signal:
        return Signal(self.amplitude * np.where(self.cycles() % 1 < 0.5, 1, -1), self.rate)


class Chirp(_Wave):
    """A sine wave that glides evenly from `frequency` to `final_frequency`."""

    final_frequency: float = Field(2000, gt=0, description="At the end, in Hz.")

    def run(self) -> Signal:
        cycles = self.cycles(self.final_frequency)
        return Signal(self.amplitude * np.sin(2 * np.pi * cycles), self.rate)


class Noise(_Generator):
    """Independent white noise on each channel."""

    distribution: Literal["uniform", "laplacian", "gaussian"] = Field(
        "gaussian", description="Uniform is sub-Gaussian; Laplacian, like speech, super-Gaussian."
    )
    channels: int = Field(1, ge=1, le=1024, description="How many independent channels.")
    deviation: float = Field(1, gt=0, description="The standard deviation.")

    def run(self, context: Context) -> Signal:
        shape = (self.channels, self.length(self.channels))
        if self.distribution == "uniform":
            unit = context.rng.uniform(-np.sqrt(3), np.sqrt(3), shape)
        elif self.distribution == "laplacian":
            unit = context.rng.laplace(0, np.sqrt(0.5), shape)
        else:
            unit = context.rng.standard_normal(shape)
        return Signal(self.deviation * unit, self.rate)
