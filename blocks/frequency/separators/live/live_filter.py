"""Filtering a stream, through taps that may change as it runs."""

import numpy as np

from flowbss.numerics import Array


class LiveFilter:
    """Causal taps (outputs, inputs, lags), applied by overlap-save to `block` samples at a time."""

    def __init__(self, taps: Array, block: int) -> None:
        from scipy.fft import next_fast_len

        self._block = block
        self._size = next_fast_len(taps.shape[2] + block, real=True)
        self._past = np.zeros((taps.shape[1], self._size))
        self._response = np.fft.rfft(taps, self._size)
        self._fade = np.sin(np.pi / 2 * (np.arange(block) + 0.5) / block) ** 2

    @property
    def input_peak(self) -> float:
        """Of the samples that the last block was made from."""
        return float(max(self._past.max(), -self._past.min()))

    def __call__(self, samples: Array, taps: Array | None = None) -> Array:
        """The next block, (inputs, block) to (outputs, block). New `taps` fade in across it."""
        self._past = np.hstack([self._past[:, self._block :], samples])
        spectra = np.fft.rfft(self._past)
        out = self._filtered(spectra)
        if taps is not None:
            self._response = np.fft.rfft(taps, self._size)
            out += self._fade * (self._filtered(spectra) - out)
        return out

    def _filtered(self, spectra: Array) -> Array:
        mixed = np.einsum("oif,if->of", self._response, spectra)
        return np.fft.irfft(mixed, self._size)[:, -self._block :].copy()


def causal_taps(response: Array, size: int, ahead: int) -> Array:
    """Taps (outputs, inputs, size) for a response (bins, outputs, inputs), `ahead` samples late.

    They taper to both ends, where they hold mostly the bins' errors, and they pass no offset.
    """
    taps = np.roll(np.fft.irfft(response.transpose(1, 2, 0), size), ahead, axis=-1)
    lags = np.arange(size) - ahead
    taper = np.cos(np.pi / 2 * lags / np.where(lags < 0, ahead + 1, size - ahead))
    taps *= taper
    return np.asarray(taps - taps.sum(axis=-1, keepdims=True) * (taper / taper.sum()))
