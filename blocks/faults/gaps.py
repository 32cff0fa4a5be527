"""Stretches in which a microphone is of no use, and what the others can tell of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from flowbss.blocks.faults.channel_fault import ChannelFault
from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.numerics.linalg import adjoint, covariance
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal
from flowbss.values.systems import Matrix

FADE_SECONDS = 0.01  # a gap with a sudden edge would click
FRAME_SECONDS = 0.512  # filters from one microphone to another must span the room's echoes
FRAMES_A_CHANNEL = 4  # the fewest that the healthy sound is cut into, or the filters would overfit
LOADING = 1e-6  # of a microphone's power in a bin: it keeps copies of a channel invertible


class Moments(NamedTuple):
    """E[y x^H] and E[x x^H] in each bin, for some tracks y and the microphones x."""

    framing: Framing
    crosses: Array
    covariances: Array

    def regression(self, used: Array) -> Matrix:
        """The filters that lead from the `used` microphones to the tracks, by least squares."""
        own = self.covariances[:, used][:, :, used]
        loading = LOADING * np.einsum("fcc->fc", own).real[..., None] + 1e-300
        inverse = np.linalg.inv(own + loading * np.eye(len(used)))
        return Matrix(self.crosses[..., used] @ inverse, self.framing)


@dataclass(frozen=True, eq=False)
class Gaps:
    """The `faults` that leave gaps in a `recording`, and the fewest channels `working`."""

    recording: Signal
    faults: Sequence[ChannelFault]
    working: int = 0

    @cached_property
    def gate(self) -> Array:
        """For each sample: 0 in a gap, 1 elsewhere, and a short fade between."""
        gate = np.ones(self.recording.length)
        for start, stop in self._spans:
            at = np.arange(max(start, 0), min(stop, len(gate)))
            depth = np.minimum(at - start, stop - at) / (FADE_SECONDS * self.recording.rate)
            gate[at] = np.minimum(gate[at], np.maximum(1 - depth, 0))
        return gate

    def silenced(self, signal: Signal) -> Signal:
        """A signal with the recording's timing, at rest in the gaps."""
        samples = on_host(signal.data)
        rest = self._means(samples)
        return signal.with_same_channels(sealed(rest + (samples - rest) * self.gate))

    def moments(self, tracks: Array | None = None) -> Moments:
        """Over the healthy stretches, for `tracks` that are silent in the gaps, or for the
        microphones themselves."""
        seconds = self.gate.sum() / self.recording.rate
        longest = seconds / (FRAMES_A_CHANNEL * self.recording.channels)
        size = fast_size(min(FRAME_SECONDS, longest) * self.recording.rate)
        framing = Framing(size, size // 4)
        x = framing.analyse(self._centred * self.gate)
        own = covariance(x)
        crosses = own if tracks is None else framing.analyse(tracks) @ adjoint(x) / x.shape[2]
        return Moments(framing, crosses, own)

    def predictions(self, moments: Moments) -> Iterator[tuple[slice, Array, Array]]:
        """Each stretch of the gaps, the channels that work in it, and the tracks that they give."""
        spans, reach = self._spans, moments.framing.size
        live = np.einsum("fcc->c", moments.covariances).real > 0
        for start, stop in pairwise(np.unique(spans.clip(0, self.recording.length))):
            inside, works = (spans[:, 0] <= start) & (start < spans[:, 1]), live.copy()
            works[[fault.channel for fault in compress(self.faults, inside)]] = False
            if inside.any() and works.any():
                lead = min(start, reach)
                around = self._centred[works, start - lead : stop + reach]
                tracks = moments.regression(np.flatnonzero(works)).apply(around)
                yield slice(start, stop), works, tracks[:, lead : lead + stop - start]

    def filled(self, moments: Moments) -> Signal:
        """The recording, with each failed microphone predicted from those that work."""
        samples, means = self.recording.data.copy(), self._means(self.recording.data)
        for span, works, predicted in self.predictions(moments):
            change = (predicted + means - samples[:, span]) * (1 - self.gate[span])
            samples[~works, span] += change[~works]
        return self.recording.with_same_channels(sealed(samples))

    @cached_property
    def _spans(self) -> Array:
        """The samples at which each fault's gap starts to close and is open again, (faults, 2)."""
        times = np.reshape([(fault.start, fault.stop) for fault in self.faults], (-1, 2))
        widened = times + np.array([-FADE_SECONDS, FADE_SECONDS])
        return np.asarray(np.rint(widened * self.recording.rate), int)

    @cached_property
    def _centred(self) -> Array:
        return np.asarray(self.recording.data - self._means(self.recording.data))

    def _means(self, samples: Array) -> Array:
        """Of the healthy stretches, if there are any: (channels, 1). A constant's is exact."""
        weights = self.gate if self.gate.any() else None
        changes = np.average(samples - samples[:, :1], axis=1, weights=weights, keepdims=True)
        return np.asarray(samples[:, :1] + changes)
