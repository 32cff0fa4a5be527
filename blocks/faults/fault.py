"""What can go wrong with a microphone, and how it is told to the user."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from flowbss.values.segments import Stretch

Kind = Literal["silence", "hiss", "knock", "jump", "gain", "clipping"]

RUINOUS = ("silence", "hiss", "knock", "jump")  # nothing of the sound can be got back
MOST_TIMES = 4  # that one message lists


class Fault(NamedTuple):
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

    def samples(self, rate: float) -> slice:
        return slice(round(self.start * rate), round(self.stop * rate))

    def within(self, stretch: Stretch) -> "Fault":
        """The part of it that lies in a stretch, at the time where a signal holds that."""
        start, stop = np.clip([self.start, self.stop], stretch.start, stretch.stop).tolist()
        shift = stretch.at - stretch.start
        return self._replace(start=start + shift, stop=stop + shift)


def during(faults: Iterable[Fault], stretches: Sequence[Stretch]) -> list[Fault]:
    """The faults of a signal that is made of such `stretches`; with none, of the whole."""
    if not stretches:
        return list(faults)
    parts = (fault.within(stretch) for fault in faults for stretch in stretches)
    return [part for part in parts if part.seconds > 0]


def joined(faults: Iterable[Fault]) -> list[Fault]:
    """Faults of one kind and channel that touch, made one."""
    result: list[Fault] = []
    for fault in sorted(faults):
        if result and result[-1][:2] == fault[:2] and fault.start <= result[-1].stop + 1e-6:
            fault = result[-1]._replace(stop=max(result.pop().stop, fault.stop))
        result.append(fault)
    return result


def described(faults: Sequence[Fault], duration: float) -> str:
    """What one channel suffers and when, for faults of one kind: `is knocked at 8.2 s`."""

    def when(fault: Fault) -> str:
        if fault.kind in ("knock", "jump") or fault.seconds < 0.1:
            size = f" by {20 * np.log10(fault.factor):+.1f} dB" * (fault.kind == "jump")
            return f"at {clock(fault.start)}{size}"
        end = "on" if fault.stop > duration - 0.1 else f"to {clock(fault.stop)}"
        return f"from {clock(fault.start)} {end}"

    verb = {
        "silence": "is silent",
        "hiss": "gives only hiss",
        "knock": "is knocked",
        "jump": "changes its gain",
        "clipping": "clips",
    }[faults[0].kind]
    more = f", and {len(faults) - MOST_TIMES} more" * (len(faults) > MOST_TIMES)
    return f"{verb} {', '.join(map(when, faults[:MOST_TIMES]))}{more}"


def clock(seconds: float) -> str:
    """`8.2 s`, or `12 min 8.2 s`."""
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f} min {rest:.1f} s" if minutes else f"{rest:.1f} s"
