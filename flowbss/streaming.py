"""What a block offers in order to run on audio that is still arriving.

A block with one Signal in and one out can stream if it has a method `stream(rate)` that returns
a new StreamState.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.live_turns import LiveTurns
from flowbss.values.signals import Signal


class StreamState(ABC):
    """What one block remembers of one stream. Arrays are (channels, samples), and may be empty."""

    latency = 0  # the most samples that it holds back
    turns: LiveTurns | None = None  # a separator's, from its first push on

    @abstractmethod
    def push(self, samples: Array) -> Array:
        """The output that is ready. Its sample t belongs to the input's sample t."""

    @abstractmethod
    def flush(self) -> Array:
        """The rest of the output, once the input has ended. A `push` always comes first."""


@runtime_checkable
class CanStream(Protocol):
    def stream(self, rate: float) -> StreamState: ...


class Memoryless(StreamState):
    """The state of a block whose `run` treats each sample on its own."""

    def __init__(self, run: Callable[[Signal], Signal], rate: float) -> None:
        self._run, self._rate = run, rate

    def push(self, samples: Array) -> Array:
        padded = np.pad(samples, ((0, 0), (0, 1)))  # a Signal cannot be empty
        self._out = self._run(Signal(padded, self._rate)).data[:, :-1]
        return self._out

    def flush(self) -> Array:
        return self._out[:, :0]
