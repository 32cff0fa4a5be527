"""Settling each bin's order."""

from flowbss.block import Block
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.linalg import power_of
from flowbss.values import Spectrogram


class AlignPermutations(Block):
    """Put each source on one output in every bin, by when it holds the bin's power.

    It compares power ratios (Sawada, Araki and Makino 2007), for any number of sources.
    """

    def run(self, spectrogram: Spectrogram) -> Spectrogram:
        if spectrogram.microphones > 1:
            raise FlowError("takes one channel a source: put it before `project_back`")
        return spectrogram.permute(align(heard_power(spectrogram)))


def heard_power(spectrogram: Spectrogram) -> Array:
    """Each output's power at the microphones, (bins, channels, frames), whatever its own scale."""
    power = power_of(spectrogram.data)
    if not spectrogram.microphones:
        power *= power_of(spectrogram.mixing).sum(axis=1)[..., None].astype(power.dtype)
    return power
