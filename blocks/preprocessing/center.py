"""Centering (Bendermel 2017, eq. 3.7)."""

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.numerics.devices import on_host
from flowbss.values.signals import Signal
from flowbss.values.systems import Offset


class Center(Block):
    """Subtract each channel's mean."""

    takes_gpu_arrays = True
    gives = AS_INPUT

    def run(self, signal: Signal) -> Signal:
        offset = Offset(on_host(signal.data.mean(axis=1)))
        return signal.through(offset, **signal.labels)
