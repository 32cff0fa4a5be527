"""The first step for close microphones."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.errors import FlowError
from flowbss.numerics import Array, closeness
from flowbss.numerics.closeness import CLOSE_DB, LEAD, LOUD_DB, MUTED_DB
from flowbss.numerics.linalg import adjoint, power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.signals import Signal

ECHO_SECONDS = 0.512  # filters from one microphone to another must span the room's echoes
FEWEST_FRAMES = 32  # a short recording gets shorter filters, or they would overfit
LOADING = 1e-3  # of a channel's power: a talker who is heard less than this is not filled in
BEHIND_DB = 5  # a channel is at least this far under another while it holds only bleed


class PrepareClose(Block):
    """Give a muted or gated close microphone the bleed that it would have heard.

    A separator takes each talker to reach each microphone in one way throughout, which a mute
    breaks. `mute_bleed` gives those stretches back as they were.
    """

    sources: int | None = Field(
        None, ge=1, description="How many talk. Fewer than are plainly heard is refused."
    )

    def run(self, signal: Signal) -> Signal:
        size = fast_size(closeness.FRAME_SECONDS * signal.rate)
        spectra = Framing(size, size // 2).analyse(signal.data, np.float32)
        levels = closeness.voice_levels(spectra, signal.rate)
        if self.sources and self.sources < (count := len(closeness.talkers_of(levels))):
            raise FlowError(
                f"{count} microphones have a talker of their own, but `sources` is {self.sources}: "
                "count the host too, or leave it out"
            )
        missing = np.any((levels < -MUTED_DB) & (levels.max(axis=0) > -LOUD_DB), axis=1)
        if not missing.any():
            return signal
        return signal.with_same_channels(filled(signal.data, signal.rate, np.flatnonzero(missing)))


def filled(samples: Array, rate: float, channels: Array) -> Array:
    """`samples`, with the muted stretches of `channels` predicted from the other channels."""
    length = samples.shape[1]
    size = fast_size(min(ECHO_SECONDS * rate, length / FEWEST_FRAMES))
    framing, muted = Framing(size, size // 4), closeness.muted_samples(samples, rate)
    result = samples.copy()
    for channel in channels[np.argsort(muted[channels].sum(axis=1), kind="stable")]:
        # The others, only where this one is open: the gap then teaches nothing.
        gap, others = muted[channel], np.arange(len(samples)) != channel
        spectra = framing.analyse(np.where(gap, 0, result), np.float32)
        weights = bleed_filter(spectra, channel, closeness.voice_levels(spectra, rate))
        bleed = weights @ framing.analyse(result[others], np.float32)
        result[channel, gap] += framing.synthesise(bleed, length)[0, gap]
    return result


def bleed_filter(spectra: Array, channel: int, levels: Array) -> Array:
    """Least squares from the other channels to `channel`, (bins, 1, channels - 1), over the frames
    in which its own talker is silent."""
    others = np.arange(spectra.shape[1]) != channel
    leads = levels[channel] - levels[others]
    tops = np.quantile(leads[:, levels[channel] >= -LOUD_DB], LEAD, axis=1, keepdims=True)
    only_bleed = np.any(leads < np.minimum(tops - CLOSE_DB, -BEHIND_DB), axis=0)
    inputs = spectra[:, others][..., only_bleed].astype(np.complex128)
    loading = LOADING * power_of(spectra[:, others]).sum(axis=2)[..., None] + 1e-20
    inverse = np.linalg.inv(inputs @ adjoint(inputs) + loading * np.eye(others.sum()))
    weights = spectra[:, [channel]][..., only_bleed] @ adjoint(inputs) @ inverse
    return np.asarray(weights, spectra.dtype)
