"""From a signal to a spectrogram, and back."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT, Traits
from flowbss.errors import FlowError
from flowbss.numerics.devices import on_host
from flowbss.numerics.memory import require_memory
from flowbss.numerics.stft import MAX_SIZE, Framing, Window, fast_size
from flowbss.values.activity import Activity
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal, Spectrogram

SWAYING_SECONDS = 0.128  # later echoes change with each shift of the head, so no filter holds them
WORKING_COPIES = 5  # of the spectrogram, which a separator and its neighbours hold at once
ROOM_SECONDS = 0.512  # a frame that holds most of a room's echoes
FRAMES_A_SOURCE = 6  # not overlapping: with fewer, a bin's matrix fits chance
STRETCHES = 200  # in which digital silence is looked for: its share is then known to 0.5%
LEAST_COVERAGE = 1e-6  # of a sample by the squared windows: with less, the inverse amplifies noise


class Stft(Block):
    """The short-time Fourier transform.

    With neither `size` nor `ms`, the frame suits separation in a room. It lasts about
    min(0.512 s, duration / (6 x sources)), so that a short recording still has frames enough to
    learn from. An Activity of its `talkers` gives the number of sources, and shortens the frame
    to 0.128 s if they move.
    """

    takes_gpu_arrays = True
    gives = AS_INPUT

    size: int | None = Field(None, ge=2, le=MAX_SIZE, description="The frame length in samples.")
    ms: float | None = Field(
        None, gt=0, le=60_000, description="The frame length in milliseconds, if `size` is null."
    )
    hop: int | None = Field(
        None, ge=1, description="Samples from frame to frame; null works it out from `overlap`."
    )
    overlap: float = Field(
        0.75, ge=0, le=0.97, description="The share of a frame that the next one covers too."
    )
    window: Window = Field("hann", description="The analysis window.")
    precision: Literal["double", "single"] = Field(
        "double", description="single takes half the memory and time; its error is 140 dB down."
    )
    sources: int | None = Field(
        None, ge=1, description="How many sources an automatic size is for; null is one a channel."
    )

    @model_validator(mode="after")
    def _can_be_inverted(self) -> Self:
        if self.size:
            self.framing(self.size)
        return self

    def run(self, signal: Signal, talkers: Activity | None = None) -> Spectrogram:
        if self.size or self.ms:
            size = self.size or max(2, round((self.ms or 0) * signal.rate / 1000))
        else:
            sources = talkers.sources if talkers else self.sources or signal.channels
            size = separating_size(signal, min(sources, signal.channels))
            if talkers and talkers.motion != "still":
                size = min(size, fast_size(SWAYING_SECONDS * signal.rate))
        framing = self.framing(size)
        precision = np.float32 if self.precision == "single" else np.float64
        points = framing.bins * framing.frames(signal.length) * signal.channels
        require_memory(WORKING_COPIES * points * 2 * precision().itemsize, "working on its spectra")
        return Spectrogram(
            sealed(framing.analyse(signal.data, precision)),
            signal.rate,
            framing,
            signal.length,
            record=signal.record,
            **signal.labels,
        )

    def framing(self, size: int) -> Framing:
        if size > MAX_SIZE:
            raise FlowError(f"a frame of {size} samples is over the limit of {MAX_SIZE}")
        framing = Framing(size, self.hop or max(1, round(size * (1 - self.overlap))), self.window)
        if framing.hop > size or framing.coverage.min() < LEAST_COVERAGE:
            raise FlowError(
                f"would lose samples between {self.window} frames of {size} that lie {framing.hop} "
                f"apart: use a `hop` of {size // 2} or less"
            )
        return framing


class Istft(Block):
    """The inverse of `stft`: a signal of exactly the original length, with no delay."""

    takes_gpu_arrays = True
    gives = AS_INPUT
    needs = Traits(aligned=True)

    def run(self, spectrogram: Spectrogram) -> Signal:
        return spectrogram.to_signal()


def separating_size(signal: Signal, sources: int) -> int:
    """min(0.512 s, duration / (6 x sources)): it holds the echoes, and leaves frames to learn from.

    Digital silence does not count in the duration, and one source counts as two.
    """
    stretches = np.array_split(on_host(signal.data[0]), min(signal.length // 2, STRETCHES) or 1)
    sounding = np.mean([np.ptp(stretch) > 0 for stretch in stretches]) or 1
    seconds = min(ROOM_SECONDS, sounding * signal.duration / (FRAMES_A_SOURCE * max(sources, 2)))
    return fast_size(float(seconds * signal.rate))
