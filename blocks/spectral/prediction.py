"""Weighted linear prediction of spectra from their own past, as WPE needs it.

`ArrayPrediction` is the equations in plain array code, and `CompiledPrediction` their quick form
for a CPU. Both work in double precision: WPE's weights span ten orders of magnitude.
"""

from abc import ABC, abstractmethod
from functools import cache
from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.linalg import adjoint

LOADING = 1e-12  # of the mean diagonal, so that dead or duplicate channels leave a solution
VECTOR = 32  # frames are padded to a multiple of this, as a loop's remainder does not vectorise


class Prediction(ABC):
    """Predicts each frame of `spectra` (bins, channels, frames) from `taps` frames of all the
    channels, the latest of them `delay` before it. Until the first `fit` it predicts nothing."""

    @abstractmethod
    def __init__(self, spectra: Array, taps: int, delay: int) -> None: ...

    @abstractmethod
    def fit(self, weights: Array) -> None:
        """Find the G with the least sum of weights |x - G^H past|^2; weights is (bins, frames)."""

    @abstractmethod
    def error(self) -> Array:
        """x - G^H past, (bins, channels, frames)."""

    @abstractmethod
    def power(self) -> Array:
        """The error's, summed over the channels: (bins, frames)."""


class ArrayPrediction(Prediction):
    def __init__(self, spectra: Array, taps: int, delay: int) -> None:
        bins, channels, frames = spectra.shape
        self._present = self._error = spectra.astype(np.complex128)
        past = np.zeros_like(self._present, shape=(bins, taps, channels, frames))
        for tap, lag in enumerate(range(delay, delay + taps)):
            past[:, tap, :, lag:] = spectra[..., : frames - lag]
        self._past = past.reshape(bins, -1, frames)

    def fit(self, weights: Array) -> None:
        weighted = self._past * weights[:, None]
        auto, cross = weighted @ adjoint(self._past), weighted @ adjoint(self._present)
        auto += _loading(auto)[:, None, None] * on_device_of(auto, np.eye(auto.shape[1]))
        self._error = self._present - adjoint(np.linalg.solve(auto, cross)) @ self._past

    def error(self) -> Array:
        return self._error

    def power(self) -> Array:
        return cast(Array, np.sum(np.abs(self._error) ** 2, axis=1))


class CompiledPrediction(Prediction):
    """It never makes the delayed copies, and takes about half the multiplications."""

    def __init__(self, spectra: Array, taps: int, delay: int) -> None:
        from flowbss.blocks.spectral.prediction_kernels import TAPS_A_PASS

        bins, channels, frames = spectra.shape
        self._taps, self._delay, self._frames = taps, delay, frames
        reach, padded = delay + taps - 1, frames + -frames % VECTOR
        self._planes = np.zeros((bins, channels, 2, reach + padded + TAPS_A_PASS))
        self._planes[:, :, 0, reach : reach + frames] = spectra.real
        self._planes[:, :, 1, reach : reach + frames] = spectra.imag
        self._error = self._planes[..., reach : reach + padded].copy()
        self._weights = np.zeros((bins, padded + reach))

    def fit(self, weights: Array) -> None:
        from flowbss.blocks.spectral import prediction_kernels as kernels

        (bins, channels), taps, delay = self._planes.shape[:2], self._taps, self._delay
        self._weights[:, : self._frames] = weights
        gram = np.zeros((bins, taps + 1, channels, taps + 1, channels), np.complex128)
        for lags, gap in _diagonals(taps, delay, kernels.MOST_LAGS):
            kernels.correlate(self._planes, self._weights, lags, gap, delay, gram)
        size = taps * channels
        gram = gram.reshape(bins, size + channels, -1)
        filters = np.empty((bins, channels, size), np.complex128)
        kernels.solve_by_cholesky(gram, _loading(gram[:, :size, :size]), filters)
        filters = filters.reshape(bins, channels, taps, channels)
        kernels.subtract_prediction(self._planes, filters, delay, self._error)

    def error(self) -> Array:
        error = np.empty((*self._error.shape[:2], self._frames), np.complex128)
        error.real, error.imag = self._error[..., : self._frames].transpose(2, 0, 1, 3)
        return error

    def power(self) -> Array:
        rows = self._error.reshape(len(self._error), -1, self._error.shape[-1])
        return np.asarray(np.einsum("fct,fct->ft", rows, rows)[:, : self._frames])


def _loading(auto: Array) -> Array:
    return cast(Array, LOADING * np.einsum("fii->f", auto).real / auto.shape[1] + 1e-30)


@cache
def _diagonals(taps: int, delay: int, most: int) -> list[tuple[tuple[int, ...], int]]:
    """Every pair of lags, as up to `most` shorter lags and their one gap to the longer."""
    past = range(delay, delay + taps)
    groups = []
    for gap in range(past.stop):
        lags = [lag for lag in (0, *past) if lag + gap in past]
        groups += [(tuple(lags[n : n + most]), gap) for n in range(0, len(lags), most)]
    return groups
