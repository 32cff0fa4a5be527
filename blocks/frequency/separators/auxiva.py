"""Independent vector analysis by an auxiliary function (Ono 2011)."""

from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.authoring.separator import Separator
from flowbss.numerics import Array
from flowbss.numerics.spatial import POWER_FLOOR, SourceModel
from flowbss.values.signals import Spectrogram

BinHeuristic = Annotated[
    bool, Field(description="Count nearly empty bins less. false counts all alike, as published.")
]


class Auxiva(Separator):
    """AuxIVA: separate all bins together, as a source's bins rise and fall as one."""

    takes_gpu_arrays = True

    model: Literal["laplace", "gauss"] = Field(
        "laplace",
        description="A spherical Laplace density, or a Gaussian whose variance changes with time.",
    )
    heuristics: BinHeuristic = True

    def source_model(self, spectrogram: Spectrogram, context: Context) -> SourceModel:
        bin_weights = spectrogram.audibility if self.heuristics else np.ones(len(spectrogram.data))
        return Spherical(bin_weights, 0.5 if self.model == "laplace" else 1)


class Spherical(SourceModel):
    """weight = 1 / r for Laplace (Ono 2011) or 1 / r^2 for Gauss (Ono and others 2012).

    r^2 is a frame's mean power over the bins, each counted by its `bin_weights` (bins,): every bin
    is brought to one level, and empty ones would otherwise outweigh the rest.
    """

    calibrated = True

    def __init__(self, bin_weights: Array, exponent: float) -> None:
        self.votes, self.exponent = bin_weights / bin_weights.sum(), exponent

    def weights(self, power: Array) -> Array:
        variance = power[0] + POWER_FLOOR
        # Kept at a mean of 1, or silent frames would make the outputs grow at every update.
        return cast(Array, (variance.mean(axis=1, keepdims=True) / variance) ** self.exponent)

    def cost(self, power: Array) -> Array:
        """1 + log r^2 for Gauss. For Laplace it is 2 r / s + log s^2, at the best scale s."""
        variance = power[0] + POWER_FLOOR
        if self.exponent == 1:
            return cast(Array, 1 + np.log(variance))
        scale = np.sqrt(variance).mean(axis=1, keepdims=True)
        return cast(Array, 2 * np.sqrt(variance) / scale + 2 * np.log(scale))
