"""What a stream remembers of its voices: a fixed number of short frames, in narrow bands."""

from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import blurred
from flowbss.numerics.hermitian import trace
from flowbss.numerics.linalg import adjoint, multiply, nearest_whitening, power_of

BAND = 8  # neighbouring bins that share a place, so that a few frames are enough to learn it
LOWEST_HZ = 150  # below it, an array tells no directions
RECENT = 40  # frames that are kept whoever speaks, as a newcomer is found among them
FLOOR_STEPS = 120  # calls of `weighted`, about 15 s: long enough to hold a pause in every bin
QUIET_ONE_IN = 10  # the quietest tenth of those shows the noise floor
LOWEST_FLOOR = 1e-4  # of a bin's mean power: without noise, an echo's end would count as speech
FLOOR_MARGIN = 1.5  # the floor is a low quantile, so the noise is mostly above it
SMOOTHING = 0.12  # of a frequency: wide enough to average out any one talker's echoes
LOADING, LEAST_LOADING = 1e-5, 1e-8  # of a channel's power and of all: for copies and dead channels


class Frames(NamedTuple):
    """`spectra` (bands, channels, frames, BAND), and for each of their points (bands, frames, BAND)
    how far it is `audible` over the noise, and how far that is in one of the `onsets`."""

    spectra: Array
    audible: Array
    onsets: Array

    def whitened(self, whitening: Array) -> Array:
        """(bands, channels, points), with a band's bins side by side as if they were frames."""
        return multiply(whitening, self.spectra.reshape(*self.spectra.shape[:2], -1))


class VoiceMemory:
    """Holds `capacity` `frames` whose bins lie at `hz`, in no order. `ages` counts in frames.

    `whitening` (bands, channels, channels) makes diffuse sound alike in any array, and
    `diffuse` is the shape that such sound then has: the identity, but for dead channels.
    """

    def __init__(self, hz: Array, channels: int, capacity: int) -> None:
        self.hz = hz.reshape(-1, BAND).mean(axis=1)
        points = (len(self.hz), capacity, BAND)
        spectra = np.zeros((len(self.hz), channels, capacity, BAND), np.complex64)
        self.frames = Frames(spectra, np.zeros(points, "f"), np.zeros(points, "f"))
        self.ages = np.full(capacity, np.inf)
        self.whitening = self.diffuse = np.tile(np.eye(channels), (len(self.hz), 1, 1))
        self.floor = np.zeros((len(hz), 1))
        self._powers, self._steps = np.zeros((FLOOR_STEPS, len(hz))), 0
        self._last_power = np.zeros((len(hz), 1))

    def weighted(self, spectra: Array, level: float) -> Frames:
        """The next `spectra` (bins, channels, frames), which were divided by `level`."""
        power = power_of(spectra).mean(axis=1) * level**2 + 1e-200
        self._powers[self._steps % FLOOR_STEPS] = blurred(power.mean(axis=1), 1 / 3)
        self._steps += 1
        powers = self._powers[: self._steps]
        rank = len(powers) // QUIET_ONE_IN
        quiet = np.partition(powers, rank, axis=0)[rank]
        self.floor = (quiet + LOWEST_FLOOR * powers.mean(axis=0))[:, None]
        before = np.hstack([self._last_power, power[:, :-1]])
        self._last_power = power[:, -1:]
        audible = np.maximum(1 - FLOOR_MARGIN * self.floor / power, 0) ** 2
        audible *= (self.hz > LOWEST_HZ).repeat(BAND)[:, None]
        onsets = audible * np.maximum(1 - before / power, 0)
        return Frames(in_bands(spectra), *(in_bands(w.astype("f")) for w in (audible, onsets)))

    def add(self, frames: Frames, worth: Array) -> Array:
        """Keep `frames` in place of the older ones of least `worth`, and return their slots."""
        count = frames.spectra.shape[2]
        is_empty, is_recent = np.isinf(self.ages), self.ages < RECENT
        slots = np.argsort(np.where(is_recent, np.inf, worth - is_empty))[:count]
        for kept, new in zip(self.frames, frames, strict=True):
            kept[..., slots, :] = new
        self.ages += count
        self.ages[slots] = np.arange(count)[::-1]
        return slots

    def rewhiten(self) -> Array:
        """A step of Tyler's estimate. It returns what turns the old white into the new.

        Only the real part that changes slowly with frequency is whitened, as that is diffuse
        sound's: all of it would leave a lone talker no direction.
        """
        white = self.frames.whitened(self.whitening)
        white /= np.linalg.norm(white, axis=1, keepdims=True) + np.float32(1e-20)
        colouring, identity = np.linalg.inv(self.whitening), np.eye(white.shape[1])
        shapes = colouring @ (white @ adjoint(white)).real @ colouring
        nearness = np.exp(-0.5 * (np.log(self.hz[:, None] / self.hz) / SMOOTHING) ** 2)
        shapes = np.tensordot(nearness, shapes / (trace(shapes) + 1e-30), 1)
        self.whitening = nearest_whitening(shapes + (LOADING * shapes + LEAST_LOADING) * identity)
        self.diffuse = self.whitening @ shapes @ self.whitening
        return np.asarray(self.whitening @ colouring)


def in_bands(array: Array) -> Array:
    """(bins, ..., frames) to (bands, ..., frames, BAND)."""
    return np.ascontiguousarray(np.moveaxis(array.reshape(-1, BAND, *array.shape[1:]), 1, -1))


def in_bins(array: Array) -> Array:
    """(bands, ..., frames * BAND) to (bins, ..., frames)."""
    bins = np.moveaxis(array.reshape(*array.shape[:-1], -1, BAND), -1, 1)
    return bins.reshape(-1, *bins.shape[2:])
