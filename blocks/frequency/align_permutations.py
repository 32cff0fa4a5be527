"""Settling each bin's order."""

from typing import Literal

from pydantic import Field

from flowbss.block import Block
from flowbss.blocks.frequency.likelihood_ratio import align_by_likelihood
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.linalg import power_of
from flowbss.values import Spectrogram


class AlignPermutations(Block):
    """Put each source on one output in every bin, by when it sounds, for any number of sources."""

    criterion: Literal["power_ratio", "likelihood_ratio"] = Field(
        "power_ratio",
        description="Compare each output's share of its bin's power with other bins' (Sawada, "
        "Araki and Makino 2007), or fit it to one time envelope a source (Mitianoudis and Davies).",
    )

    def run(self, spectrogram: Spectrogram) -> Spectrogram:
        if spectrogram.microphones > 1:
            raise FlowError("takes one channel a source: put it before `project_back`")
        orders = align if self.criterion == "power_ratio" else align_by_likelihood
        return spectrogram.permute(orders(heard_power(spectrogram)))


def heard_power(spectrogram: Spectrogram) -> Array:
    """Each output's power at the microphones, (bins, channels, frames), whatever its own scale."""
    power = power_of(spectrogram.data)
    if not spectrogram.microphones:
        power *= power_of(spectrogram.mixing).sum(axis=1)[..., None].astype(power.dtype)
    return power
