"""FastMNMF2 (Sekiguchi and others 2020), with its multichannel Wiener filter."""

from typing import cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.iteration import Iterations, Tolerance, iterate
from flowbss.authoring.separator import Separated, check_frames, demixed, resumed, start_demixer
from flowbss.blocks.frequency.finishing.project_back import Reference, at_reference
from flowbss.blocks.frequency.separators.ilrma import Bases, WarmUp
from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.low_rank import LowRank
from flowbss.numerics.threads import map_chunks
from flowbss.values.signals import Spectrogram

LEAK = 0.02  # how much of a source every other output holds at the start


class Fastmnmf(Block):
    """FastMNMF2: as ILRMA, but a source may spread over the outputs, as its echoes do.

    It takes fewer or more sources than channels. They come out at the microphone, and add up to it.
    `demixing` is the linear step before the Wiener filter.
    """

    takes_gpu_arrays = True

    sources: int | None = Field(None, ge=1, le=64, description="null gives one a channel.")
    bases: Bases = 8
    iterations: Iterations = 100
    tolerance: Tolerance = 3e-3
    warm_up: WarmUp = 0
    reference: Reference = None

    def run(self, spectrogram: Spectrogram, context: Context) -> Separated:
        check_frames(spectrogram)
        spectrogram = resumed(spectrogram, context)
        demixer = start_demixer(spectrogram.data)
        gains = starting_gains(spectrogram.channels, self.sources or spectrogram.channels)
        shape, audibility = spectrogram.data.shape, spectrogram.audibility
        model = LowRank(shape, self.bases, context.rng, gains, self.warm_up, audibility)
        history = iterate(
            lambda: demixer.update(model.weights(demixer.power)),
            self.iterations,
            self.tolerance,
            context,
        )
        outputs = demixed(spectrogram, demixer.matrices, context)
        images = wiener(outputs.data, model, at_reference(outputs.mixing, self.reference))
        return Separated(outputs.with_images(images), outputs.record, history)


def starting_gains(outputs: int, sources: int) -> Array:
    """(outputs, sources): outputs and sources are dealt out to each other in turn."""
    gains, turn = np.full((outputs, sources), LEAK), np.arange(max(outputs, sources))
    gains[turn % outputs, turn % sources] = 1
    return np.asarray(gains / gains.sum(axis=0))


def wiener(outputs: Array, model: LowRank, heard: Array) -> Array:
    """Share each output among the sources by their modelled power, and take the shares back.

    outputs (bins, channels, frames); heard (bins, microphones, channels); returns (bins, sources,
    microphones, frames).
    """

    def share_out(part: slice) -> Array:
        parts = model.gains.T[:, :, None] * model.source_power(part)[:, :, None] + 1e-30
        shares = parts / parts.sum(axis=1, keepdims=True)
        return cast(
            Array,
            on_device_of(outputs, heard[part, None], outputs.dtype)
            @ (shares * outputs[part, None]),
        )

    return np.concatenate(map_chunks(share_out, len(outputs), outputs[0].size))
