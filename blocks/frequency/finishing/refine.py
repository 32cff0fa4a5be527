"""A second pass over separated sources. `cancelling.py` has the maths."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.cancelling import Canceller
from flowbss.blocks.frequency.finishing.project_back import require_projected
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.signals import Signal
from flowbss.values.systems import Matrix

FEWEST_SPANS = 4  # of a filter in the signal; fewer could not settle its taps


class Refine(Block):
    """Cancel the cross-talk that is left between separated sources. They keep their sum.

    It learns long filters from the pauses that short frames show, and gains most in reverberation.
    Put it after `project_back` and `istft`.
    """

    takes_gpu_arrays = True
    needs = FINISHED

    iterations: int = Field(6, ge=0, le=1000, description="How often the variances are renewed.")
    filter_ms: float = Field(
        1024,
        gt=0,
        le=10_000,
        description="The filters span min(`filter_ms`, duration / 4), as a short clip cannot "
        "settle longer ones.",
    )
    frame_ms: float = Field(
        64,
        gt=0,
        le=1000,
        description="The frames that show the pauses. Every other round takes half that length.",
    )

    def run(self, sources: Signal, context: Context) -> Signal:
        require_projected(sources)
        if sources.sources == 1:
            return sources
        long_size = fast_size(
            min(self.filter_ms * sources.rate / 1000, sources.length / FEWEST_SPANS)
        )
        short_size = fast_size(min(self.frame_ms * sources.rate / 1000, long_size / 2))
        sizes = long_size, short_size, fast_size(short_size / 2)
        long, *shorts = (Framing(size, size // 2, "sqrt_hann") for size in sizes)
        width = sources.channels_per_source
        cancellers = [Canceller(sources.data[m::width], long, sources.rate) for m in range(width)]
        weights = np.zeros((long.bins, sources.channels, sources.channels), np.complex128)
        for done in context.progress(self.iterations):
            for canceller in cancellers:
                canceller.step(shorts[done % 2])
        for m, canceller in enumerate(cancellers):
            weights[:, m::width, m::width] = canceller.matrices
        return sources.through(Matrix(weights, long), **sources.labels)
