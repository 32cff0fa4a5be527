"""Keeping what went wrong part of the way out of what a separator learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.faults.clipping import MOST_SHARE, clipped, declipped
from flowbss.blocks.faults.fault import RUINOUS, Fault, described, during, joined
from flowbss.blocks.faults.gaps import Gaps, Moments
from flowbss.blocks.faults.levels import Levels
from flowbss.blocks.preprocessing.prepare import AUDIO_RATE, channel_label
from flowbss.blocks.routing.route_mixture import RouteMixture
from flowbss.numerics.closeness import CLOSE_DB
from flowbss.numerics.threads import map_ahead
from flowbss.values.ownership import sealed
from flowbss.values.segments import Segment, Stretch
from flowbss.values.signals import Signal

FEWEST_SECONDS = 2  # of healthy sound, to tell a fault by and to learn from
MOST_CHANNELS = 64
AMPLE_SECONDS = 10  # of a microphone's work, or a quarter of the time: with less, it is left out
REMEDIES = {"jump": "that is undone", "clipping": "the peaks are restored as far as they can be"}


class Mended(NamedTuple):
    healthy: Signal
    gaps: Gaps | None = None
    filled: Gaps | None = None


@dataclass(frozen=True)
class Findings:
    """The faults of a whole recording, the channels that are `lost` to them, and how many others
    are `working` at the worst moment. `moments` are the microphones' own, while all work."""

    faults: Sequence[Fault] = ()
    lost: Sequence[int] = ()
    working: int = 0
    moments: Moments | None = None

    @property
    def spoiled(self) -> list[tuple[float, float]]:
        """The stretches that nothing is to be learned from."""
        return [(fault.start, fault.stop) for fault in self.faults if fault.kind in RUINOUS]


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
        findings = context.recall()
        if findings is None and self._applies(signal):
            found = _credible(_examined(signal), signal)
            findings = _concluded(found, signal, signal.duration, context)
        if findings is None or not (findings.faults or findings.lost):
            return Mended(signal)
        faults = during(findings.faults, context.stretches)
        mended = _repaired(signal, faults, findings.lost)
        if not findings.spoiled:
            return Mended(mended)
        gaps = Gaps(mended, [fault for fault in faults if fault.kind in RUINOUS], findings.working)
        if not self.fill or findings.working < 2:
            return Mended(gaps.silenced(mended), gaps)
        moments = findings.moments or gaps.moments()
        context.remember(replace(findings, moments=moments))
        return Mended(gaps.filled(moments), filled=gaps)

    def survey(self, segments: Iterator[Segment], context: Context, /, signal: Signal) -> Findings:
        if not self._applies(signal):
            return Findings()

        def examine(segment: Segment) -> tuple[list[Fault], float]:
            part, offset, start, stop = segment
            return during(_examined(part), [Stretch(start - offset, stop - offset, start)]), stop

        parts, stops = zip(*map_ahead(examine, segments), strict=True)
        found = [fault for part in parts for fault in part]
        found = found and _credible(joined(found), signal, _examined(signal))
        return _concluded(found, signal, stops[-1], context)

    def _applies(self, signal: Signal) -> bool:
        audio = signal.rate >= AUDIO_RATE and signal.duration > FEWEST_SECONDS
        return self.enabled and audio and 2 <= signal.channels <= MOST_CHANNELS


def _examined(signal: Signal) -> list[Fault]:
    """All that would be a fault in a room."""
    found = Levels(signal.data, signal.rate).faults()
    for channel, at in enumerate(map(clipped, signal.data)):
        if at.size:
            found.append(
                Fault("clipping", channel, at[0] / signal.rate, (at[-1] + 1) / signal.rate)
            )
    return found


