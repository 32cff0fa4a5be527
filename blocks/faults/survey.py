"""Finding the faults of a long recording, which is seen one segment at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from flowbss.blocks.faults.channel_fault import ChannelFault, during, joined
from flowbss.blocks.faults.diagnosis import confirmed_faults, suspected_faults
from flowbss.blocks.faults.dropouts import frames_heard_together, steady_stretches
from flowbss.blocks.faults.levels import FRAME_SECONDS, STILL_REACH, Levels
from flowbss.numerics.threads import map_ahead
from flowbss.values.segments import Segment, Stretch
from flowbss.values.signals import Signal


class Examined(NamedTuple):
    """What a segment shows, in its own time."""

    segment: Segment
    suspected: list[ChannelFault]
    steady: list[ChannelFault]
    heard_together: int


def surveyed_faults(
    segments: Iterator[Segment], excerpt: Signal
) -> tuple[list[ChannelFault], float]:
    """The recording's faults, and its duration."""
    found, steady, duration = [], [], 0.0
    healthiest: Examined | None = None
    for each in map_ahead(_examined, segments):
        _, offset, start, duration = each.segment
        own = [Stretch(start - offset, duration - offset, start)]
        found += during(each.suspected, own)
        steady += during(each.steady, own)
        if healthiest is None or each.heard_together > healthiest.heard_together:
            healthiest = each
    if not found or healthiest is None:
        return [], duration
    found = joined([*found, *_continuations(found, joined(steady), duration)])
    found = [fault for fault in found if not _is_false_knock(fault, found, excerpt.channels)]
    in_excerpt = suspected_faults(Levels(excerpt.data, excerpt.rate))
    if _is_drowned(excerpt, in_excerpt):
        excerpt, in_excerpt = healthiest.segment.value, healthiest.suspected
    return confirmed_faults(found, excerpt, in_excerpt), duration


def _is_drowned(excerpt: Signal, faults: list[ChannelFault]) -> bool:
    """Whether hiss takes so much of an excerpt that it may not show the kind of recording.

    Excerpts are chosen for sound from a new direction, and hiss passes for that. If most channels
    seem to hiss, they are more likely close microphones that wait for their turns.
    """
    hisses = [fault for fault in faults if fault.kind == "hiss"]
    are_few = len({fault.channel for fault in hisses}) <= excerpt.channels / 2
    return are_few and sum(fault.seconds for fault in hisses) > excerpt.duration / 2


def _continuations(
    faults: list[ChannelFault], steady: list[ChannelFault], duration: float
) -> Iterator[ChannelFault]:
    """The `steady` stretches that overlap a hiss: its witness may be in another segment."""
    margin = (STILL_REACH + 2) * FRAME_SECONDS  # a level reads as steady only this far from a step
    for stretch in steady:
        if any(fault[:2] == stretch[:2] and fault.overlaps(stretch) for fault in faults):
            start, stop = max(stretch.start - margin, 0), min(stretch.stop + margin, duration)
            yield stretch._replace(start=start, stop=stop)


def _is_false_knock(fault: ChannelFault, faults: list[ChannelFault], channels: int) -> bool:
    """Whether it only seemed one to a segment that took a hissing microphone for a working one."""
    if fault.kind != "knock":
        return False
    hissing = {each.channel for each in faults if each.kind == "hiss" and each.overlaps(fault)}
    return fault.channel in hissing or channels - len(hissing) < 2


def _examined(segment: Segment) -> Examined:
    levels = Levels(segment.value.data, segment.value.rate)
    steady, heard = list(steady_stretches(levels)), frames_heard_together(levels)
    return Examined(segment, suspected_faults(levels), steady, heard)
