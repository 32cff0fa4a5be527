"""Keeping what went wrong part of the way out of what a separator learns from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.faults.channel_fault import during
from flowbss.blocks.faults.diagnosis import (
    FEWEST_SECONDS,
    Diagnosis,
    confirmed_faults,
    diagnose,
    suspected_faults,
)
from flowbss.blocks.faults.gaps import Gaps
from flowbss.blocks.faults.levels import Levels
from flowbss.blocks.faults.repair import repaired
from flowbss.blocks.faults.survey import surveyed_faults
from flowbss.blocks.preprocessing.prepare import AUDIO_RATE
from flowbss.values.segments import Segment
from flowbss.values.signals import Signal

MOST_CHANNELS = 64  # each is compared with all the others, so the cost grows with their square


class Mended(NamedTuple):
    healthy: Signal
    gaps: Gaps | None = None
    filled: Gaps | None = None


class MendFaults(Block):
    """Find where a room's microphone goes silent, hisses, is knocked, changes its gain or clips.

    It names each fault with its time, undoes a change of gain, and restores clipped samples. Where
    a microphone is of no use, all are silenced, so that no separator learns from that stretch:
    `bridge_gaps` takes those `gaps`. A healthy recording passes as it is, and so do close
    microphones and sensors. Put it before `prepare`.
    """

    fill: bool = Field(
        False,
        description="If two others work, predict a failed microphone from them and silence "
        "nothing. That suits masks, and filters with microphones to spare: see `reopen_gaps`.",
    )
    enabled: bool = Field(True, description="false passes any recording as it is.")

    def run(self, signal: Signal, context: Context) -> Mended:
        diagnosis = context.recall()
        if diagnosis is None and self._applies(signal):
            suspected = suspected_faults(Levels(signal.data, signal.rate))
            found = confirmed_faults(suspected, signal, suspected)
            diagnosis = diagnose(found, signal, signal.duration, context)
        if diagnosis is None or not (diagnosis.faults or diagnosis.lost):
            return Mended(signal)
        faults = during(diagnosis.faults, context.stretches)
        mended = repaired(signal, faults, diagnosis.lost)
        if not diagnosis.spoiled:
            return Mended(mended)
        gaps = Gaps(mended, [fault for fault in faults if fault.is_gap], diagnosis.working)
        if not self.fill or diagnosis.working < 2:
            return Mended(gaps.silenced(mended), gaps)
        moments = diagnosis.moments or gaps.moments()
        context.remember(replace(diagnosis, moments=moments))
        return Mended(gaps.filled(moments), filled=gaps)

    def survey(self, segments: Iterator[Segment], context: Context, /, signal: Signal) -> Diagnosis:
        if not self._applies(signal):
            return Diagnosis()

        found, duration = surveyed_faults(segments, signal)
        return diagnose(found, signal, duration, context)

    def _applies(self, signal: Signal) -> bool:
        audio = signal.rate >= AUDIO_RATE and signal.duration > FEWEST_SECONDS
        return self.enabled and audio and 2 <= signal.channels <= MOST_CHANNELS
