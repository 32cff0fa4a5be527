"""Independent low-rank matrix analysis (Kitamura and others 2016).

Output n is Gaussian in bin f and frame t, with the variance r = sum over k of b_fk a_kt: a few
spectra b that come and go by their activations a. Each iteration fits these to the outputs' power
p by Itakura-Saito NMF, and then takes the shared spatial update with the weights 1 / r.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.authoring.separator import Separator
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host, on_device_of, on_host
from flowbss.numerics.low_rank import FLOOR, Factors, multiplicative_step
from flowbss.numerics.low_rank_compiled import invert_compiled, update_compiled
from flowbss.numerics.presence import PAUSE_SECONDS, absent_or_alone, presence
from flowbss.numerics.spatial import SourceModel, gaussian_cost
from flowbss.values.signals import Spectrogram

ABSENCE_FLOOR = 0.5  # of a source's mean power in a bin: absences then weigh about as sound does
FLOOR_INTERVAL = 8  # updates: who is absent hardly changes from one to the next
ABSENT_WEIGHT = 0.05  # of a frame without the source, against 1 with it: no stretch lacks a basis

Bases = Annotated[int, Field(ge=1, le=256, description="How many spectra make up each source.")]
WarmUp = Annotated[
    int,
    Field(
        ge=0,
        le=10_000,
        description="Updates of the source model before the first spatial one. Use 10 or so "
        "after another separator. With 0, the model starts at random, by the run's seed.",
    ),
]


class Ilrma(Separator):
    """ILRMA: separate all bins together, as a source is made of a few spectra that come and go."""

    takes_gpu_arrays = True

    bases: Bases = 2
    warm_up: WarmUp = 0
    heuristics: bool = Field(
        True,
        description="Count nearly empty bins less, and so too the stretches in which a source is "
        "absent or alone. false gives the published algorithm.",
    )

    def source_model(self, spectrogram: Spectrogram, context: Context) -> SourceModel:
        _, channels, frames = spectrogram.data.shape
        sources, rng = self.sources or channels, None if self.warm_up else context.rng
        factors = first_factors(spectrogram, sources, self.bases, self.heuristics, rng)
        if self.heuristics and frames > PAUSE_SECONDS * spectrogram.frame_rate:
            return LowRankWithAbsences(factors, self.warm_up, spectrogram.frame_rate)
        return LowRank(factors, self.warm_up)


def first_factors(
    spectrogram: Spectrogram,
    sources: int,
    rank: int,
    heuristics: bool,
    rng: "np.random.Generator | None",
) -> Factors:
    """At random, or without an `rng` with a stretch of time for each basis."""
    bin_weights = spectrogram.audibility if heuristics else np.ones(len(spectrogram.data))
    factors = Factors(spectrogram.data, sources, rank, bin_weights)
    if rng:
        factors.start_at_random(rng)
    else:
        factors.start_in_turn()
    return factors


def update_factors(factors: Factors, power: Array) -> None:
    """One multiplicative update of b and then of a, for the power (bins, sources, frames)."""
    p, b, a = power.swapaxes(0, 1), factors.bases.swapaxes(0, 1), factors.activations
    r = b @ a + FLOOR
    multiplicative_step(b, (p / r**2) @ a.swapaxes(1, 2), (1 / r) @ a.swapaxes(1, 2))
    r = b @ a + FLOOR
    b_transposed = b.swapaxes(1, 2) * factors.bin_weights
    multiplicative_step(a, b_transposed @ (p / r**2), b_transposed @ (1 / r))


class LowRank(SourceModel):
    """weight = 1 / r. The first call fits the factors `warm_up` more times."""

    calibrated = True

    def __init__(self, factors: Factors, warm_up: int = 0) -> None:
        self.factors, self.warm_up, self.bin_weights = factors, warm_up, factors.bin_weights
        self._floors = np.zeros_like(factors.activations[:, 0])
        self._weights: Array = np.empty((len(factors.bases), *self._floors.shape), np.float32)

    def weights(self, power: Array) -> Array:
        factors, compiled = self.factors, is_on_host(power)
        for _ in range(self.warm_up + 1):
            (update_compiled if compiled else update_factors)(factors, power)
            factors.normalise_activations()
        self.warm_up = 0
        # The scale of a bin is free, and would drift where the recording has silent frames.
        factors.bases /= np.einsum("fnk->fn", factors.bases)[..., None]
        if compiled:
            return invert_compiled(factors, self.floors(), self._weights)
        self._weights = 1 / (factors.power().swapaxes(0, 1) + (FLOOR + self.floors()))
        return self._weights

    def cost(self, power: Array) -> Array:
        return gaussian_cost(power, self._weights)

    def floors(self) -> Array:
        """What is added to r in every bin, (sources, frames): in the paper, nothing."""
        return self._floors


class LowRankWithAbsences(LowRank):
    """Our heuristics for sources that stop for longer than a pause: `presence.py` says why."""

    def __init__(self, factors: Factors, warm_up: int, frame_rate: float) -> None:
        super().__init__(factors, warm_up)
        self._frame_rate, self._updates = frame_rate, 0

    def weights(self, power: Array) -> Array:
        if self.warm_up:  # no basis is spent on a source's absence
            levels = on_host(np.tensordot(self.factors.bin_weights, power, 1))
            self.factors.start_in_turn(presence(levels, self._frame_rate) + ABSENT_WEIGHT)
        return super().weights(power)

    def floors(self) -> Array:
        if self._updates % FLOOR_INTERVAL == 0:
            totals = np.tensordot(self.factors.bin_weights, self.factors.bases, 1)
            levels = on_host((totals[:, None] @ self.factors.activations)[:, 0])
            raised = ABSENCE_FLOOR * absent_or_alone(levels, self._frame_rate)
            self._floors[:] = on_device_of(totals, raised)
        self._updates += 1
        return self._floors
