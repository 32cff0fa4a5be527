"""Finding where one microphone is, for a moment, far louder than all the others."""

from collections.abc import Iterator

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault
from flowbss.blocks.faults.levels import FEWEST_FRAMES, Levels, decibels
from flowbss.numerics.flags import runs

USUAL_MOST = 0.9  # the quantile that stands for the most that is usual, which no knock moves
KNOCK_DB = 12  # over a channel's usual lead: sound in the air does not favour one microphone so
RINGING_DB = 4  # a knock lasts until its lead is down to this


def knocks(levels: Levels) -> Iterator[ChannelFault]:
    total = decibels(levels.power.sum(axis=1))
    for channel, own in enumerate(total):
        others = np.delete(np.where(levels.working, total, -np.inf), channel, axis=0).max(axis=0)
        comparable = levels.working[channel] & np.isfinite(others)
        if comparable.sum() < FEWEST_FRAMES:
            continue
        lead = np.where(comparable, own - others, -np.inf)
        lead -= np.quantile(lead[comparable], USUAL_MOST)
        struck = (lead > KNOCK_DB) & (own > np.quantile(own[comparable], USUAL_MOST))
        for first, last in runs(lead > RINGING_DB):
            if struck[first:last].any():
                yield levels.exclude("knock", channel, first, last + 1)
