"""Putting sources in a useful order."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_source_count
from flowbss.authoring.traits import AS_INPUT
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

INAUDIBLE_DB = 60  # under the loudest source: a track this quiet plays as silence


class LoudestFirst(Block):
    """Order the sources by level, loudest first. Put it after `project_back`.

    Sources that a guide has identified keep the guide's order.
    """

    takes_gpu_arrays = True
    gives = AS_INPUT

    count: int | None = Field(None, ge=1, description="How many to keep; null keeps all.")

    def run(self, sources: Signal, context: Context) -> Signal:
        check_source_count(self.count, sources.sources)
        if sources.identified:
            first = np.arange(self.count or sources.sources)
            return sources.permute(first).relabelled(identified=True) if self.count else sources
        if sources.rate >= LOWEST_AUDIO_RATE and (gap := np.ptp(sources.levels)) > INAUDIBLE_DB:
            context.warn(
                f"the quietest source is {gap:.0f} dB under the loudest: the recording may hold "
                "fewer sources, or this microphone may not hear it"
            )
        order = np.argsort(-sources.levels, kind="stable")[: self.count]
        return sources.permute(order).relabelled(loudest_first=True)
