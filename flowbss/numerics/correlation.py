"""Where the sound of one recording lies in another, by whitened cross-correlation."""

from functools import partial

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.stft import Framing

WHITENING_SIZE = 256  # samples in a frame: 32 ms at 8 kHz, within which speech keeps its spectrum


def whitened(samples: Array) -> Array:
    """Every moment and band at one level, so that no loud vowel or hum decides the match."""
    framing = Framing(WHITENING_SIZE, WHITENING_SIZE // 2, "sqrt_hann")
    return framing.waveform(partial(phases_of, samples, framing), len(samples))


def phases_of(samples: Array, framing: Framing, frames: slice) -> Array:
    """The spectra (frames, bins) of some `frames` of (samples,), each at a magnitude of 1."""
    spectra = framing.rows(samples, np.float32, frames)
    spectra /= np.abs(spectra) + np.float32(1e-12)
    return spectra


def correlation(probe: Array, around: Array) -> Array:
    """Of `probe` with each stretch of `around` that is as long."""
    from scipy import fft

    size = fft.next_fast_len(len(around), real=True)
    match = fft.irfft(fft.rfft(around, size) * fft.rfft(probe, size).conj(), size)
    return np.asarray(match[: len(around) - len(probe) + 1])


def place_of(probe: Array, samples: Array, near: int, reach: int) -> int | None:
    """Where `probe` best matches `samples`, within `reach` of `near`. None if either is silent."""
    earliest = max(near - reach, 0)
    stretch = samples[earliest : max(near + len(probe) + reach, 0)]
    if not (probe.any() and stretch.any()):
        return None
    return earliest + int(np.abs(correlation(probe, np.pad(stretch, (0, len(probe))))).argmax())
