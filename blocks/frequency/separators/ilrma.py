"""Independent low-rank matrix analysis (Kitamura and others 2016)."""

from typing import Annotated

from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.authoring.separator import Separator
from flowbss.numerics.low_rank import LowRank
from flowbss.numerics.spatial import SourceModel
from flowbss.values.signals import Spectrogram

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

    def source_model(self, spectrogram: Spectrogram, context: Context) -> SourceModel:
        bins, channels, frames = spectrogram.data.shape
        shape = (bins, self.sources or channels, frames)
        audibility, frame_rate = spectrogram.audibility, spectrogram.frame_rate
        return LowRank(shape, self.bases, context.rng, None, self.warm_up, audibility, frame_rate)
