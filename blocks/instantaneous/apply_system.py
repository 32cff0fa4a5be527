"""Using on one signal what was learned on another."""

from flowbss.authoring.block import Block
from flowbss.values.signals import Signal
from flowbss.values.systems import LinearSystem


class ApplySystem(Block):
    """Pass a signal through a linear system, such as a separator's `demixing`.

    The system is applied as it was learned, so it subtracts the means of the signal it came from.
    """

    def run(self, signal: Signal, system: LinearSystem) -> Signal:
        return signal.through(system)
