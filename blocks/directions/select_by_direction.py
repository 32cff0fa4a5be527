"""Picking sources by where they lie."""

from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError, counted
from flowbss.numerics.assignment import best_pairs
from flowbss.values.directions import Directions, angles_between
from flowbss.values.signals import SignalOrSpectrogram

SILENT = 1000  # degrees: further than any source that sounds


class SelectByDirection(Block):
    """Keep the source that lies nearest an azimuth. With several, keep one for each, in order."""

    gives = AS_INPUT

    azimuth: float | Annotated[list[float], Field(min_length=1)] = Field(
        description="In degrees, as `locate` gives them."
    )
    within: float = Field(
        30, gt=0, le=180, description="It warns of a source that lies more degrees off than this."
    )

    def run(
        self, sources: SignalOrSpectrogram, directions: Directions, context: Context
    ) -> SignalOrSpectrogram:
        wanted, found = np.atleast_1d(self.azimuth), directions["azimuth"]
        if directions.sources != sources.sources:
            raise FlowError(
                f"has {counted(directions.sources, 'direction')} for "
                f"{counted(sources.sources, 'source')}: give `locate` these sources as its `guide`"
            )
        if len(wanted) > sources.sources:
            raise FlowError(f"has {len(wanted)} azimuths for {counted(sources.sources, 'source')}")
        angles = angles_between(wanted[:, None], found)
        _, order = best_pairs(-(np.where(directions["coherence"] > 0, angles, SILENT) ** 2))
        for azimuth, angle, source in zip(wanted, angles, order, strict=True):
            if angle[source] > self.within:
                context.warn(
                    f"no source is left within {self.within:g} degrees of {azimuth:g}, so it kept "
                    f"the one at {found[source]:.0f}"
                )
        return sources.permute(order).relabelled(identified=sources.identified)