def _credible(found: list[Fault], sample: Signal, own: list[Fault] | None = None) -> list[Fault]:
    """Those that are faults in this kind of recording, judged by a `sample` with its `own`.

    Close microphones are muted, gated and spoken into, and a mix may pan a source anywhere.
    """
    if not found:
        return found
    own = found if own is None else own
    # A mute is part of what shows a close microphone, unless one alone dies and stays dead.
    mutes = [fault for fault in own if fault.kind == "silence"]
    lasting = len(mutes) == 1 and mutes[0].stop > sample.duration - 0.1
    ruined = [f for f in own if f.kind in RUINOUS and (lasting or f.kind != "silence")]
    ruined = [fault for fault in ruined if fault.seconds < sample.duration - FEWEST_SECONDS]
    # So are turns, which can pass for jumps: only a lone, moderate jump is undone beforehand.
    jumps = [abs(20 * np.log10(fault.factor)) for fault in found if fault.kind == "jump"]
    gains = _gains(own, sample.duration) if len(jumps) == 1 and jumps[0] < CLOSE_DB else []
    rest = _repaired(sample, gains).data[:, Gaps(sample, ruined).gate == 1]
    if rest.shape[1] < FEWEST_SECONDS * sample.rate or (live := np.ptp(rest, axis=1) > 0).sum() < 2:
        return []
    rest = rest[live] - rest[live].mean(axis=1, keepdims=True)
    kind = RouteMixture().blind_kind(Signal(rest / rest.std(axis=1, keepdims=True), sample.rate))
    if kind == "instantaneous":
        return [fault for fault in found if fault.kind == "clipping"]
    return [] if kind == "close" else found


def _concluded(found: list[Fault], sample: Signal, duration: float, context: Context) -> Findings:
    """What is to be done about the faults. It tells the user."""
    ruined = np.zeros(sample.channels)
    for fault in found:
        ruined[fault.channel] += fault.seconds * (fault.kind in RUINOUS)
    # What is wrong with a channel from start to end is for `prepare` to judge.
    never = ruined > duration - 0.5
    found = sorted(fault for fault in found if not never[fault.channel])
    lost = ~never & (duration - ruined < min(AMPLE_SECONDS, duration / 4))
    lost &= np.sum(~never & ~lost) >= 2
    kept = [fault for fault in found if not lost[fault.channel]]
    spoiled = joined(f._replace(kind="hiss", channel=0) for f in kept if f.kind in RUINOUS)
    hopeless = sum(fault.seconds for fault in spoiled) > duration - FEWEST_SECONDS
    for (kind, channel), faults in groupby(found, lambda fault: fault[:2]):
        if hopeless:
            remedy = "too little is left to learn from, so the result is doubtful"
        elif lost[channel]:
            remedy = "it is left out altogether"
        else:
            remedy = REMEDIES.get(kind, "the others stand in for it there")
        trouble = described(list(faults), duration)
        context.warn(f"{channel_label(sample, channel)} {trouble}: {remedy}")
    if hopeless:
        return Findings()
    ruins = [fault for fault in kept if fault.kind in RUINOUS]
    at_once = (len({f.channel for f in ruins if f.start <= g.start < f.stop}) for g in ruins)
    working = int(np.sum(~never & ~lost & (np.ptp(sample.data, axis=1) > 0)))
    return Findings(
        [*kept, *_gains(kept, duration)],
        np.flatnonzero(lost).tolist(),
        working - max(at_once, default=0),
    )


def _gains(faults: list[Fault], duration: float) -> list[Fault]:
    """The stretches between jumps in which a channel has not the gain that it has for longest."""
    gains, all_jumps = [], sorted(fault for fault in faults if fault.kind == "jump")
    for channel, group in groupby(all_jumps, lambda fault: fault.channel):
        jumps = list(group)
        edges = [0, *((jump.start + jump.stop) / 2 for jump in jumps), duration]
        factors = np.cumprod([1, *(jump.factor for jump in jumps)])
        factors /= factors[np.argmax(np.diff(edges))]
        gains += [Fault("gain", channel, edges[n], edges[n + 1], f) for n, f in enumerate(factors)]
    return [fault for fault in gains if fault.factor != 1]


def _repaired(signal: Signal, faults: list[Fault], lost: Sequence[int] = ()) -> Signal:
    samples, missing = signal.data.copy(), np.zeros(signal.data.shape, bool)
    for fault in faults:
        part = (fault.channel, fault.samples(signal.rate))
        if fault.kind == "clipping":
            at = clipped(signal.data[fault.channel])
            missing[fault.channel, at] = len(at) < MOST_SHARE * signal.length
        elif fault.kind == "gain" and samples[part].size:
            mean = samples[part].mean()
            samples[part] = (samples[part] - mean) / fault.factor + signal.data[
                fault.channel
            ].mean()
    for fault in faults:
        if fault.kind in RUINOUS:
            missing[:, fault.samples(signal.rate)] = False
    samples[list(lost)] = 0
    if missing.any():
        live = np.ptp(samples, axis=1) > 0
        samples[live] = declipped(samples[live], missing[live], signal.rate)
    return signal.with_same_channels(sealed(samples))
