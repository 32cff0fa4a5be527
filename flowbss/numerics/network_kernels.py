"""The rules that learn one sample at a time: the time-domain networks, and plain Infomax.

In the networks, arrays are float64, and `taps` (outputs, inputs, lags) run backwards, with lag 0
last, so that they lie as the samples that they multiply do. Signals start with `lags` - 1 samples
of their past, and the kernels work on the columns from `start` up to `stop`. z = -tanh(u) is the
slope of the log density.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel, subroutine


@kernel
def feedforward(taps: Array, x: Array, u: Array, start: int, stop: int, step: float) -> None:
    """Fill in u(t) = sum of W_k x(t - k), and learn.

    W_k += step z x(t - k)^T, and W_0 += step W_0^-T besides.
    """
    count, _, lags = taps.shape
    lead, inverse = np.empty((count, count)), np.empty((count, count))
    for t in range(start, stop):
        first = t + 1 - lags
        for i in range(count):
            for j in range(count):
                lead[i, j] = taps[i, j, lags - 1]
        _invert(lead, inverse)
        for i in range(count):
            u[i, t] = 0.0
            for j in range(count):
                u[i, t] += _dot(taps[i, j], x[j, first : t + 1])
            push = -step * np.tanh(u[i, t])
            for j in range(count):
                _add(taps[i, j], push, x[j, first : t + 1])
                taps[i, j, lags - 1] += step * inverse[j, i]


@kernel
def feedback(taps: Array, x: Array, u: Array, start: int, stop: int, step: float) -> None:
    """Fill in u(t) = w x(t) + sum of C_k u(t - k), and learn unless `step` is 0.

    C_k has no diagonal, so `taps` keeps w there, at lag 0. C_k += step z u(t - k)^T, except that
    lag 0 is a loop, solved by M = (I - C_0)^-1. With d = M^T z, C_0 += step (d u^T + M^T) and
    w += step (d x + 1 / w). At other lags d would be biased, by a source's likeness to its past.
    """
    count, _, lags = taps.shape
    loop, inverse = np.empty((count, count)), np.empty((count, count))
    drive, z = np.empty(count), np.empty(count)
    for t in range(start, stop):
        first = t + 1 - lags
        for i in range(count):
            drive[i] = taps[i, i, lags - 1] * x[i, t]
            for j in range(count):
                loop[i, j] = 1.0 if i == j else -taps[i, j, lags - 1]
                if j != i:
                    drive[i] += _dot(taps[i, j], u[j, first:t])
        _invert(loop, inverse)
        for i in range(count):
            u[i, t] = _dot(inverse[i], drive)
        if step == 0:
            continue
        for i in range(count):
            z[i] = -np.tanh(u[i, t])
        for i in range(count):
            d = 0.0
            for j in range(count):
                d += inverse[j, i] * z[j]
            taps[i, i, lags - 1] += step * (d * x[i, t] + 1 / taps[i, i, lags - 1])
            for j in range(count):
                if j != i:
                    _add(taps[i, j], step * z[i], u[j, first:t])
                    taps[i, j, lags - 1] += step * (d * u[j, t] + inverse[j, i])


@kernel
def learn_by_samples(
    matrix: Array, samples: Array, rate: float, linear: float, gains: Array, sharpness: float
) -> None:
    """W += rate (W^-T - psi(W x) x^T), in place, for each x of `samples` (samples, sources).

    psi_i(y) = linear y + gains[i] tanh(sharpness y).
    """
    count = len(matrix)
    work, inverse = np.empty((count, count)), np.empty((count, count))
    for x in samples:
        for i in range(count):
            for j in range(count):
                work[i, j] = matrix[i, j]
        _invert(work, inverse)
        for i in range(count):
            y = 0.0
            for j in range(count):
                y += matrix[i, j] * x[j]
            score = linear * y + gains[i] * np.tanh(sharpness * y)
            for j in range(count):
                matrix[i, j] += rate * (inverse[j, i] - score * x[j])


@subroutine
def _dot(weights: Array, samples: Array) -> float:
    total = 0.0
    for k in range(len(samples)):
        total += weights[k] * samples[k]
    return total


@subroutine
def _add(weights: Array, scale: float, samples: Array) -> None:
    for k in range(len(samples)):
        weights[k] += scale * samples[k]


@subroutine
def _invert(matrix: Array, inverse: Array) -> None:
    """Gauss-Jordan with partial pivoting, which uses up `matrix`."""
    count = len(matrix)
    for i in range(count):
        for j in range(count):
            inverse[i, j] = 1.0 if i == j else 0.0
    for n in range(count):
        best = n
        for i in range(n + 1, count):
            if abs(matrix[i, n]) > abs(matrix[best, n]):
                best = i
        scale = 1 / matrix[best, n]
        for j in range(count):
            matrix[best, j], matrix[n, j] = matrix[n, j], matrix[best, j] * scale
            inverse[best, j], inverse[n, j] = inverse[n, j], inverse[best, j] * scale
        for i in range(count):
            if i != n:
                factor = matrix[i, n]
                for j in range(count):
                    matrix[i, j] -= factor * matrix[n, j]
                    inverse[i, j] -= factor * inverse[n, j]
