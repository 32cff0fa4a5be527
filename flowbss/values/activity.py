"""Who sounds when."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, counted, listing
from flowbss.numerics import Array
from flowbss.values.display import view_of
from flowbss.values.ownership import sealed
from flowbss.values.per_source import PerSource
from flowbss.values.scores import in_columns
from flowbss.values.segments import Segment, Stretch


@dataclass(frozen=True, eq=False, repr=False)
class Activity(PerSource):
    """The turns of each source in a recording of `duration` seconds. Sources may overlap.

    `turns[n]` is (count, 2): when source n starts and stops, in seconds. Turns of one source that
    touch become one. `motion` is how the sources move. For a part of a long recording, `whole` is
    the activity of all of it.
    """

    turns: Sequence[Array]
    duration: float
    names: tuple[str, ...] = ()
    motion: Literal["still", "swaying", "walking"] = field(default="still", kw_only=True)
    whole: "Activity | None" = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 < self.duration < np.inf:
            raise FlowError(f"an activity lasts more than 0 s, not {self.duration}")
        turns = tuple(_tidied(own, self.duration) for own in self.turns)
        object.__setattr__(self, "turns", turns)
        object.__setattr__(self, "names", tuple(self.names))
        if self.names and len(set(self.names)) != len(turns):
            raise FlowError(
                f"{counted(len(turns), 'source')} need as many different names, not "
                f"{listing(self.names)}"
            )

    @classmethod
    def from_frames(cls, active: Array, times: Array, duration: float) -> Self:
        """From flags (sources, frames), for evenly spaced frames centred on `times`."""
        step = times[1] - times[0] if len(times) > 1 else 2 * duration
        edges = np.append(times, times[-1] + step) - step / 2
        changes = np.diff(active.astype(bool), axis=1, prepend=False, append=False)
        return cls([edges[row] for row in changes], duration)

    @property
    def sources(self) -> int:
        return len(self.turns)

    @property
    def labels(self) -> tuple[str, ...]:
        """The `names`, or else `source_1` and so on, as the sources' files are called."""
        return self.names or tuple(f"source_{n + 1}" for n in range(self.sources))

    @property
    def talk_times(self) -> Array:
        """How many seconds each source sounds, (sources,)."""
        return np.array([np.diff(own).sum() for own in self.turns])

    @property
    def overlap(self) -> float:
        """Of the time in which any source sounds, the share in which several do."""
        edges = np.unique(np.concatenate([[0], *(own.ravel() for own in self.turns)]))
        count, seconds = self.at(edges[:-1]).sum(axis=0), np.diff(edges)
        return float(seconds @ (count > 1) / (seconds @ (count > 0) or 1))

    def at(self, times: ArrayLike) -> Array:
        """Whether each source sounds at each of the `times`: (sources, times)."""
        flags = [np.searchsorted(own.ravel(), times, "right") % 2 == 1 for own in self.turns]
        return np.array(flags, bool).reshape(self.sources, np.size(times))

    def shared_times(self, other: "Activity") -> Array:
        """The seconds in which each source sounds with each of the `other`: (sources, others)."""
        edges = np.unique(np.concatenate([[0], *(t.ravel() for t in (*self.turns, *other.turns))]))
        return np.asarray((self.at(edges[:-1]) * np.diff(edges)) @ other.at(edges[:-1]).T)

    def widened(self, before: float, after: float) -> Self:
        """Each turn started `before` seconds earlier and stopped `after` later."""
        return replace(self, turns=[own + np.array([-before, after]) for own in self.turns])

    def without_pauses(self, longest: float) -> Self:
        """Turns that lie up to `longest` seconds apart, made one."""
        return replace(self, turns=[_tidied(own, self.duration, longest) for own in self.turns])

    def permute(self, order: Iterable[int]) -> Self:
        """Reorder or select sources: the new source n is the old `order[n]`."""
        order = list(order)
        names = tuple(self.names[n] for n in order if self.names)
        whole = self.whole and self.whole.permute(order)
        return replace(self, turns=[self.turns[n] for n in order], names=names, whole=whole)

    def during(self, stretches: Sequence[Stretch], duration: float) -> Self:
        """The activity of a signal of `duration` seconds that is made of such `stretches`."""
        if not stretches:
            return replace(self, duration=duration)
        turns = [
            np.concatenate([own.clip(start, stop) - start + at for start, stop, at in stretches])
            for own in self.turns
        ]
        return replace(self, turns=turns, duration=duration, whole=self)

    @classmethod
    def join(cls, segments: Sequence[Segment]) -> Self:
        """One activity for a long recording. A source keeps its place in every segment."""
        widest = max((segment.value for segment in segments), key=lambda value: value.sources)
        turns: list[list[Array]] = [[] for _ in widest.turns]
        for value, offset, start, stop in segments:
            for parts, own in zip(turns, value.turns, strict=False):
                parts.append((own + offset).clip(start, stop))
        return cls(
            list(map(np.concatenate, turns)), segments[-1].stop, widest.names, motion=widest.motion
        )

    def to_json(self) -> dict[str, Any]:
        each = zip(self.labels, self.talk_times.tolist(), self.turns, strict=True)
        sources = [{"name": n, "seconds": s, "turns": t.round(3).tolist()} for n, s, t in each]
        return {"duration": self.duration, "overlap": self.overlap, "sources": sources}

    def __str__(self) -> str:
        rows = [
            [label, f"{seconds:.1f} s", f"{seconds / self.duration:.0%}", str(len(turns))]
            for label, seconds, turns in zip(self.labels, self.talk_times, self.turns, strict=True)
        ]
        return in_columns([["", "talk time", "share", "turns"], *rows], left=1)

    def _repr_html_(self) -> str:
        return view_of(self, "activity_html")

    def __repr__(self) -> str:
        return f"Activity({counted(self.sources, 'source')}, {self.duration:g} s)"


def _tidied(turns: ArrayLike, duration: float, pause: float = 1e-6) -> Array:
    """Turns (count, 2) within the recording and in order, joined across any such `pause`."""
    spans = np.array(turns, float).reshape(-1, 2)
    if (wrong := spans[~np.isfinite(spans)]).size:
        raise FlowError(f"a turn starts and stops at finite times, not at {wrong[0]}")
    spans = spans.clip(0, duration)
    starts, stops = np.sort(spans[spans[:, 1] > spans[:, 0]], axis=0).T
    apart = np.flatnonzero(starts[1:] > stops[:-1] + pause)
    first, last = np.append(starts[:1], starts[apart + 1]), np.append(stops[apart], stops[-1:])
    return sealed(np.stack([first, last], axis=1))
