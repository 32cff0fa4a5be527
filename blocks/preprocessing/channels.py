"""Joining and picking channels."""

from dataclasses import replace

import numpy as np
from pydantic import Field, NonNegativeInt

from flowbss.block import Block
from flowbss.errors import FlowError, suggest
from flowbss.piecewise import Shape
from flowbss.streaming import Memoryless
from flowbss.values import Multichannel, Signal, SignalOrSpectrogram


class Stack(Block):
    """Join signals of one rate and length into one, channel after channel."""

    def run(self, signals: list[Signal]) -> Signal:
        if len(rates := {signal.rate for signal in signals}) > 1:
            raise FlowError(f"its inputs have the rates {sorted(rates)}: `resample` them to one")
        if len(lengths := {signal.length for signal in signals}) > 1:
            raise FlowError(f"its inputs have {sorted(lengths)} samples: `trim` them to one length")
        named = all(signal.names for signal in signals)
        names = tuple(name for signal in signals for name in signal.names) if named else ()
        return Signal(np.vstack([signal.data for signal in signals]), signals[0].rate, names=names)


class SelectChannels(Block):
    """Keep some channels, in the order given."""

    channels: list[NonNegativeInt | str] = Field(
        min_length=1, description="Each channel's number, counting from 0, or its name."
    )

    def run(self, data: SignalOrSpectrogram) -> SignalOrSpectrogram:
        rows = channel_numbers(data, self.channels)
        names = [data.names[row] for row in rows] if data.names else []
        if not data.record.steps:  # from a recording, the chosen microphones are the new origin
            picked = data.with_data(data.data[..., rows, :], names=names)
            return replace(picked, microphones=min(data.microphones, 1))
        picks = np.eye(data.channels)[rows]
        return data.transform(picks, names=names, microphones=min(data.microphones, 1))

    def stream(self, rate: float) -> Memoryless:
        return Memoryless(self.run, rate)


def channel_numbers(value: Multichannel | Shape, channels: list[int | str]) -> list[int]:
    """The position of each channel that is given by number or by name."""
    for channel in channels:
        if isinstance(channel, str) and channel not in value.names:
            raise FlowError(f"no channel is called `{channel}`: {suggest(channel, value.names)}")
        if isinstance(channel, int) and channel >= value.channels:
            raise FlowError(
                f"there is no channel {channel}: they count from 0 to {value.channels - 1}"
            )
    return [value.names.index(c) if isinstance(c, str) else c for c in channels]
