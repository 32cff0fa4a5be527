"""The compiled spatial update. `spatial.py` explains it, and `spatial_compiled.py` calls it.

A bin's outputs are (channels, blocks) of complex lanes, sixteen frames to a block. The small
matrices are lanes too, but of sixteen bins, so that those are solved side by side.
"""

from typing import Any

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import lean_kernel, subroutine
from flowbss.numerics.lanes import WIDTH, as_complex, as_real, load, room_for, spread, store, total
from flowbss.numerics.spatial import LOADING, POWER_FLOOR, SILENT

MOST_UNROLLED = 4  # channels: with more, the loops' own cost no longer counts
WORK = 4  # matrices of scratch space, before the covariances: the step, and three for solving
TILE = 32  # blocks summed at a time: they stay in the cache, and float32 sums stay accurate


@lean_kernel
def unpack(pairs: Array, outputs: Array, demixing: Array) -> None:
    """Bring each channel of each bin to unit power, with its gain on the diagonal of `demixing`.

    pairs (bins, channels, 2 * frames) is the spectra's real and imaginary parts, interleaved.
    """
    frames = pairs.shape[2] // 2
    for f in range(len(pairs)):
        for i in range(pairs.shape[1]):
            energy = 0.0
            for t in range(2 * frames):
                energy += np.float64(pairs[f, i, t]) ** 2
            gain = demixing[f, i, i] = np.sqrt(frames / energy) if energy > SILENT**2 else 1.0
            as_complex(outputs)[f, i, -1] = 0
            for t in range(np.uint64(frames)):
                block, lane = t // np.uint64(WIDTH), t % np.uint64(WIDTH)
                outputs[f, i, block, 0, lane] = pairs[f, i, 2 * t] * gain
                outputs[f, i, block, 1, lane] = pairs[f, i, 2 * t + 1] * gain


def scratch(sources: int, channels: int, blocks: int) -> tuple[Any, ...]:
    """The last arguments of `update`."""
    rows = min(sources + 1, channels)
    # A tuple's length is part of its type, so each common size gets code of its own.
    known = (0,) * (channels if sources == channels <= MOST_UNROLLED else 1)
    column = np.empty(channels, np.complex128)
    return room_for(rows + WORK, channels, channels, 2), room_for(rows, blocks), column, known


@lean_kernel
def update(
    outputs: Array,
    demixing: Array,
    power: Array,
    bin_weights: Array,
    weights: Array,
    frames: int,
    steering: bool,
    sizes: Array,
    matrices: Array,
    rows: Array,
    column: Array,
    known: tuple[int, ...],
) -> None:
    """Update each bin in place, once for each of `sizes`, and add the size of its step to that.

    outputs (bins, channels, blocks, 2, WIDTH); demixing (bins, channels, channels); weights (bins
    or 1, sources, frames), or with no frames for 1 / |y|. Then |y|^2 is written to power (bins,
    sources, frames), or, given bin_weights (bins,), summed with those into (1, sources, frames).
    """
    slots, height, width, _, _ = matrices.shape
    fits = len(known) == outputs.shape[1] == len(rows) == slots - WORK == height == width
    if len(known) > 1 and not fits:  # never, but now the compiler knows these sizes
        return
    y, own, work, sums = as_complex(outputs), as_real(rows), as_complex(matrices), matrices[WORK:]
    shared = len(weights) == 1 and weights.shape[2] > 0
    step, v = work[0], work[WORK:]
    for first in range(0, len(y), WIDTH):
        count = min(WIDTH, len(y) - first)
        for repeat in range(len(sizes)):
            for n in range(len(v)):
                _set_diagonal(v[n], 0)
            for b in range(count):
                if not shared or first + b == 0:
                    _fill_weights(y[first + b], weights[min(first + b, len(weights) - 1)], own)
                for start in range(0, y.shape[2], TILE):
                    stop = min(start + TILE, y.shape[2])
                    _add_products(y[first + b], own, start, stop, sums, b)
            _complete(v, frames)
            _set_diagonal(step, 1)
            if steering:
                _steer_sources(v, step, work[1, 0])
            else:
                _project_iteratively(v, step, work[1], work[2], work[3, 0])
            sizes[repeat] += total(_off_diagonal_size(step))
            for b in range(count):
                _premultiply(matrices[0], b, demixing[first + b], column)
                _demix(matrices[0], b, y[first + b], work[1, 0])
        for f in range(first, first + count):
            for n in range(power.shape[1]):
                for t in range(y.shape[2]):
                    square = _square(y[f, n, t])
                    if len(bin_weights):
                        store(power[0, n], t, load(power[0, n], t) + bin_weights[f] * square)
                    else:
                        store(power[f, n], t, square)


