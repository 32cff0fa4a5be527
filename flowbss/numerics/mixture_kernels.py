"""The steps of `mixture_arrays.py`, compiled to take sixteen frames of a bin at a time.

A class that has no share in those frames is skipped, so a meeting costs little more than the
people who talk at once.
"""

from typing import Any

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import lean_kernel, subroutine
from flowbss.numerics.lanes import WIDTH, as_complex, as_real, load, room_for, spread, store, total

TINY = np.float32(1e-30)


def posteriors(
    planes: Array, precisions: Array, priors: Array, weights: Array, masks: Array, power: int
) -> Array:
    bins, classes, size = precisions.shape
    sums = np.empty((bins, classes, size), np.float32)
    scratch = room_for(classes + 1, size), room_for(2, classes), room_for(planes.shape[1], 2)
    _posteriors(
        planes, precisions, priors, weights, masks, sums, power, *scratch, np.empty(classes, int)
    )
    return sums


@lean_kernel
def _posteriors(
    planes: Array,
    precisions: Array,
    priors: Array,
    weights: Array,
    masks: Array,
    sums: Array,
    power: int,
    matrices: Array,
    rows: Array,
    vector: Array,
    present: Array,
) -> None:
    classes, frames = masks.shape[1:]
    products, totals = as_real(matrices)[0], as_real(matrices)[1:]
    closeness, chances, x = as_real(rows)[0], as_real(rows)[1], as_complex(vector)
    for f in range(len(planes)):
        prior = priors[min(f, len(priors) - 1)]
        _clear(totals)
        for t in range(-(-frames // WIDTH)):
            count = _find_present(prior, t, present)
            _take(planes[f], t, x)
            _pack_products(x, products)
            closest = spread(TINY)
            for k in present[:count]:
                closeness[k] = 1 / max(_inner(precisions[f, k], products), 1e-12)
                closest = max(closest, closeness[k] * (load(prior[k], t) > 0))
            evidence = spread(TINY)
            for k in present[:count]:
                ratio, chance = closeness[k] / max(closest, closeness[k]), load(prior[k], t)
                for _ in range(power):
                    chance = max(chance * ratio, 1e-15 * (chance > 0))
                chances[k] = chance
                evidence += chance
            for k in range(classes):
                store(masks[f, k], t, spread(0.0))
            for k in present[:count]:
                mask = chances[k] / evidence
                store(masks[f, k], t, mask)
                _add(totals[k], mask * closeness[k] * load(weights[f], t), products)
        _add_up(totals, sums[f])


def inverses(shapes: Array) -> Array:
    channels = shapes.shape[-1]
    matrices = np.array(shapes, complex, order="C").reshape(-1, channels, channels)
    out = np.empty(matrices.shape, np.float32)
    _inverses(matrices, out)
    return out.reshape(*shapes.shape[:-2], -1)


@lean_kernel
def _inverses(matrices: Array, out: Array) -> None:
    """Gauss-Jordan elimination in place, as LAPACK's calls cost far more than such small matrices.

    They are positive definite, so the diagonal serves as the pivots.
    """
    channels = matrices.shape[1]
    for n in range(len(matrices)):
        a, log_determinant = matrices[n], 0.0
        for k in range(channels):
            log_determinant += np.log(abs(a[k, k].real))
            reciprocal, a[k, k] = 1 / a[k, k].real, 1
            for j in range(channels):
                a[k, j] *= reciprocal
            for i in range(channels):
                if i != k:
                    factor, a[i, k] = a[i, k], 0
                    for j in range(channels):
                        a[i, j] -= factor * a[k, j]
        scale = np.exp(log_determinant / channels)
        for i in range(channels):
            for j in range(channels):
                out[n, i, j] = scale * (a[i, j].real + a[i, j].imag)


def pulls(planes: Array, covariances: Array, variances: Array) -> Array:
    (bins, classes, size), channels = covariances.shape, planes.shape[1]
    out = np.zeros((bins, 2, *variances.shape[1:]), np.float32)
    scratch = room_for(2, size), room_for(2 * channels + 1, channels, 2), np.empty(classes, int)
    _pulls(planes, covariances, variances, out, *scratch)
    return out


@lean_kernel
def _pulls(
    planes: Array,
    covariances: Array,
    variances: Array,
    out: Array,
    matrices: Array,
    squares: Array,
    present: Array,
) -> None:
    products, inverse = as_real(matrices)[0], as_real(matrices)[1]
    channels, work = planes.shape[1], as_complex(squares)
    lower, root, y = work[:channels], work[channels:-1], work[-1]
    for f in range(len(planes)):
        for t in range(-(-planes.shape[3] // WIDTH)):
            count = _find_present(variances[f], t, present)
            _factorise(covariances[f], variances[f], t, present[:count], products, lower)
            _take(planes[f], t, y)
            _solve(lower, y)
            _pack_products(y, products)
            _pack_inverse(lower, root, inverse)
            for k in present[:count]:
                sounding = load(variances[f, k], t) > 0
                store(out[f, 0, k], t, _inner(covariances[f, k], products) * sounding)
                store(out[f, 1, k], t, _inner(covariances[f, k], inverse) * sounding)


def solved(planes: Array, covariances: Array, variances: Array) -> Array:
    (_, classes, size), channels = covariances.shape, planes.shape[1]
    out = np.empty_like(planes)
    scratch = room_for(size), room_for(channels + 1, channels, 2), np.empty(classes, int)
    _solved(planes, covariances, variances, out, *scratch)
    return out


@lean_kernel
def _solved(
    planes: Array,
    covariances: Array,
    variances: Array,
    out: Array,
    packed: Array,
    squares: Array,
    present: Array,
) -> None:
    lower, y = as_complex(squares)[:-1], as_complex(squares)[-1]
    for f in range(len(planes)):
        for t in range(-(-planes.shape[3] // WIDTH)):
            count = _find_present(variances[f], t, present)
            _factorise(covariances[f], variances[f], t, present[:count], as_real(packed), lower)
            _take(planes[f], t, y)
            _solve(lower, y)
            for i in range(len(y)):
                store(out[f, i, 0], t, y[i].real)
                store(out[f, i, 1], t, y[i].imag)


@subroutine
def _find_present(shares: Array, t: int, present: Array) -> int:
    """List the classes that have a share in block `t`, and count them."""
    count = 0
    for k in range(len(shares)):
        present[count] = k
        count += total(load(shares[k], t)) > 0
    return count


@subroutine
def _take(planes: Array, t: int, x: Array) -> None:
    for i in range(len(x)):
        x[i] = complex(load(planes[i, 0], t), load(planes[i, 1], t))


@subroutine
def _pack_products(x: Array, packed: Array) -> None:
    """x x^H, packed as in `hermitian.py`."""
    for i in range(len(x)):
        for j in range(i + 1):
            _pack(x[i] * np.conj(x[j]), i, j, len(x), packed)


@subroutine
def _pack(entry: Any, i: int, j: int, channels: int, packed: Array) -> None:
    packed[i * channels + j] = entry.real + entry.imag
    packed[j * channels + i] = entry.real - entry.imag


@subroutine
def _inner(matrix: Array, packed: Array) -> Any:
    """The trace of the product of two packed matrices. Two sums keep the processor busy."""
    even, odd = spread(0.0), spread(0.0)
    for n in range(len(packed) // 2):
        even += matrix[2 * n] * packed[2 * n]
        odd += matrix[2 * n + 1] * packed[2 * n + 1]
    if len(packed) % 2:
        even += matrix[-1] * packed[-1]
    return even + odd


@subroutine
def _add(totals: Array, weight: Any, packed: Array) -> None:
    for n in range(len(packed)):
        totals[n] += weight * packed[n]


@subroutine
def _clear(totals: Array) -> None:
    for k in range(len(totals)):
        for n in range(totals.shape[1]):
            totals[k, n] = 0


@subroutine
def _add_up(totals: Array, sums: Array) -> None:
    for k in range(len(totals)):
        for n in range(totals.shape[1]):
            sums[k, n] = total(totals[k, n])


@subroutine
def _factorise(
    covariances: Array, variances: Array, t: int, present: Array, packed: Array, lower: Array
) -> None:
    """L L^H = the sum of v R, with the reciprocals of L's diagonal stored in its place."""
    channels = len(lower)
    for n in range(len(packed)):
        packed[n] = 0
    for k in present:
        half = 0.5 * load(variances[k], t)
        for n in range(len(packed)):
            packed[n] += half * covariances[k, n]
    for i in range(channels):
        pivot = whole = 2 * packed[i * channels + i]
        for j in range(i):
            below, above = packed[i * channels + j], packed[j * channels + i]
            rest = complex(below + above, below - above)
            for k in range(j):
                rest -= lower[i, k] * np.conj(lower[j, k])
            lower[i, j] = entry = rest * lower[j, j].real
            pivot -= entry.real * entry.real + entry.imag * entry.imag
        lower[i, i] = 1 / np.sqrt(max(pivot, 1e-6 * whole + 1e-12))


@subroutine
def _solve(lower: Array, y: Array) -> None:
    """y = (L L^H)^-1 y."""
    for i in range(len(y)):
        rest = y[i]
        for k in range(i):
            rest -= lower[i, k] * y[k]
        y[i] = rest * lower[i, i].real
    for i in range(len(y) - 1, -1, -1):
        rest = y[i]
        for k in range(i + 1, len(y)):
            rest -= np.conj(lower[k, i]) * y[k]
        y[i] = rest * lower[i, i].real


@subroutine
def _pack_inverse(lower: Array, root: Array, packed: Array) -> None:
    """(L L^H)^-1 = root^H root, where root = L^-1."""
    channels = len(lower)
    for i in range(channels):
        root[i, i] = lower[i, i]
        for j in range(i):
            rest = spread(0j)
            for k in range(j, i):
                rest -= lower[i, k] * root[k, j]
            root[i, j] = rest * lower[i, i].real
    for i in range(channels):
        for j in range(i + 1):
            entry = spread(0j)
            for k in range(i, channels):
                entry += np.conj(root[k, i]) * root[k, j]
            _pack(entry, i, j, channels, packed)
