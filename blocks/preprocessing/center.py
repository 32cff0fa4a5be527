"""Centering (Bendermel 2017, eq. 3.7)."""

from flowbss.block import Block
from flowbss.numerics.devices import on_host
from flowbss.systems import Offset
from flowbss.values import Signal


class Center(Block):
    """Subtract each channel's mean."""

    takes_gpu_arrays = True

    def run(self, signal: Signal) -> Signal:
        offset = Offset(on_host(signal.data.mean(axis=1)))
        return signal.through(offset, names=signal.names, microphones=signal.microphones)
