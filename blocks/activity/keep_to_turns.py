"""Silence between a source's turns."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError, counted
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.devices import on_device_of
from flowbss.values.activity import Activity
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal

STEP_SECONDS = 0.01  # at which the gates are worked out; samples lie on lines between
FADE_STEPS = 3  # on either side of a turn's end, so that it does not click


class KeepToTurns(Block):
    """Silence each source between its turns.

    What it held there is cross-talk, which goes back to the sources that are sounding.
    """

    takes_gpu_arrays = True
    gives = AS_INPUT

    margin_seconds: float = Field(0.3, ge=0, description="Kept before and after each turn.")

    def run(self, sources: Signal, activity: Activity) -> Signal:
        if activity.sources != sources.sources:
            raise FlowError(
                f"has turns for {counted(activity.sources, 'source')}, not {sources.sources}"
            )
        steps = np.arange(0, sources.duration, STEP_SECONDS)
        sounding = activity.widened(self.margin_seconds, self.margin_seconds).at(steps)
        if sounding.all():
            return sources
        times = np.arange(sources.length) / sources.rate
        faded = moving_average(sounding.T * 1.0, FADE_STEPS).T
        gates = on_device_of(sources.data, [[np.interp(times, steps, gate)] for gate in faded])
        images = sources.data.reshape(sources.sources, -1, sources.length)
        kept = images * gates
        if sources.projected:
            kept += gates * ((images - kept).sum(axis=0) / np.maximum(gates.sum(axis=0), 1))
        silenced = sources.with_data(sealed(kept.reshape(sources.data.shape)))
        return silenced.relabelled(loudest_first=sources.loudest_first)
