"""What the sources leave of a recording."""

import numpy as np

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import (
    Reference,
    at_reference,
    require_projected,
)
from flowbss.errors import FlowError
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.linalg import multiply
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal


class Residual(Block):
    """Give a microphone minus all the sources: the background. With it, they add up to the whole.

    The `mixture` is the recording, before or after `prepare`.
    """

    takes_gpu_arrays = True
    needs = FINISHED

    reference: Reference = None

    def run(self, sources: Signal, mixture: Signal) -> Signal:
        require_projected(sources)
        if not mixture.record.instantaneous:
            raise FlowError("takes the recording itself as `mixture`, not filtered channels")
        mixing = at_reference(mixture.record.inverse_response(2), self.reference)
        width = sources.channels_per_source
        if (len(mixing), mixture.length) != (width, sources.length):
            raise FlowError(f"{sources!r} are not at the `reference` of {mixture!r}: give both one")
        offsets = mixing @ mixture.record.apply(np.zeros((mixture.record.inputs, 1)))
        residual = multiply(mixing, mixture.data) - on_device_of(mixture.data, offsets)
        residual -= sources.data.reshape(sources.sources, width, -1).sum(axis=0)
        return Signal(sealed(residual), sources.rate, projected=True, channels_per_source=width)
