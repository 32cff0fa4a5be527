"""The compiled spatial update. `spatial.py` explains it and is the only caller.

A bin's outputs are float32 planes, (2, channels, frames) for the real and imaginary parts, so
that every loop over frames vectorises. The small matrices are complex128.
"""

from typing import Any

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel, subroutine

LOADING = 1e-6  # of a covariance's diagonal: above float32 rounding, and moves no fixed point
SILENT = 1e-30
TILE = 512  # frames summed at a time: they stay in the cache, and float32 sums stay accurate


@kernel
def unpack(pairs: Array, planes: Array, power: Array, demixing: Array) -> None:
    """Bring each channel of each bin to unit power, with its gain on the diagonal of `demixing`.

    pairs (bins, channels, 2 * frames) is the spectra's real and imaginary parts, interleaved.
    """
    bins, channels, frames = power.shape
    for f in range(bins):
        for i in range(channels):
            energy = 0.0
            for t in range(2 * frames):
                energy += np.float64(pairs[f, i, t]) ** 2
            gain = demixing[f, i, i] = np.sqrt(frames / energy) if energy > SILENT**2 else 1.0
            for t in range(frames):
                re, im = (
                    np.float32(pairs[f, i, 2 * t] * gain),
                    np.float32(pairs[f, i, 2 * t + 1] * gain),
                )
                planes[f, 0, i, t], planes[f, 1, i, t], power[f, i, t] = re, im, re * re + im * im


@kernel
def update(
    planes: Array, weights: Array, steering: bool, demixing: Array, power: Array, steps: Array
) -> None:
    """Update each bin once, in place, and write its new `power` and the size of its step.

    planes (bins, 2, channels, frames); weights (bins or 1, rows, frames), whose last row also
    serves the channels beyond it; demixing (bins, channels, channels); power (bins, channels,
    frames); steps (bins,).
    """
    bins, _, channels, frames = planes.shape
    covariances = np.empty((weights.shape[1], channels, channels), np.complex128)
    step = np.empty((channels, channels), np.complex128)
    scratch = np.empty((3, channels, channels), np.complex128)
    tile = np.empty((2, channels, min(TILE, frames)), np.float32)
    for f in range(bins):
        steps[f] = 0
        if not _covariances(planes[f], power[f], weights[min(f, len(weights) - 1)], covariances):
            continue
        _set_identity(step)
        if steering:
            _steer_sources(covariances, step, scratch[0, 0])
        else:
            _project_iteratively(covariances, step, scratch[0], scratch[1], scratch[2, 0])
        steps[f] = _off_diagonal_size(step)
        _premultiply(step, demixing[f], scratch[0, 0])
        for start in range(0, frames, TILE):
            _demix(step, planes[f], start, min(start + TILE, frames), tile, power[f])


@subroutine
def _covariances(y: Array, power: Array, weights: Array, out: Array) -> bool:
    """out[n] = mean over frames of weights[n] y y^H. False if a channel is silent."""
    rows, channels, _ = out.shape
    frames = y.shape[2]
    for n in range(rows):
        for i in range(channels):
            for j in range(channels):
                out[n, i, j] = 0
    for start in range(0, frames, TILE):
        span = range(np.uint64(start), np.uint64(min(start + TILE, frames)))  # no wrap-around test
        for n in range(0, rows, 2):  # two rows at a time share each product
            m = min(n + 1, rows - 1)
            for i in range(channels):
                for j in range(i):
                    n_re = n_im = m_re = m_im = np.float32(0)
                    for t in span:
                        re = y[0, i, t] * y[0, j, t] + y[1, i, t] * y[1, j, t]
                        im = y[1, i, t] * y[0, j, t] - y[0, i, t] * y[1, j, t]
                        n_re += weights[n, t] * re
                        n_im += weights[n, t] * im
                        m_re += weights[m, t] * re
                        m_im += weights[m, t] * im
                    out[n, i, j] += complex(n_re, n_im)
                    out[m, i, j] += complex(m_re, m_im) * (m != n)
            for i in range(0, channels, 2):
                j = min(i + 1, channels - 1)
                n_i = n_j = m_i = m_j = np.float32(0)
                for t in span:
                    n_i += weights[n, t] * power[i, t]
                    n_j += weights[n, t] * power[j, t]
                    m_i += weights[m, t] * power[i, t]
                    m_j += weights[m, t] * power[j, t]
                out[n, i, i] += n_i
                out[n, j, j] += n_j * (j != i)
                out[m, i, i] += m_i * (m != n)
                out[m, j, j] += m_j * (m != n and j != i)
    for n in range(rows):
        for i in range(channels):
            if out[n, i, i].real < SILENT:
                return False
            out[n, i, i] = out[n, i, i].real * (1 + LOADING) / frames
            for j in range(i):
                out[n, i, j] *= 1 / frames
                out[n, j, i] = out[n, i, j].conjugate()
    return True


