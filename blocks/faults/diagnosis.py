"""From what looks like a fault to what is done about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from flowbss.authoring.context import Context
from flowbss.blocks.faults.channel_fault import ChannelFault, described, joined
from flowbss.blocks.faults.clipping import clippings
from flowbss.blocks.faults.dropouts import hisses, silences
from flowbss.blocks.faults.gain_jumps import gain_jumps
from flowbss.blocks.faults.gaps import Gaps, Moments
from flowbss.blocks.faults.knocks import knocks
from flowbss.blocks.faults.levels import Levels
from flowbss.blocks.faults.repair import repaired, wrong_gains
from flowbss.blocks.preprocessing.prepare import channel_label
from flowbss.blocks.routing.route_mixture import RouteMixture
from flowbss.numerics import Array
from flowbss.numerics.closeness import CLOSE_DB
from flowbss.values.signals import Signal

FEWEST_SECONDS = 2  # of healthy sound, to tell a fault by and to learn from
NEXT_TO_NO_SECONDS = 0.5  # a channel that works for less is dead throughout, and left to `prepare`
# A microphone that works for under min(10 s, duration / 4) is left out if two others remain, as the
# separator would learn from that little alone.
AMPLE_SECONDS, AMPLE_SHARE = 10, 1 / 4
REMEDIES = {"jump": "that is undone", "clipping": "the peaks are restored as far as they can be"}


@dataclass(frozen=True)
class Diagnosis:
    """The faults of a whole recording, the channels that are `lost` to them, and how many others
    are `working` at the worst moment. `moments` are the microphones' own, while all work."""

    faults: Sequence[ChannelFault] = ()
    lost: Sequence[int] = ()
    working: int = 0
    moments: Moments | None = None

    @property
    def spoiled(self) -> list[tuple[float, float]]:
        """The stretches that nothing is to be learned from."""
        return [(fault.start, fault.stop) for fault in self.faults if fault.is_gap]


def suspected_faults(levels: Levels) -> list[ChannelFault]:
    """All that would be a fault in a room. Each kind is sought in what the kinds before leave."""
    found = [*silences(levels), *hisses(levels), *gain_jumps(levels), *knocks(levels)]
    return [*found, *clippings(levels.samples, levels.rate)]


def confirmed_faults(
    suspected: list[ChannelFault], excerpt: Signal, in_excerpt: list[ChannelFault]
) -> list[ChannelFault]:
    """Those of the `suspected` that are faults in this kind of recording.

    Close microphones are muted, gated and spoken into, and a mix may pan a source anywhere. The
    kind is told from an `excerpt`, less the faults suspected `in_excerpt`.
    """
    if not suspected:
        return []
    # A mute is part of what shows a close microphone, unless one alone dies and stays dead.
    mutes = [fault for fault in in_excerpt if fault.kind == "silence"]
    has_died = len(mutes) == 1 and mutes[0].lasts_until(excerpt.duration)
    gaps = [fault for fault in in_excerpt if fault.is_gap and (has_died or fault not in mutes)]
    # A channel that fails nearly throughout is left out, in place of the time that it spoils.
    is_used = _healthy_seconds(gaps, excerpt.channels, excerpt.duration) > FEWEST_SECONDS
    gaps = [fault for fault in gaps if is_used[fault.channel]]
    # So are turns, which can pass for jumps: only a lone, moderate jump is undone beforehand.
    jumps = [abs(fault.db) for fault in suspected if fault.kind == "jump"]
    is_undone = len(jumps) == 1 and jumps[0] < CLOSE_DB
    gains = wrong_gains(in_excerpt, excerpt.duration) if is_undone else []

    rest = repaired(excerpt, gains).data[:, Gaps(excerpt, gaps).gate == 1]
    if rest.shape[1] < FEWEST_SECONDS * excerpt.rate:
        return []
    if len(rest := rest[is_used & (np.ptp(rest, axis=1) > 0)]) < 2:
        return []
    rest = rest - rest.mean(axis=1, keepdims=True)
    kind = RouteMixture().blind_kind(Signal(rest / rest.std(axis=1, keepdims=True), excerpt.rate))
    if kind == "instantaneous":
        return [fault for fault in suspected if fault.kind == "clipping"]
    return [] if kind == "close" else suspected


def diagnose(
    faults: list[ChannelFault], excerpt: Signal, duration: float, context: Context
) -> Diagnosis:
    """Decide what to do about the `faults` of a recording of `duration` seconds, and warn."""
    healthy_seconds = _healthy_seconds(faults, excerpt.channels, duration)
    dead = healthy_seconds < NEXT_TO_NO_SECONDS
    lost = ~dead & (healthy_seconds < min(AMPLE_SECONDS, AMPLE_SHARE * duration))
    lost &= np.sum(~dead & ~lost) >= 2
    faults = sorted(fault for fault in faults if not dead[fault.channel])
    kept = [fault for fault in faults if not lost[fault.channel]]
    gaps = [fault for fault in kept if fault.is_gap]
    is_hopeless = _seconds_covered(gaps) > duration - FEWEST_SECONDS

    for (kind, channel), group in groupby(faults, lambda fault: (fault.kind, fault.channel)):
        if is_hopeless:
            remedy = "too little is left to learn from, so the result is doubtful"
        elif lost[channel]:
            remedy = "it is left out altogether"
        else:
            remedy = REMEDIES.get(kind, "the others stand in for it there")
        trouble = described(list(group), duration)
        context.warn(f"{channel_label(excerpt, channel)} {trouble}: {remedy}")
    if is_hopeless:
        return Diagnosis()
    in_use = int(np.sum(~dead & ~lost & (np.ptp(excerpt.data, axis=1) > 0)))
    return Diagnosis(
        faults=[*kept, *wrong_gains(kept, duration)],
        lost=np.flatnonzero(lost).tolist(),
        working=in_use - _most_channels_at_once(gaps),
    )


def _healthy_seconds(faults: list[ChannelFault], channels: int, duration: float) -> Array:
    seconds = np.full(channels, float(duration))
    for fault in faults:
        seconds[fault.channel] -= fault.seconds * fault.is_gap
    return seconds


def _seconds_covered(faults: list[ChannelFault]) -> float:
    """By any of the `faults`, whatever its kind and channel."""
    alike = (fault._replace(kind="silence", channel=0) for fault in faults)
    return sum(fault.seconds for fault in joined(alike))


def _most_channels_at_once(faults: list[ChannelFault]) -> int:
    starts = [fault.start for fault in faults]
    failing = ({f.channel for f in faults if f.start <= time < f.stop} for time in starts)
    return max(map(len, failing), default=0)
