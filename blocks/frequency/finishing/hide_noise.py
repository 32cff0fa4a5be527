"""A last, gentle Wiener filter that loses nothing."""

from typing import cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import require_projected
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.numerics.threads import map_chunks
from flowbss.values.signals import Signal

QUIET_SHARE = 0.15  # of the frames: the quietest, which show the noise
LEAST_GAIN = 0.3  # lower, and held music gets holes wherever a voice is over it


class HideNoise(Block):
    """Move steady noise out of each source's pauses and under whichever source is sounding.

    The sources keep their sum. Separating amplifies noise with opposite signs in the outputs, so
    most of what is moved cancels. Put it after `project_back` and `istft`.
    """

    takes_gpu_arrays = True
    needs = FINISHED

    strength: float = Field(3, ge=0, le=100, description="A factor on the noise that it finds.")
    frame_ms: float = Field(64, gt=0, le=1000, description="The frame length.")

    def run(self, sources: Signal) -> Signal:
        require_projected(sources)
        size = fast_size(self.frame_ms * sources.rate / 1000)
        framing, level = Framing(size, size // 4), sources.data.std() or 1
        spectra = framing.analyse(sources.data / level, np.float32)
        images = spectra.reshape(len(spectra), sources.sources, sources.channels_per_source, -1)
        power = moving_average(power_of(images).sum(axis=2), 1)

        def filter_bins(part: slice) -> None:
            images[part] = move_noise(images[part], power[part], self.strength)

        map_chunks(filter_bins, len(images), images[0].size)
        return sources.with_data(framing.synthesise(spectra, sources.length) * level)


def move_noise(images: Array, power: Array, strength: float) -> Array:
    """Each image times max(1 - strength x noise / power, LEAST_GAIN), plus a share of the rest.

    images is (bins, sources, microphones, frames), and power (bins, sources, frames).
    """
    power = moving_average(power.T, 1).T + 1e-20
    rank = int(QUIET_SHARE * power.shape[2])
    # The least of the sources' floors: a held note or a fan is a source, not noise.
    noise = np.partition(power, rank, axis=2)[..., rank, None].min(axis=1, keepdims=True)
    gains = np.maximum(1 - strength * noise / power, LEAST_GAIN)
    kept, kept_power = images * gains[:, :, None], power * gains**2
    shares = kept_power / kept_power.sum(axis=1, keepdims=True)
    return cast(Array, kept + (images - kept).sum(axis=1, keepdims=True) * shares[:, :, None])
