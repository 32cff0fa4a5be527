"""The bins of a spectrogram that a spatial model is fitted to, and how to return to the rest."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.blocks.frequency.finishing.project_back import at_reference
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.hermitian import trace
from flowbss.numerics.linalg import covariance, multiply, nearest_whitening, power_of
from flowbss.numerics.threads import map_chunks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Spectrogram

LOWEST_VOICE_HZ = 150  # under this lie rumble and hum, and a small array tells no direction
VOICE_HZ = 8000  # above this, a voice is only hiss that comes and goes with the octave below
MOST_CHANNELS = 8  # the cost grows with their cube, and more tell talkers apart little better
NEIGHBOURHOOD = 250  # Hz on either side of a bin, over which a source's activity is shared
ROWS = 4  # of priors in that width: one for each bin would cost more and say the same
LOADING = 1e-6  # of a bin's power, so that no direction that holds only rounding is blown up

HighestHz = Annotated[
    float | None,
    Field(
        ge=100,
        description="Above this, each source takes the share that it has in the octave below, "
        "which saves time. null fits every bin.",
    ),
]


class WhiteBand:
    """`data` (bins, channels, frames) is `whitening` times the spectra up to `highest_hz`, and
    `mixing` (bins, microphones, channels) leads from it to the microphones of `reference`.

    The whitening has one shape over `reach` bins on either side, so that their matrices can be
    pooled.
    """

    def __init__(
        self,
        spectrogram: Spectrogram,
        reference: int | str | None,
        highest_hz: float | None = None,
        reach: int = 0,
    ) -> None:
        self.spectrogram, hz = spectrogram, spectrogram.frequencies
        self.frequencies = hz[: max(int(np.searchsorted(hz, highest_hz or np.inf, "right")), 2)]
        low = spectrogram.data[: len(self.frequencies)]
        self._rows = at_reference(spectrogram.mixing, reference)
        picks = picked_channels(self._rows)
        low = low[:, picks] if len(picks) < spectrogram.channels else low
        powers = trace(covariances := covariance(low)) + 1e-300
        shapes = moving_average(covariances / powers, reach) + LOADING * np.eye(len(picks))
        scales = np.sqrt(np.maximum(powers, 1e-20 * powers.max() + 1e-60))
        self.whitening = nearest_whitening(shapes) / scales
        self.data = multiply(self.whitening, low)
        self.mixing = self._rows[: len(low), :, picks] @ np.linalg.inv(self.whitening)

    def near_bins(self, masks: Array) -> Array:
        """Masks averaged over nearby bins, as (bands, classes, frames) for equal bands."""
        reach = round(NEIGHBOURHOOD / self.frequencies[1])
        width = min(max(reach // ROWS, 1), len(masks))
        bands = masks[: len(masks) // width * width].reshape(-1, width, *masks.shape[1:])
        return moving_average(bands.mean(axis=1), min(reach, ROWS))

    def sources(
        self,
        images: Array,
        names: Sequence[str] = (),
        identified: bool = False,
    ) -> Spectrogram:
        """The whole spectra of the band's `images` (bins, sources, microphones, frames)."""
        whole = self.spectrogram
        sources = whole.with_images(
            sealed(self._extended(images) if len(images) < len(whole.data) else images)
        )
        names = [name for name in names for _ in range(sources.channels_per_source)]
        return sources.relabelled(names=names, identified=identified)

    def _extended(self, images: Array) -> Array:
        """Above the band, each source has its share of the top octave's power in that frame."""
        spectra, bins = self.spectrogram.data, len(images)
        mixture = multiply(self._rows[bins // 2 :], spectra[bins // 2 :])
        octave, above = np.split(mixture, [bins - bins // 2])
        powers = power_of(images[bins // 2 :]).sum(axis=0)
        shares = powers / (np.maximum(power_of(octave).sum(axis=0), powers.sum(axis=0)) + 1e-35)
        whole = np.empty_like(images, shape=(len(spectra), *images.shape[1:]))
        whole[:bins], shares = images, shares.astype(images.dtype)

        def share_out(f: slice) -> None:
            np.multiply(above[f, None], shares, out=whole[bins:][f])

        map_chunks(share_out, len(above), shares.size)
        return whole

    def in_all_bins(self, masks: Array) -> Array:
        """The band's `masks`, and above them those of its top octave."""
        missing = len(self.spectrogram.data) - len(masks)
        top = masks[len(masks) // 2 :].mean(axis=0, keepdims=True)
        return np.concatenate([masks, np.repeat(top, missing, axis=0)])


def picked_channels(rows: Array) -> Array:
    """Those of a large array that are fitted, with every one that the reference's `rows` need."""
    channels = rows.shape[-1]
    needed = np.flatnonzero(np.abs(rows).sum(axis=(0, 1)) > 1e-9 * np.abs(rows).sum())
    return np.union1d(needed, (needed[0] + spread_channels(channels)) % channels)


def spread_channels(channels: int) -> Array:
    """As many channels as are worth their cost, from all over the array."""
    return np.linspace(0, channels, min(channels, MOST_CHANNELS), endpoint=False).astype(int)
