"""Weighted linear prediction of spectra from their own past: see prediction.py.

`planes` is (bins, channels, 2, reach + frames + TAPS_A_PASS): real and imaginary parts apart, so
that loops over frames vectorise, between zeros; `reach` is the longest lag.

A tuple's length is known when a kernel compiles, so loops over one are unrolled. An unsigned index
spares the test for a negative one, which would stop a loop from vectorising.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel

MOST_LAGS = 10  # whose sums fit the registers together
TAPS_A_PASS = 5  # are held in registers for one pass over the frames
STRETCH = 2048  # frames that stay in the cache


@intrinsic  # type: ignore[untyped-decorator]
def _registers(_: Any) -> Any:
    """Room for MOST_LAGS pairs of numbers, which unlike an array's can stay in registers."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float64), 2 * MOST_LAGS)

    return types.CPointer(types.float64)(), allocate


@kernel
def correlate(
    planes: Array, weights: Array, lags: tuple[int, ...], gap: int, delay: int, gram: Array
) -> None:
    """Add to `gram` the sums of w(t) x(t - lag) x(t - lag - gap)^H, and their mirror images.

    They are one product of frames `gap` apart under shifted weights, so it is made only once.
    weights is (bins, frames + reach). gram is (bins, taps + 1, channels, taps + 1, channels), from
    the lag `delay` up, and then lag 0.
    """
    bins, channels = planes.shape[:2]
    reach, length = delay + gram.shape[1] - 2, weights.shape[1]
    sums = _registers()
    for f in range(bins):
        for start in range(reach, length, STRETCH):
            w = weights[f, start - reach :]
            for a in range(channels):
                ar, ai = planes[f, a, 0, start:], planes[f, a, 1, start:]
                for b in range(channels if gap else a + 1):
                    br, bi = planes[f, b, 0, start - gap :], planes[f, b, 1, start - gap :]
                    for k in range(2 * len(lags)):
                        sums[k] = 0
                    for t in range(min(STRETCH, length - start)):
                        real, imag = ar[t] * br[t] + ai[t] * bi[t], ai[t] * br[t] - ar[t] * bi[t]
                        for k in range(len(lags)):
                            weight = w[np.uint64(t + lags[k])]
                            sums[2 * k] += weight * real
                            sums[2 * k + 1] += weight * imag
                    for k in range(len(lags)):
                        i, j = max(lags[k] - delay, -1), lags[k] + gap - delay
                        total = gram[f, i, a, j, b] + complex(sums[2 * k], sums[2 * k + 1])
                        gram[f, i, a, j, b], gram[f, j, b, i, a] = total, total.conjugate()


@kernel
def solve_by_cholesky(rows: Array, loading: Array, solution: Array) -> None:
    """Fill `solution` (bins, m, n) with ((A + loading I)^-1 B)^T, for a Hermitian A.

    The first n of `rows` (bins, at least n, n + m) are [A B]; loading is (bins,).
    """
    bins, count, size = solution.shape
    width = size + count
    real, imag = np.empty((size, width)), np.empty((size, width))  # [U, U^-H B], with U^H U = A
    for f in range(bins):
        for i in range(size):
            ar, ai = real[i, i:], imag[i, i:]
            for j in range(width - i):
                ar[j], ai[j] = rows[f, i, i + j].real, rows[f, i, i + j].imag
            for k in range(i):
                br, bi = real[k, i:], imag[k, i:]
                cr, ci = br[0], bi[0]
                for j in range(width - i):
                    ar[j] -= cr * br[j] + ci * bi[j]
                    ai[j] -= cr * bi[j] - ci * br[j]
            pivot = max(ar[0], 0.0) + loading[f]  # only rounding can take it under the loading
            ar[0], scale = pivot, 1 / np.sqrt(pivot)
            for j in range(width - i):
                ar[j] *= scale
                ai[j] *= scale
        for n in range(count):
            x = solution[f, n]
            for i in range(size - 1, -1, -1):
                ar, ai, known = real[i, i + 1 :], imag[i, i + 1 :], x[i + 1 :]
                xr, xi = real[i, size + n], imag[i, size + n]
                for j in range(len(known)):
                    xr -= ar[j] * known[j].real - ai[j] * known[j].imag
                    xi -= ar[j] * known[j].imag + ai[j] * known[j].real
                x[i] = complex(xr / real[i, i], xi / real[i, i])


@kernel
def subtract_prediction(planes: Array, filters: Array, delay: int, dry: Array) -> None:
    """Fill `dry` (bins, channels, 2, frames) with x - G^H past.

    filters is (bins, outputs, taps, channels).
    """
    bins, channels, _, frames = dry.shape
    taps = filters.shape[2]
    reach = delay + taps - 1
    g = _registers()
    for f in range(bins):
        for start in range(0, frames, STRETCH):
            count = min(STRETCH, frames - start)
            for a in range(channels):
                yr, yi = dry[f, a, 0, start:], dry[f, a, 1, start:]
                xr, xi = planes[f, a, 0, reach + start :], planes[f, a, 1, reach + start :]
                for t in range(count):
                    yr[t], yi[t] = xr[t], xi[t]
                for b in range(channels):
                    for last in range(taps - 1, -1, -TAPS_A_PASS):
                        for k in range(TAPS_A_PASS):
                            tap = filters[f, a, last - k, b] if k <= last else 0j
                            g[2 * k], g[2 * k + 1] = tap.real, tap.imag
                        first = reach + start - delay - last
                        xr, xi = planes[f, b, 0, first:], planes[f, b, 1, first:]
                        for t in range(count):
                            real, imag = yr[t], yi[t]
                            for k in range(TAPS_A_PASS):
                                real -= g[2 * k] * xr[t + k] + g[2 * k + 1] * xi[t + k]
                                imag -= g[2 * k] * xi[t + k] - g[2 * k + 1] * xr[t + k]
                            yr[t], yi[t] = real, imag
