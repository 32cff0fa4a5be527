"""The parts of a long recording, and how a value type says that its values join up."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable


class Stretch(NamedTuple):
    """The recording from `start` to `stop`, which a signal holds from its own time `at` on."""

    start: float
    stop: float
    at: float


class Segment(NamedTuple):
    """The `value` that a graph gave for one part of a recording. Times are in seconds.

    The value's own time 0 lies at `offset` in the recording. It stands for the stretch from
    `start` to `stop`; whatever it holds beyond that, its neighbours hold too, or is padding.
    """

    value: Any
    offset: float
    start: float
    stop: float


@runtime_checkable
class Joinable(Protocol):
    """A value type that runs along time, and is small enough to keep for every segment."""

    @classmethod
    def join(cls, segments: Sequence[Segment]) -> Self:
        """The value for the whole recording."""
