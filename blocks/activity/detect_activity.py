"""Who sounds when, read off the separated sources."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.devices import on_host
from flowbss.values.activity import Activity
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal

FRAME_SECONDS = 0.01  # the step at which diarisation is usually scored
DROWNED_DB = 30  # a source this far under all the others together may be only their leak
NOISE_SHARE = 0.5  # of the background's power: the most that leaks into a source
NOISE_CEILING = 0.25  # of a source's usual power, so that one who is under the noise keeps turns
ECHO_SECONDS = 0.05  # by which a room prolongs a turn
LEAD_SECONDS = 0.03  # by which a word's soft start comes before its level shows
SHORTEST_SECONDS = 0.05  # a shorter sound is a click


class DetectActivity(Block):
    """Find each source's turns from its level. The sources must be separated already."""

    takes_gpu_arrays = True

    range_db: float = Field(
        18, gt=0, le=200, description="How far under its usual level a source still sounds."
    )
    pause_seconds: float = Field(0.8, ge=0, description="A shorter pause does not end a turn.")

    def run(
        self, sources: Signal, known: Activity | None = None, background: Signal | None = None
    ) -> Activity:
        """Turns that are `known` are passed on in place of its own. What lies far under the
        `background` is taken for noise."""
        if known is not None:
            return known.permute(range(min(sources.sources, known.sources)))
        power, times = frame_powers(sources)
        usual = np.average(power, axis=1, weights=np.sqrt(power) + 1e-300, keepdims=True)
        noise = _usual_power(background) if background else 0
        over_noise = np.minimum(NOISE_SHARE * noise, NOISE_CEILING * usual)
        loud = power > np.maximum(usual * 10 ** (-self.range_db / 10), over_noise)
        distinct = power > power.sum(axis=0) * 10 ** (-DROWNED_DB / 10)
        found = Activity.from_frames(loud & distinct, times, sources.duration)
        half = SHORTEST_SECONDS / 2
        lasting = found.without_pauses(self.pause_seconds).widened(-half, -half)
        return lasting.widened(half + LEAD_SECONDS, half - ECHO_SECONDS)


def frame_powers(sources: Signal) -> tuple[Array, Array]:
    """Each source's power over three short frames, (sources, frames), and the frames' times."""
    size = min(max(round(FRAME_SECONDS * sources.rate), 1), sources.length)
    count = sources.length // size
    frames = sources.data[:, : count * size].reshape(sources.sources, -1, count, size)
    power = on_host(np.einsum("scft,scft->fs", frames, frames))
    return moving_average(power, 1).T, (np.arange(count) + 0.5) * size / sources.rate


def _usual_power(background: Signal) -> float:
    """Of its median frame. A recorder's offset is no sound."""
    centred = background.data - background.data.mean(axis=1, keepdims=True)
    return float(np.median(frame_powers(background.with_data(sealed(centred)))[0]))