@subroutine
def _project_iteratively(v: Array, u: Array, inverse: Array, lower: Array, w: Array) -> None:
    """IP (Ono 2011), row by row: w = (U V_n)^-1 e_n, scaled to w^H V_n w = 1; row n is w^H."""
    channels = len(u)
    _set_identity(inverse)
    for n in range(channels):
        if n < len(v):
            _cholesky(v[n], lower)
        norm = 0.0
        for i in range(channels):  # solve L L^H w = column n of U^-1
            total = inverse[i, n]
            for k in range(i):
                total -= lower[i, k] * w[k]
            w[i] = total * lower[i, i].real
            norm += _square(w[i])
        for i in range(channels - 1, -1, -1):
            total = w[i]
            for k in range(i + 1, channels):
                total -= lower[k, i].conjugate() * w[k]
            w[i] = total * lower[i, i].real
        scale = 1 / np.sqrt(norm)
        for i in range(channels):
            u[n, i] = w[i].conjugate() * scale
        for j in range(n + 1, channels):  # Sherman-Morrison, on the columns still to be used
            overlap = 0j
            for i in range(channels):
                overlap += u[n, i] * inverse[i, j]
            for i in range(channels):
                inverse[i, j] -= inverse[i, n] * (overlap * scale)


@subroutine
def _steer_sources(v: Array, u: Array, along: Array) -> None:
    """ISS (Scheibler and Ono 2020): take from every row n its share of row k, for each k."""
    channels = len(u)
    for k in range(channels):
        own = 0.0
        for n in range(channels):
            row = min(n, len(v) - 1)
            shared, energy = 0j, 0.0
            for i in range(channels):
                along[i] = 0  # V_n u_k^H
                for j in range(channels):
                    along[i] += v[row, i, j] * u[k, j].conjugate()
                shared += u[n, i] * along[i]
                energy += (u[k, i] * along[i]).real
            if n == k:
                own = energy
            else:
                for i in range(channels):
                    u[n, i] -= shared * (1 / energy) * u[k, i]
        for i in range(channels):
            u[k, i] *= 1 / np.sqrt(own)


@subroutine
def _demix(u: Array, y: Array, start: int, stop: int, tile: Array, power: Array) -> None:
    """y = U y and power = |y|^2, for the frames from `start` to `stop`."""
    channels = len(u)
    first, count = np.uint64(start), np.uint64(stop - start)  # unsigned: no wrap-around test
    for i in range(channels):
        odd = channels % 2  # inputs go two at a time, which halves the stores
        a, b = np.complex64(u[i, 0]), np.complex64(0 if odd else u[i, 1])
        for t in range(count):
            tile[0, i, t], tile[1, i, t] = _mix(a, b, y, 0, 1 - odd, first + t)
        for j in range(2 - odd, channels, 2):
            a, b = np.complex64(u[i, j]), np.complex64(u[i, j + 1])
            for t in range(count):
                re, im = _mix(a, b, y, j, j + 1, first + t)
                tile[0, i, t] += re
                tile[1, i, t] += im
    for i in range(channels):
        for t in range(count):
            re, im = tile[0, i, t], tile[1, i, t]
            y[0, i, first + t], y[1, i, first + t], power[i, first + t] = re, im, re * re + im * im


@subroutine
def _mix(a: Any, b: Any, y: Array, i: int, j: int, t: Any) -> tuple[Any, Any]:
    """The real and imaginary parts of a y_i + b y_j in frame t."""
    return (
        a.real * y[0, i, t] - a.imag * y[1, i, t] + b.real * y[0, j, t] - b.imag * y[1, j, t],
        a.real * y[1, i, t] + a.imag * y[0, i, t] + b.real * y[1, j, t] + b.imag * y[0, j, t],
    )


@subroutine
def _cholesky(matrix: Array, lower: Array) -> None:
    """L L^H = matrix, with the reciprocals of L's diagonal stored in its place."""
    for i in range(len(matrix)):
        pivot = matrix[i, i].real
        for j in range(i):
            total = matrix[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k].conjugate()
            lower[i, j] = total * lower[j, j].real
            pivot -= _square(lower[i, j])
        lower[i, i] = 1 / np.sqrt(max(pivot, LOADING * matrix[i, i].real))


@subroutine
def _off_diagonal_size(u: Array) -> float:
    """How much of the other outputs a step mixes into one, from 0 to 1, averaged over outputs."""
    size = 0.0
    for i in range(len(u)):
        total = 0.0
        for j in range(len(u)):
            total += _square(u[i, j])
        size += max(1 - _square(u[i, i]) / total, 0.0)
    return float(np.sqrt(size / len(u)))


@subroutine
def _premultiply(left: Array, matrix: Array, column: Array) -> None:
    for j in range(len(left)):
        for i in range(len(left)):
            total = 0j
            for k in range(len(left)):
                total += left[i, k] * matrix[k, j]
            column[i] = total
        for i in range(len(left)):
            matrix[i, j] = column[i]


@subroutine
def _set_identity(matrix: Array) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            matrix[i, j] = i == j


@subroutine
def _square(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag
