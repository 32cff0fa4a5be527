"""Independent low-rank matrix analysis (Kitamura and others 2016)."""

from pydantic import Field

from flowbss.context import Context
from flowbss.numerics import Array
from flowbss.numerics.low_rank import LowRank
from flowbss.numerics.spatial import SourceModel
from flowbss.separator import Separator


class Ilrma(Separator):
    """ILRMA: separate all bins together, as a source is made of a few spectra that come and go."""

    bases: int = Field(2, ge=1, le=256, description="How many spectra make up each source.")
    warm_up: int = Field(
        0,
        ge=0,
        le=10_000,
        description="Updates of the source model before the first spatial one. Use 10 or so "
        "after another separator, or random spectra will undo its work.",
    )

    def source_model(self, power: Array, context: Context) -> SourceModel:
        model = LowRank(power, self.bases, context.rng)
        for _ in range(self.warm_up):
            model.fit(power)
        return model
