"""What can go wrong with a microphone, and how it is told to the user."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from flowbss.values.segments import Stretch
from flowbss.views.times import moment

Kind = Literal["silence", "hiss", "knock", "jump", "gain", "clipping"]

MOST_TIMES = 4  # that one message lists, so that it fits a line or two
RESOLUTION = 0.1  # seconds: faults are found in frames, so their times are no better than this


class ChannelFault(NamedTuple):
    """A channel's trouble from `start` to `stop` seconds.

    At a `jump`, its gain changes by a `factor`. A `gain` is a stretch that is off by one.
    """

    kind: Kind
    channel: int
    start: float
    stop: float
    factor: float = 1.0

    @property
    def seconds(self) -> float:
        return self.stop - self.start

    @property
    def db(self) -> float:
        return float(20 * np.log10(self.factor))

    @property
    def is_gap(self) -> bool:
        """Whether nothing of the channel's sound can be got back there."""
        return self.kind in ("silence", "hiss", "knock", "jump")

    def lasts_until(self, time: float) -> bool:
        return self.stop > time - RESOLUTION

    def overlaps(self, other: "ChannelFault") -> bool:
        return self.start < other.stop and other.start < self.stop

    def samples(self, rate: float) -> slice:
        return slice(round(self.start * rate), round(self.stop * rate))

    def within(self, stretch: Stretch) -> "ChannelFault":
        """The part of it that lies in a stretch, at the time where a signal holds that."""
        start, stop = np.clip([self.start, self.stop], stretch.start, stretch.stop).tolist()
        shift = stretch.at - stretch.start
        return self._replace(start=start + shift, stop=stop + shift)


def during(faults: Iterable[ChannelFault], stretches: Sequence[Stretch]) -> list[ChannelFault]:
    """The faults of a signal that is made of such `stretches`; with none, of the whole."""
    if not stretches:
        return list(faults)
    parts = (fault.within(stretch) for fault in faults for stretch in stretches)
    return [part for part in parts if part.seconds > 0]


def joined(faults: Iterable[ChannelFault]) -> list[ChannelFault]:
    """Faults of one kind and channel that touch, made one."""
    result: list[ChannelFault] = []
    for fault in sorted(faults):
        if result and result[-1][:2] == fault[:2] and fault.start <= result[-1].stop + 1e-6:
            fault = result[-1]._replace(stop=max(result.pop().stop, fault.stop))
        result.append(fault)
    return result


def described(faults: Sequence[ChannelFault], duration: float) -> str:
    """What one channel suffers and when, for faults of one kind: `is knocked at 8.2 s`."""

    def when(fault: ChannelFault) -> str:
        start, stop = (moment(round(time, 1), duration) for time in (fault.start, fault.stop))
        if fault.kind == "jump":
            return f"at {start} by {fault.db:+.1f} dB"
        if fault.kind == "knock" or fault.seconds < RESOLUTION:
            return f"at {start}"
        return f"from {start} on" if fault.lasts_until(duration) else f"from {start} to {stop}"

    verb = {
        "silence": "is silent",
        "hiss": "gives only hiss",
        "knock": "is knocked",
        "jump": "changes its gain",
        "clipping": "clips",
    }[faults[0].kind]
    more = f", and {len(faults) - MOST_TIMES} more" * (len(faults) > MOST_TIMES)
    return f"{verb} {', '.join(map(when, faults[:MOST_TIMES]))}{more}"
