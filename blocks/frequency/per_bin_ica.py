"""Independent component analysis in each frequency bin on its own."""

import numpy as np

from flowbss.context import Context
from flowbss.numerics import Array
from flowbss.numerics.spatial import POWER_FLOOR, SourceModel
from flowbss.numerics.threads import map_chunks
from flowbss.separator import Separator


class PerBinIca(Separator):
    """Separate each bin on its own. Their orders differ, so `align_permutations` follows."""

    def source_model(self, power: Array, context: Context) -> SourceModel:
        return Laplace()


class Laplace(SourceModel):
    """weight = 1 / |y|: the auxiliary-function rule (Ono and Miyabe 2010) for a Laplace density."""

    def weights(self, power: Array) -> Array:
        weights = np.empty_like(power)
        map_chunks(
            lambda part: np.reciprocal(np.sqrt(power[part] + POWER_FLOOR), out=weights[part]),
            len(power),
            power[0].size,
        )
        return weights