@subroutine
def _fill_weights(y: Array, given: Array, weights: Array) -> None:
    """A row for each source, and one of ones for any channels beyond them."""
    for n in range(len(weights)):
        for t in range(y.shape[1]):
            if n >= len(given):
                weights[n, t] = 1
            elif given.shape[1]:
                weights[n, t] = load(given[n], t)
            else:
                weights[n, t] = 1 / np.sqrt(_square(y[n, t]) + POWER_FLOOR)


@subroutine
def _add_products(y: Array, weights: Array, start: int, stop: int, sums: Array, b: int) -> None:
    """Add to lane `b` of sums[n] that of weights[n] y y^H over some blocks, up to the diagonal.

    Four rows of weights share each product. Two neighbours on the diagonal travel as one complex
    number, which lands on the first.
    """
    channels = len(y)
    for n in range(0, len(weights), 4):
        rows = len(weights) - n
        for i in range(channels):
            for j in range(i + 1 - i % 2):
                other = j if j < i else min(i + 1, channels - 1)
                first = second = third = fourth = spread(0j)
                for t in range(np.uint64(start), np.uint64(stop)):  # never negative
                    p, q = y[i, t], y[other, t]
                    product = p * np.conj(q) if j < i else complex(_square(p), _square(q))
                    first += weights[n, t] * product
                    if rows > 1:
                        second += weights[n + 1, t] * product
                    if rows > 2:
                        third += weights[n + 2, t] * product
                    if rows > 3:
                        fourth += weights[n + 3, t] * product
                for row, lanes in enumerate((first, second, third, fourth)):
                    if row < rows:
                        sums[n + row, i, j, 0, b] += total(lanes.real)
                        sums[n + row, i, j, 1, b] += total(lanes.imag)


@subroutine
def _complete(v: Array, frames: int) -> None:
    """From sums to whole, loaded means. A bin with a silent channel gets the identity."""
    rows, channels, _ = v.shape
    live = spread(1.0)
    for n in range(rows):
        for i in range(channels - 1, -1, -1):
            v[n, i, i] = energy = v[n, i - 1, i - 1].imag if i % 2 else v[n, i, i].real
            live *= energy > SILENT
    scale = live / frames
    for n in range(rows):
        for i in range(channels):
            v[n, i, i] = v[n, i, i] * scale * (1 + LOADING) + (1 - live)
            for j in range(i):
                v[n, i, j] *= scale
                v[n, j, i] = np.conj(v[n, i, j])


