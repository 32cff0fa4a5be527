"""Joining and picking channels."""

import numpy as np
from pydantic import Field, NonNegativeInt

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError, counted
from flowbss.streaming import Memoryless
from flowbss.values.channels import channel_numbers
from flowbss.values.multichannel import NO_RECORD
from flowbss.values.signals import Signal, SignalOrSpectrogram


class Stack(Block):
    """Join signals of one rate and length into one, channel after channel."""

    gives = AS_INPUT

    names: list[str] = Field([], description="One for each channel; empty keeps the inputs' own.")

    def run(self, signals: list[Signal]) -> Signal:
        if len(rates := {signal.rate for signal in signals}) > 1:
            raise FlowError(f"its inputs have the rates {sorted(rates)}: `resample` them to one")
        if len(lengths := {signal.length for signal in signals}) > 1:
            raise FlowError(f"its inputs have {sorted(lengths)} samples: `trim` them to one length")
        named = all(signal.names for signal in signals)
        names = tuple(name for signal in signals for name in signal.names) if named else ()
        units = tuple(unit for s in signals for unit in s.units or [""] * s.channels)
        data = np.vstack([signal.data for signal in signals])
        if self.names and len(self.names) != len(data):
            raise FlowError(f"has {counted(len(self.names), 'name')} for {len(data)} channels")
        names = tuple(self.names) or names
        return Signal(data, signals[0].rate, names=names, units=units if any(units) else ())


class SelectChannels(Block):
    """Keep some channels, in the order given."""

    gives = AS_INPUT

    channels: list[NonNegativeInt | str] = Field(
        min_length=1, description="Each channel's number, counting from 0, or its name."
    )

    def run(self, data: SignalOrSpectrogram) -> SignalOrSpectrogram:
        rows = channel_numbers(self.channels, data.channels, data.names)
        labels = data.labels_of(rows) | {"projected": data.projected}
        if not data.record.steps:  # from a recording, the chosen microphones are the new origin
            picked = data.with_data(data.data[..., rows, :])
            return picked.relabelled(channels_per_source=1, record=NO_RECORD, **labels)
        return data.transform(np.eye(data.channels)[rows], **labels)

    def stream(self, rate: float) -> Memoryless:
        return Memoryless(self.run, rate)
