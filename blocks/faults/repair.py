"""Undoing the faults that leave the sound itself there: a change of gain, and clipping."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault
from flowbss.blocks.faults.clipping import clipped, declipped
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal

MOST_CLIPPED = 0.05  # of a channel's samples: with more, too little is left to restore them by


def wrong_gains(faults: list[ChannelFault], duration: float) -> list[ChannelFault]:
    """The stretches between jumps in which a channel has not the gain that it has for longest."""
    gains, all_jumps = [], sorted(fault for fault in faults if fault.kind == "jump")
    for channel, group in groupby(all_jumps, lambda fault: fault.channel):
        jumps = list(group)
        edges = [0, *((jump.start + jump.stop) / 2 for jump in jumps), duration]
        factors = np.cumprod([1, *(jump.factor for jump in jumps)])
        factors /= factors[np.argmax(np.diff(edges))]
        for n, factor in enumerate(factors):
            gains.append(ChannelFault("gain", channel, edges[n], edges[n + 1], factor))
    return [fault for fault in gains if fault.factor != 1]


def repaired(signal: Signal, faults: list[ChannelFault], lost: Sequence[int] = ()) -> Signal:
    """`signal` with its gains evened, its peaks restored, and the `lost` channels silent."""
    samples, missing = signal.data.copy(), np.zeros(signal.data.shape, bool)
    for fault in faults:
        channel = signal.data[fault.channel]
        part = samples[fault.channel, fault.samples(signal.rate)]
        if fault.kind == "clipping":
            at = clipped(channel)
            missing[fault.channel, at] = len(at) < MOST_CLIPPED * signal.length
        elif fault.kind == "gain" and part.size:
            part[:] = (part - part.mean()) / fault.factor + channel.mean()
    for fault in faults:
        if fault.is_gap:
            missing[:, fault.samples(signal.rate)] = False
    samples[list(lost)] = 0
    if missing.any():
        live = np.ptp(samples, axis=1) > 0
        samples[live] = declipped(samples[live], missing[live], signal.rate)
    return signal.with_same_channels(sealed(samples))