@subroutine
def _project_iteratively(v: Array, u: Array, inverse: Array, lower: Array, w: Array) -> None:
    """IP (Ono 2011), row by row: w = (U V_n)^-1 e_n, scaled to w^H V_n w = 1; row n is w^H."""
    channels = len(u)
    _set_diagonal(inverse, 1)
    for n in range(channels):
        if n < len(v):
            _cholesky(v[n], lower)
        norm = spread(0.0)
        for i in range(channels):  # solve L L^H w = column n of U^-1
            rest = inverse[i, n]
            for k in range(i):
                rest -= lower[i, k] * w[k]
            w[i] = rest * lower[i, i].real
            norm += _square(w[i])
        for i in range(channels - 1, -1, -1):
            rest = w[i]
            for k in range(i + 1, channels):
                rest -= np.conj(lower[k, i]) * w[k]
            w[i] = rest * lower[i, i].real
        scale = 1 / np.sqrt(norm)
        for i in range(channels):
            u[n, i] = np.conj(w[i]) * scale
        for j in range(n + 1, channels):  # Sherman-Morrison, on the columns still to be used
            overlap = spread(0j)
            for i in range(channels):
                overlap += u[n, i] * inverse[i, j]
            for i in range(channels):
                inverse[i, j] -= inverse[i, n] * (overlap * scale)


@subroutine
def _steer_sources(v: Array, u: Array, along: Array) -> None:
    """ISS (Scheibler and Ono 2020): take from every row n its share of row k, for each k."""
    channels = len(u)
    for k in range(channels):
        own = spread(0.0)
        for n in range(channels):
            row = min(n, len(v) - 1)
            shared, energy = spread(0j), spread(0.0)
            for i in range(channels):
                along[i] = 0  # V_n u_k^H
                for j in range(channels):
                    along[i] += v[row, i, j] * np.conj(u[k, j])
                shared += u[n, i] * along[i]
                energy += (u[k, i] * along[i]).real
            if n == k:
                own = energy
            else:
                for i in range(channels):
                    u[n, i] -= shared / energy * u[k, i]
        for i in range(channels):
            u[k, i] /= np.sqrt(own)


@subroutine
def _demix(u: Array, b: int, y: Array, old: Array) -> None:
    """y = U y for the U in lane `b`."""
    channels, blocks = y.shape
    for t in range(blocks):
        for j in range(channels):
            old[j] = y[j, t]
        for i in range(0, channels, 2):  # two outputs at a time share each input
            k = min(i + 1, channels - 1)
            first, second = _entry(u, i, 0, b) * old[0], _entry(u, k, 0, b) * old[0]
            for j in range(1, channels):
                first += _entry(u, i, j, b) * old[j]
                second += _entry(u, k, j, b) * old[j]
            y[i, t], y[k, t] = first, second


@subroutine
def _cholesky(matrix: Array, lower: Array) -> None:
    """L L^H = matrix, with the reciprocals of L's diagonal stored in its place."""
    for i in range(len(matrix)):
        pivot = matrix[i, i].real
        for j in range(i):
            rest = matrix[i, j]
            for k in range(j):
                rest -= lower[i, k] * np.conj(lower[j, k])
            lower[i, j] = rest * lower[j, j].real
            pivot -= _square(lower[i, j])
        lower[i, i] = 1 / np.sqrt(max(pivot, LOADING * matrix[i, i].real))


@subroutine
def _off_diagonal_size(u: Array) -> Any:
    """How much of the other outputs a step mixes into one, from 0 to 1, averaged over outputs."""
    size = spread(0.0)
    for i in range(len(u)):
        others = spread(0.0)
        for j in range(len(u)):
            others += _square(u[i, j]) * np.float32(i != j)
        size += others / (others + _square(u[i, i]))
    return np.sqrt(size / len(u))


@subroutine
def _premultiply(left: Array, b: int, matrix: Array, column: Array) -> None:
    for j in range(len(left)):
        for i in range(len(left)):
            entry = 0j
            for k in range(len(left)):
                entry += _entry(left, i, k, b) * matrix[k, j]
            column[i] = entry
        for i in range(len(left)):
            matrix[i, j] = column[i]


@subroutine
def _set_diagonal(matrix: Array, value: int) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            matrix[i, j] = value * (i == j)


@subroutine
def _square(value: Any) -> Any:
    return value.real * value.real + value.imag * value.imag


@subroutine
def _entry(matrices: Array, i: int, j: int, b: int) -> complex:
    return complex(matrices[i, j, 0, b], matrices[i, j, 1, b])
