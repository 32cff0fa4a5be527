"""Separating a stream frame by frame, with the Wiener filter of `wiener_filter.py`."""

import numpy as np

from flowbss.blocks.frequency.masks.wiener_filter import FLOOR, NEXT_BIN, SPARSITY
from flowbss.blocks.frequency.separators.live.talkers import Talkers
from flowbss.blocks.frequency.separators.live.voice_memory import BAND, Frames, in_bins
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import form_for
from flowbss.numerics.convolution import blurred
from flowbss.numerics.hermitian import unpacked
from flowbss.numerics.linalg import power_of
from flowbss.numerics.mixture_arrays import as_planes, as_spectra
from flowbss.numerics.stft import Framing

HIGHEST_HZ = 4000  # above it, each talker has the share that it has in the octave below
FRAMES_A_STEP = 2  # that are separated together: more would save calls, but add to the latency
HOPS_LATE = FRAMES_A_STEP + 1
# The steps from one round of learning to the next. A round's cost grows as the channels' square.
STEPS_A_ROUND, FEW_CHANNELS, STEPS_WITH_MORE = 2, 4, 3
IDLING = 4  # times less often, it learns while it `is_idle`: enough to be ready to take over
REFINEMENTS = 2  # of the variances, which the masks give only roughly
LEAST_SHARE = 1e-3  # of a point's power: the refinements multiply, and could not raise a zero


class Masking:
    """Gives `sources` talkers at `width` microphones each, exactly `delay` samples late.

    Its frames last two `hop`s, and the delay must be at least HOPS_LATE of them.
    """

    def __init__(
        self, rate: float, hop: int, delay: int, channels: int, sources: int, width: int
    ) -> None:
        self._framing = Framing(2 * hop, hop, "sqrt_hann")
        hz = np.fft.rfftfreq(2 * hop, 1 / rate)
        self._bins = int(np.sum(hz < HIGHEST_HZ)) // BAND * BAND
        self._talkers = Talkers(hz[: self._bins], channels, sources)
        self._waiting = np.zeros((channels, hop))
        self._ready = np.zeros((sources, width, delay))  # its last hop lacks a frame
        self._steps = 0
        self._steps_a_round = STEPS_A_ROUND if channels <= FEW_CHANNELS else STEPS_WITH_MORE
        self.is_idle = False

    def __call__(self, samples: Array, microphones: Array, reference: int, most: int) -> Array:
        """(channels, count) to (sources, microphones, count).

        It gives up to `most` talkers at those `microphones`, of which the one at index
        `reference` decides their shares above HIGHEST_HZ.
        """
        hop, count = self._framing.hop, samples.shape[1]
        self._waiting = np.hstack([self._waiting, samples])
        while self._waiting.shape[1] >= HOPS_LATE * hop:
            pieces = self._step(self._waiting[:, : HOPS_LATE * hop], microphones, reference, most)
            self._ready[..., -hop:] += pieces[..., :hop]
            self._ready = np.concatenate([self._ready, pieces[..., hop:]], axis=2)
            self._waiting = self._waiting[:, FRAMES_A_STEP * hop :]
        out, self._ready = np.split(self._ready, [count], axis=2)
        return out

    def _step(self, samples: Array, microphones: Array, reference: int, most: int) -> Array:
        """The frames in `samples`, separated and overlapped again."""
        hop, window, talkers = self._framing.hop, self._framing.analysis_window, self._talkers
        framed = np.stack(
            [samples[:, n * hop : (n + 2) * hop] for n in range(FRAMES_A_STEP)], axis=1
        )
        out = np.zeros((talkers.count, len(microphones), samples.shape[1]))
        if (level := np.ptp(samples, axis=1).max()) < np.finfo(float).tiny:
            return out
        framed = (framed - framed.mean(axis=2, keepdims=True)) / level
        spectra = np.fft.rfft((framed * window).astype("f"), norm="ortho").transpose(2, 0, 1)
        talkers.add_frames(frames := talkers.memory.weighted(spectra[: self._bins], level))
        self._steps += 1
        if self._steps % (self._steps_a_round * (IDLING if self.is_idle else 1)) == 0:
            talkers.learn(most)
        observed = spectra[:, None, microphones]
        images = np.zeros_like(observed).repeat(talkers.count, axis=1)
        if talkers.outputs:
            images[: self._bins] = self._filtered(frames, microphones, level)
            octave = power_of(images[self._bins // 2 : self._bins, :, reference]).sum(axis=0)
            gains = octave / (octave.sum(axis=0) + np.float32(1e-30))
            images[self._bins :] = gains[:, None] * observed[self._bins :]
        # The background is shared out evenly, so that the outputs add up to the microphone.
        images[:, :most] += (observed - images.sum(axis=1, keepdims=True)) / most
        pieces = np.fft.irfft(np.moveaxis(images, 0, -1), norm="ortho") * window * level
        for n in range(FRAMES_A_STEP):
            out[..., n * hop : (n + 2) * hop] += pieces[:, :, n]
        return out

    def _filtered(self, frames: Frames, microphones: Array, level: float) -> Array:
        """v R S^-1 x of each talker, (bins, sources, microphones, frames)."""
        talkers, memory = self._talkers, self._talkers.memory
        white = in_bins(frames.whitened(memory.whitening))
        power = power_of(white).mean(axis=1) + np.float32(1e-20)
        scale = power.mean(axis=1)[:, None, None]
        planes, covariances = as_planes(white / np.sqrt(scale)), talkers.covariances
        shares = in_bins(talkers.masks(frames)) + LEAST_SHARE
        v = np.ascontiguousarray(shares * power[:, None] / scale)
        observed = power_of(in_bins(frames.spectra.reshape(*frames.spectra.shape[:2], -1)))
        noise = memory.floor / (observed.mean(axis=(1, 2))[:, None] * level**2 + 1e-200)
        v[:, -1] = np.minimum(noise, 1) + LEAST_SHARE
        for _ in range(REFINEMENTS):
            pulls = form_for(v).pulls(planes, covariances, v)
            energy = v * v * np.maximum(pulls[:, 0], 0) / (v * pulls[:, 1] + SPARSITY)
            v[:, :-1] = blurred(energy[:, :-1] * scale, NEXT_BIN) / scale + FLOOR
        solved = as_spectra(form_for(v).solved(planes, covariances, v)) * np.sqrt(scale)
        images = self._rows(microphones) @ solved[:, None] * v[:, :-1, None]
        return np.asarray(np.einsum("nk,fkmt->fnmt", talkers.routes, images))

    def _rows(self, microphones: Array) -> Array:
        """Each talker's R, led back from the whitened channels to the `microphones`."""
        by_band = np.linalg.inv(self._talkers.memory.whitening)[:, microphones]
        colouring = by_band.repeat(BAND, axis=0)
        return np.asarray(colouring[:, None] @ unpacked(self._talkers.covariances[:, :-1]))
