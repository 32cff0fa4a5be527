"""Settling each bin's order."""

from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import Traits
from flowbss.blocks.frequency.alignment.likelihood_ratio import align_by_likelihood
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.linalg import power_of
from flowbss.values.signals import Spectrogram


class AlignPermutations(Block):
    """Put each source on one output in every bin, by when it sounds, for any number of sources."""

    takes_gpu_arrays = True
    gives = Traits(aligned=True)

    criterion: Literal["power_ratio", "likelihood_ratio"] = Field(
        "power_ratio",
        description="Compare each output's share of its bin's power with other bins' (Sawada, "
        "Araki and Makino 2007), or fit it to one time envelope a source (Mitianoudis and Davies).",
    )
    inertia: float = Field(
        0,
        ge=0,
        le=1,
        description="power_ratio: how far to trust the present order, as a correlation. On "
        "bins that were aligned before, 0.2 keeps a doubtful band where it is.",
    )

    def suits_gpu(self) -> bool:
        return super().suits_gpu() and self.criterion == "power_ratio"

    def run(self, spectrogram: Spectrogram) -> Spectrogram:
        if spectrogram.channels_per_source > 1:
            raise FlowError("takes one channel a source: put it before `project_back`")
        power = power_at_microphones(spectrogram)
        if self.criterion == "likelihood_ratio":
            return spectrogram.permute(align_by_likelihood(power))
        bin_hz = spectrogram.rate / spectrogram.framing.size
        order = align(power, inertia=self.inertia, frame_rate=spectrogram.frame_rate, bin_hz=bin_hz)
        return spectrogram.permute(order)


def power_at_microphones(spectrogram: Spectrogram) -> Array:
    """Each output's power at the microphones, (bins, channels, frames), whatever its own scale."""
    power = power_of(spectrogram.data)
    if not spectrogram.projected:
        # Every microphone counts alike, whatever its gain.
        gains = power_of(spectrogram.mixing)
        levels = np.einsum("fmn,fn->m", gains, on_host(power.mean(axis=2)))
        gains = gains / np.where(levels > 0, levels, 1)[:, None]
        power *= on_device_of(power, gains.sum(axis=1)[..., None] * len(gains), power.dtype)
    return power
