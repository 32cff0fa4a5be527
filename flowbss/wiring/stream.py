"""Running a graph on audio that is still arriving."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, counted, listing
from flowbss.numerics import Array
from flowbss.numerics.live_turns import LiveTurns, Turn
from flowbss.streaming import CanStream, StreamState
from flowbss.values.signals import HIGHEST_RATE, check_finite
from flowbss.wiring.plan import Outlet, Plan, Task


class Stream:
    """A graph at work on live audio: `push` chunks of any size, and `flush` at the end.

    The output stays `latency` samples behind the input. Joined up, it has the input's length and
    timing, and is the same however the input was cut.
    """

    def __init__(self, plan: Plan, rate: float) -> None:
        if not 0 < rate <= HIGHEST_RATE:
            raise FlowError(
                f"the sample rate must be above 0 and {HIGHEST_RATE} at most, not {rate}"
            )
        self.rate = rate
        self._states: dict[str, StreamState] = {}
        for name, block in _chain(plan):
            with _blaming(name):
                self._states[name] = block.stream(rate)
        self.latency = sum(state.latency for state in self._states.values())
        self._channels: int | None = None
        self._ready: Array | None = None
        self._taken = self._given = 0
        self._ended = False

    def push(self, chunk: ArrayLike) -> Array:
        """Take (channels, samples), and return the output up to `latency` samples before its end.

        The first push loads compiled code. An empty one gets that done before the sound starts.
        """
        samples = self._checked(np.asarray(chunk))
        channels, count = samples.shape
        for name, state in self._states.items():
            with _blaming(name):
                samples = state.push(samples)
        self._channels, self._taken = channels, self._taken + count
        return self._release(samples, self._taken - self.latency)

    def flush(self) -> Array:
        """End the stream, and return the output that was still held back."""
        ended, self._ended = self._ended, True
        if self._ready is None or ended:
            return np.empty((0 if self._ready is None else len(self._ready), 0))
        rest = np.empty((self._channels or 0, 0))
        for name, state in self._states.items():
            with _blaming(name):
                rest = np.hstack([state.push(rest), state.flush()])
        return self._release(rest, self._taken)

    @property
    def speaking(self) -> list[int]:
        """The sources whose turn it is at the end of the output so far, counted from 0."""
        return [] if self._ready is None else np.flatnonzero(self._turns.speaking).tolist()

    def ended_turns(self, *, close: bool = False) -> list[Turn]:
        """The turns that have ended since the last call, as (source, start, stop) in seconds.

        With `close`, those that are still going on end now, as they do at a `flush`.
        """
        if self._ready is None:
            return []
        if close:
            self._turns.close()
        ended = self._turns.ended
        return [ended.popleft() for _ in range(len(ended))]

    @property
    def _turns(self) -> LiveTurns:
        for state in reversed(self._states.values()):
            if state.turns:
                return state.turns
        raise FlowError("no block of this graph tells who speaks: use the method `online`")

    def _release(self, samples: Array, until: int) -> Array:
        ready = np.hstack([samples[:, :0] if self._ready is None else self._ready, samples])
        count = max(until - self._given, 0)
        self._ready, self._given = ready[:, count:].copy(), self._given + count
        return ready[:, :count]

    def _checked(self, chunk: Array) -> Array:
        if self._ended:
            raise FlowError("the stream has been flushed: start another with `graph.stream(rate)`")
        if chunk.ndim != 2 or chunk.dtype.kind not in "fi":
            raise FlowError(
                "a chunk is floats or signed integers as (channels, samples), "
                f"not {chunk.dtype} {chunk.shape}"
            )
        if self._channels not in (None, len(chunk)):
            raise FlowError(
                f"the stream has {counted(self._channels or 0, 'channel')}, but this chunk has the "
                f"shape {chunk.shape}: chunks are (channels, samples)"
            )
        samples = np.ascontiguousarray(chunk, np.float64)
        check_finite(samples, self.rate, self._taken)
        return samples


def _chain(plan: Plan) -> list[tuple[str, CanStream]]:
    """The blocks from the graph's input to its first output, in order."""
    able = {name: block for name, block, _ in plan.tasks if isinstance(block, CanStream)}
    if unable := [task.name for task in plan.tasks if task.name not in able]:
        raise FlowError(
            f"{listing(unable, 3)} cannot stream: use blocks that can, as the method `online` does"
        )
    if not plan.outputs:
        raise FlowError("the graph has no output to stream: name one under `outputs`")
    tasks: dict[str, Task] = {task.name: task for task in plan.tasks}
    chain: list[tuple[str, CanStream]] = []
    outlet = plan.outputs.get("sources") or next(iter(plan.outputs.values()))
    while outlet.task:
        chain.insert(0, (outlet.task, able[outlet.task]))
        feeds = list(tasks[outlet.task].feeds.values())
        if len(feeds) != 1 or not isinstance(feeds[0], Outlet):
            raise FlowError(f"`{outlet.task}` cannot stream: that takes exactly one input")
        outlet = feeds[0]
    return chain


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except FlowError as error:
        raise FlowError(f"`{name}`: {error}") from error
