"""The last step for close microphones: less bleed where there is some, and no change elsewhere."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.blocks.frequency.finishing.leftover import Leftover, leftover_in, widened
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.closeness import FRAME_SECONDS, muted_samples
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing, fast_size
from flowbss.numerics.threads import map_each
from flowbss.values.signals import Signal

BAND_WIDTH = 0.03  # of its frequency: narrow enough to find a breath between another's harmonics
FEWEST_BINS = 2  # in a band: the window spreads any sound over that many
LEAST_GAIN = 0.3  # while the track's talker sounds: a wrong guess takes about 10 dB at most
LEAST_PAUSE_GAIN = 0.03  # 30 dB down: a track with no noise of its own is not gated to silence
NEGLIGIBLE = 3e-3  # of a voice's power: bleed fainter than this is left, as it may be the voice
HOLD = 16  # frames after a talker's speech in which it still echoes: a quarter of a second
FAINTEST = 1e-10  # of a microphone's mean power: it keeps ratios finite in digital silence
FADE_REACH = 2  # frames on either side over which a pause sets in, as a sudden gain would be heard
QUIET, LOUD = 0.1, 0.99  # the quantiles of a track's power that show its noise and its speech
# A talker sounds from 4 times the track's noise, a threshold that is kept 20 to 30 dB under the
# speech: a gated track has no noise, and one that never pauses shows none.
OVER_NOISE, UNDER_SPEECH = 4, (1e-3, 1e-2)
OVER_BLEED = 0.5  # times the bleed removed: a track that is fainter holds only what is left of that


class MuteBleed(Block):
    """Turn down the bleed that a linear separator left in each close microphone's track.

    What the separator took out of a microphone shows where the rest lies, and the talker's pauses
    show how much there is. In those pauses it is turned down to the room's own noise. Whatever
    stands out from it, such as a quiet word or a breath, ends a pause.

    While nobody else is talking there is nothing to take out, so the microphone's own samples are
    given back. So they are where it is muted.
    """

    strength: float = Field(
        1, ge=0, le=4, description="Multiplies the decibels taken off; 0 leaves the linear result."
    )
    leftover: float | None = Field(
        None,
        ge=0,
        le=10,
        description="The power of the bleed left, over that of the bleed removed; null fits it.",
    )

    def run(self, tracks: Signal, microphones: Signal) -> Signal:
        if tracks.data.shape != microphones.data.shape:
            raise FlowError(
                f"takes one track for each microphone, as `own_microphones` gives, not {tracks!r} "
                f"for {microphones!r}"
            )
        size = fast_size(FRAME_SECONDS * tracks.rate)
        framing, length = Framing(size, size // 4), tracks.length
        muted = muted_samples(microphones.data, tracks.rate)
        live = ~muted[:, framing.centres(length).astype(int).clip(0, length - 1)]
        levels = microphones.data.std(axis=1) + 1e-300

        def bleed_in(n: int) -> tuple[Array, Array]:
            both = np.array([microphones.data[n] - microphones.data[n].mean(), tracks.data[n]])
            heard, voice = framing.analyse(both / levels[n], np.float32).swapaxes(0, 1)
            return self._bleed(heard, voice, live[n] | ~live[n].any())

        bleeds, powers = zip(*map_each(bleed_in, tracks.channels), strict=True)
        cleaned = microphones.data.copy()
        for n, wanted in enumerate(others_talking(*np.stack(powers, axis=1))):
            bleed = framing.synthesise((bleeds[n] * wanted)[:, None], length)[0]
            cleaned[n] -= np.where(muted[n], 0, bleed * levels[n])
        return tracks.with_data(cleaned)

    def _bleed(self, heard: Array, voice: Array, live: Array) -> tuple[Array, Array]:
        """All that is to go from the spectra (bins, frames) of a microphone and its track.

        Also the power that is kept, and that the separator removed, (2, frames).
        """
        edges, bleed = band_edges(len(heard)), heard - voice
        track, removed = (
            np.add.reduceat(power_of(x), edges[:-1]) + FAINTEST for x in (voice, bleed)
        )
        leftover = leftover_in(track, removed, live)
        if self.leftover is not None:
            given = self.leftover * removed
            leftover = leftover._replace(usual=given, in_pauses=given)
        track, removed = (moving_average(power.T, 1).T for power in (track, removed))
        sounding = moving_average(leftover.sounding.astype(track.dtype), FADE_REACH)
        gains = gains_for(track, leftover, sounding)
        shares = removed / (removed + NEGLIGIBLE * sounding * track)
        bleed += (1 - gains**self.strength).repeat(np.diff(edges), axis=0) * voice
        bleed *= shares.repeat(np.diff(edges), axis=0)
        return bleed, np.array([(gains**2 * track).sum(axis=0), removed.sum(axis=0)])


def band_edges(bins: int) -> Array:
    """The first bin of each band, and then `bins`."""
    edges = [0]
    while edges[-1] < bins:
        edges.append(edges[-1] + max(FEWEST_BINS, int(BAND_WIDTH * edges[-1])))
    return np.minimum(edges, bins)


def gains_for(track: Array, leftover: Leftover, sounding: Array) -> Array:
    """Gains that leave the voice's power as far as it is `sounding`, and else only the noise's."""
    usual, in_pauses, noise, _ = leftover
    speech = np.sqrt(np.maximum(1 - moving_average(usual.T, 1).T / track, LEAST_GAIN**2))
    pause = np.maximum(np.sqrt(noise / (noise + in_pauses)), LEAST_PAUSE_GAIN)
    return np.asarray(pause + sounding * (speech - pause))


def others_talking(kept: Array, bleed_power: Array) -> Array:
    """Whether any other track's talker is sounding, (tracks, frames).

    A talker is, where the track stands above the bleed in its microphone and above its own noise.
    """
    quiet, loud = np.quantile(kept, [QUIET, LOUD], axis=1, keepdims=True)
    floor = np.clip(OVER_NOISE * quiet, *(share * loud for share in UNDER_SPEECH))
    echoing = moving_average(bleed_power.T, HOLD // 2).T  # what is left of bleed is spread in time
    talking = kept > np.maximum(floor, OVER_BLEED * np.maximum(bleed_power, echoing))
    return widened(talking.sum(axis=0) > talking, 0, HOLD)
