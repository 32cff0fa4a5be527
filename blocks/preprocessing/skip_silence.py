"""Taking digital silence out of a recording, and putting it back into what is made of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.flags import runs
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal

FEWEST_SECONDS = 1  # of sound: a separator could not learn from less, so then nothing is cut


@dataclass(frozen=True, eq=False)
class Cuts:
    """Which samples of a signal were `kept`."""

    kept: Array


class Skipped(NamedTuple):
    sound: Signal
    cuts: Cuts | None


class SkipSilence(Block):
    """Cut out the stretches in which every channel is constant. `restore_silence` undoes it.

    Such digital silence misleads a separator, which gives the quietest frames the most weight.
    Also, no room's filters explain sound that stops or starts abruptly.
    """

    takes_gpu_arrays = True

    shortest_ms: float = Field(100, gt=0, description="Shorter silences stay.")

    def run(self, signal: Signal) -> Skipped:
        changes = on_host((signal.data[:, 1:] != signal.data[:, :-1]).any(axis=0))
        still, kept = runs(~changes), np.ones(signal.length, bool)
        for start, stop in still[np.diff(still)[:, 0] >= self.shortest_ms * signal.rate / 1000]:
            kept[start : stop + 1] = False
        if kept.all() or kept.sum() < FEWEST_SECONDS * signal.rate:
            return Skipped(signal, None)
        sound = signal.with_data(sealed(signal.data[:, on_device_of(signal.data, kept)]))
        return Skipped(sound.relabelled(record=signal.record), Cuts(kept))


class RestoreSilence(Block):
    """Put back the silence that `skip_silence` cut out. With no `cuts` it changes nothing."""

    takes_gpu_arrays = True
    gives = AS_INPUT

    def run(self, signal: Signal, cuts: Cuts | None = None) -> Signal:
        if cuts is None:
            return signal
        if signal.length != cuts.kept.sum():
            raise FlowError(f"{signal!r} is not as long as what `skip_silence` left")
        samples = np.zeros_like(signal.data, shape=(signal.channels, len(cuts.kept)))
        samples[:, on_device_of(samples, cuts.kept)] = signal.data
        return signal.with_data(sealed(samples))
