"""Keeping a separator out of the stretches in which a microphone failed, and the sources in."""

from typing import NamedTuple

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import AS_INPUT
from flowbss.blocks.faults.gaps import Gaps
from flowbss.errors import FlowError
from flowbss.numerics.devices import on_host
from flowbss.values.activity import Activity
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal


class Reopened(NamedTuple):
    healthy: Signal
    gaps: Gaps | None


class ReopenGaps(Block):
    """Silence what `mend_faults` has `filled`, if fewer microphones work than there are talkers.

    A predicted microphone tells nothing new, and a linear separator needs one for each talker.
    `bridge_gaps` takes the `gaps`.
    """

    takes_gpu_arrays = True

    def run(self, signal: Signal, talkers: Activity, filled: Gaps | None = None) -> Reopened:
        if filled is None or filled.working >= talkers.sources:
            return Reopened(signal, None)
        check_length(signal, filled)
        return Reopened(filled.silenced(signal), filled)


class BridgeGaps(Block):
    """Carry the sources through silenced `gaps`, on the microphones that work there.

    The healthy stretches show which filters lead from those microphones to each source. Sources
    that add up to a working microphone still do. With no gaps it changes nothing.
    """

    takes_gpu_arrays = True
    gives = AS_INPUT

    def run(self, sources: Signal, context: Context, gaps: Gaps | None = None) -> Signal:
        if gaps is None:
            return sources
        check_length(sources, gaps)
        tracks = on_host(sources.data) * (gaps.gate > 0)
        moments = context.recall() or gaps.moments(tracks)
        # A long recording's segment may have no healthy part. It then comes with healthy excerpts,
        # unless the sources have one order throughout, so that what was learned first holds.
        context.remember(moments if sources.identified or sources.sources == 1 else None)
        for span, _, predicted in gaps.predictions(moments):
            tracks[:, span] += predicted * (1 - gaps.gate[span])
        return sources.with_data(sealed(tracks)).relabelled(loudest_first=sources.loudest_first)


def check_length(signal: Signal, gaps: Gaps) -> None:
    if signal.length != gaps.recording.length:
        raise FlowError(f"{signal!r} is not as long as the recording, {gaps.recording!r}")
