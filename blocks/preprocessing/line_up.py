"""Tracks that share one clock, but of which some were delayed on their way to the file."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.clocks import COARSE_RATE, TRAVEL, coarse_copy, plain_offset
from flowbss.values.scores import Scores
from flowbss.values.signals import Signal

SHORTEST = 4  # times the largest offset: in a shorter recording, chance would show one


class LinedUp(NamedTuple):
    """The channels in step, and by how much each was moved."""

    out: Signal
    delays: Scores


class LineUp(Block):
    """Move channels that are plainly out of step, as a call's system audio is with its echo.

    Offsets under 25 ms pass for the travel of sound, and stay. What is moved off one end comes back
    at the other, so `restore_timing` gives every sample back. For drift, use `synchronise`.
    """

    largest_ms: float = Field(600, gt=0, le=2000, description="The largest offset looked for.")

    def run(self, signal: Signal, context: Context) -> LinedUp:
        if (delays := context.recall()) is None:
            context.remember(delays := self._delays(signal))
        for n in np.flatnonzero(delays):
            way = "behind" if delays[n] < 0 else "ahead of"
            context.note(f"Allowed for channel {n} being {abs(delays[n]):.0f} ms {way} channel 0.")
        table = Scores({"delay_ms": delays}, {"channel": list(map(str, range(len(delays))))})
        return LinedUp(_delayed(signal, delays), table)

    def _delays(self, signal: Signal) -> Array:
        """In ms. Each channel is compared with all before it, as any of those may be silent."""
        delays, largest = np.zeros(signal.channels), self.largest_ms / 1e3
        if signal.duration < SHORTEST * largest or signal.rate < COARSE_RATE:
            return delays
        before = coarse_copy(signal.data[0], signal.rate)
        for n in range(1, signal.channels):
            own = coarse_copy(signal.data[n], signal.rate)
            offset = plain_offset(before, own, TRAVEL, largest)
            delays[n] = 1e3 * offset
            before = before + np.roll(own, round(offset * COARSE_RATE))
        return delays


class RestoreTiming(Block):
    """Move each channel back to where it was before `line_up`."""

    def run(self, signal: Signal, delays: Scores) -> Signal:
        if len(delays.figures.get("delay_ms", ())) != signal.channels:
            raise FlowError(f"needs the `delays` of `line_up`, one for each channel of {signal!r}")
        return _delayed(signal, -delays["delay_ms"])


def _delayed(signal: Signal, delays_ms: Array) -> Signal:
    if not delays_ms.any():
        return signal
    shifts = np.rint(delays_ms * signal.rate / 1e3).astype(int)
    return signal.with_data(np.array(list(map(np.roll, signal.data, shifts))))
