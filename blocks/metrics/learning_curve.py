"""A score for each iteration of a separator."""

from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.frequency.alignment.align_permutations import AlignPermutations
from flowbss.blocks.frequency.finishing.project_back import ProjectBack
from flowbss.blocks.metrics.bss_eval import BssEval
from flowbss.errors import FlowError
from flowbss.values.images import Images
from flowbss.values.iterates import Iterates
from flowbss.values.scores import History
from flowbss.values.signals import Signal

Figure = Literal["sdr", "sir", "sar", "si_sdr", "sdr_gain", "sir_gain", "si_sdr_gain"]


class LearningCurve(Block):
    """The mean SDR, or another figure of `bss_eval`, after each iteration of a separator.

    Wire the separator's `iterates` to it. Each is projected back to the first microphone and
    scored, so it takes about as long as one `bss_eval` an iteration.
    """

    figure: Figure = Field("sdr", description="A gain needs Images, or the `mixture`.")
    align: bool = Field(
        False, description="Run `align_permutations` on each first, as per-bin ICA needs."
    )
    taps: int = Field(512, ge=1, le=4096, description="As in `bss_eval`.")

    def run(
        self,
        iterates: Iterates,
        reference: Signal | Images,
        context: Context,
        mixture: Signal | None = None,
    ) -> History:
        if self.figure.endswith("_gain") and mixture is None and isinstance(reference, Signal):
            raise FlowError(f"needs the input `mixture` for `{self.figure}`")
        scorer, values = BssEval(taps=self.taps), []
        for k in context.progress(len(iterates)):
            sources = AlignPermutations().run(iterates[k]) if self.align else iterates[k]
            estimate = ProjectBack().run(sources, context).to_signal()
            scores = scorer.run(estimate, reference, context, mixture)
            values.append(scores.means[self.figure])
        name = self.figure.upper().replace("_GAIN", " gain").replace("_", "-")
        return History(np.array(values), iterates.converged, f"{name} (dB)")
