"""Independent vector analysis by an auxiliary function (Ono 2011)."""

from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.context import Context
from flowbss.numerics import Array
from flowbss.numerics.spatial import POWER_FLOOR, SourceModel
from flowbss.separator import Separator


class Auxiva(Separator):
    """AuxIVA: separate all bins together, as a source's bins rise and fall as one."""

    model: Literal["laplace", "gauss"] = Field(
        "laplace",
        description="A spherical Laplace density, or a Gaussian whose variance changes with time.",
    )

    def source_model(self, power: Array, context: Context) -> SourceModel:
        return SphericalLaplace() if self.model == "laplace" else TimeVaryingGauss()


class SphericalLaplace(SourceModel):
    """weight = 1 / r, where r^2 is a frame's power over all bins (Ono 2011)."""

    def weights(self, power: Array) -> Array:
        return np.asarray(1 / np.sqrt(power.mean(axis=0) + POWER_FLOOR))


class TimeVaryingGauss(SourceModel):
    """weight = 1 / r^2 (Ono and others 2012)."""

    def weights(self, power: Array) -> Array:
        variance = power.mean(axis=0) + POWER_FLOOR
        # Kept at a mean of 1, or silent frames would make the outputs grow at every update.
        return np.asarray(variance.mean(axis=1, keepdims=True) / variance)
