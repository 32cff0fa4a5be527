"""The last step for close microphones: less bleed where there is some, and no change elsewhere."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.closeness import FRAME_SECONDS, muted_samples
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.numerics.threads import map_chunks
from flowbss.values.signals import Signal

LEAST_GAIN = 0.1
NEGLIGIBLE = 3e-3  # of a track's power: bleed fainter than this is left, as it may be the voice
HOLD = 16  # frames after a talker's speech in which it still echoes: a quarter of a second


class MuteBleed(Block):
    """Turn down the bleed that a linear separator left in each close microphone's track.

    What the separator took out of a microphone shows where the rest lies. While nobody else is
    talking there is nothing to take out, so the microphone's own samples are given back. So they
    are where it is muted.
    """

    leftover: float = Field(
        0.3, ge=0, le=10, description="The power of the bleed left, over that of the bleed removed."
    )

    def run(self, tracks: Signal, microphones: Signal) -> Signal:
        if tracks.data.shape != microphones.data.shape:
            raise FlowError(
                f"takes one track for each microphone, as `own_microphones` gives, not {tracks!r} "
                f"for {microphones!r}"
            )
        size = fast_size(FRAME_SECONDS * tracks.rate)
        framing = Framing(size, size // 4)
        centred = microphones.data - microphones.data.mean(axis=1, keepdims=True)
        levels = centred.std(axis=1, keepdims=True) + 1e-300
        bleed = framing.analyse((centred - tracks.data) / levels, np.float32)
        voices = framing.analyse(tracks.data / levels, np.float32)
        kept, bleed_power = sum(
            map_chunks(
                lambda bins: add_leftover(bleed[bins], voices[bins], self.leftover),
                len(bleed),
                bleed[0].size,
            ),
            np.zeros((2, 1, 1)),
        )
        bleed *= others_talking(kept, bleed_power)
        cleaned = microphones.data - framing.synthesise(bleed, tracks.length) * levels
        np.copyto(cleaned, microphones.data, where=muted_samples(microphones.data, tracks.rate))
        return tracks.with_data(cleaned)


def add_leftover(bleed: Array, voices: Array, leftover: float) -> Array:
    """Add to `bleed` what a Wiener filter finds of it in `voices`, both (bins, tracks, frames).

    Returns the power that is kept and that was removed before, (2, tracks, frames).
    """
    bleed_power, voice_power = (moving_average(power_of(x).T, 1).T + 1e-20 for x in (bleed, voices))
    gains = np.maximum(1 - leftover * bleed_power / voice_power, LEAST_GAIN)
    bleed += (1 - gains) * voices
    bleed *= bleed_power / (bleed_power + NEGLIGIBLE * voice_power)
    return np.array([(gains**2 * voice_power).sum(axis=0), bleed_power.sum(axis=0)])


def others_talking(kept: Array, bleed_power: Array) -> Array:
    """Whether any other track's talker is sounding, (tracks, frames).

    A talker is, where the track stands above the bleed in its microphone and above its own noise.
    """
    quiet, loud = np.quantile(kept, [0.1, 0.99], axis=1, keepdims=True)
    floor = np.clip(4 * quiet, 1e-3 * loud, 1e-2 * loud)
    echoing = moving_average(bleed_power.T, HOLD // 2).T  # what is left of bleed is spread in time
    talking = kept > np.maximum(floor, 0.5 * np.maximum(bleed_power, echoing))
    others = np.pad(talking.sum(axis=0) > talking, ((0, 0), (HOLD, 0)))
    return np.asarray(sliding_window_view(others, HOLD + 1, axis=1).any(axis=2))
