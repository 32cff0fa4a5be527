"""Cancelling the cross-talk that a separator leaves, with long filters and short frames.

A per-bin separator has one frame length for two jobs. It must be long, to hold a room's echoes,
and short, to show the pauses in which cross-talk stands alone. Here each job has its own. Source
n loses H_nm * y_m for every other source m, where H is a matrix in each bin of long frames that
minimises

    sum over short frames and bins of |y_n - sum over m of H_nm * y_m|^2 / variance_n + ridge |H|^2,

by conjugate gradients. The variances are the sources' own smoothed power, renewed each round.
What n loses goes to m, so the sources keep their sum.

The filters have nearly as many taps as the pauses can settle. So the search takes few steps, and
its preconditioner favours the lags at which a room's echoes lie: the rest stay near zero.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import Framing
from flowbss.numerics.threads import map_each

VARIANCE_FLOOR = 1e-3  # of a source's mean power in a bin, so that no pause has all the weight
EMPTY = 3e-6  # of the strongest bin: what lies under it is the window's leakage
LEAST_RIDGE, MOST_RIDGE = 0.3, 300  # for sources of unit power; the most leaves a note untouched
NOTE_BINS, SURROUNDING_BINS = 2, 64  # on either side: a note's width, and what it stands out from
GRADIENT_STEPS = 3  # few, as more would fit chance too
LAG_SECONDS, LEAD_SECONDS = 0.5, 0.08  # over which a leak's taps are expected to fall by 1 / e
ANY_LAG = 0.01  # what the least likely lag keeps of the likeliest one's step


class Canceller:
    """Learns `matrices` (long bins, sources, sources) for sources (sources, samples).

    Both framings are tight (a sine window at half overlap), so synthesis is analysis's adjoint.
    Each source's filters are a problem of their own, solved on a thread of its own, with every
    array as (frames, bins).
    """

    def __init__(self, samples: Array, long: Framing, rate: float) -> None:
        self.count, self.length = samples.shape
        self.long = long
        level = samples.std() or 1
        self.spectra = map_each(lambda n: long.rows(samples[n] / level, np.float32), self.count)
        self.matrices = np.tile(np.eye(self.count, dtype=np.complex128), (long.bins, 1, 1))
        lags = np.fft.fftfreq(long.size, rate / long.size)
        decay = np.exp(-np.maximum(lags / LAG_SECONDS, -lags / LEAD_SECONDS))
        self._likely_lags = on_device_of(samples, decay + ANY_LAG, np.float32)

    def step(self, short: Framing) -> None:
        """Renew the variances in `short` frames, find the leaks H, and hand each to its source."""
        self.short = short
        short_bin = np.rint(np.linspace(0, short.bins - 1, self.long.bins)).astype(int)
        waves = map_each(
            lambda n: self.long.waveform(self.spectra[n].__getitem__, self.length), self.count
        )
        power = map_each(lambda n: self._short_power(waves[n]), self.count)
        energy = np.stack([power_of(rows).sum(axis=0) for rows in self.spectra]) + 1e-12
        ridge = on_device_of(energy, _ridge(on_host(energy))) * len(self.spectra[0])
        loudest = max(float(rows.mean(axis=0).max()) for rows in power)

        def leaks_into(n: int) -> Array:
            others = [m for m in range(self.count) if m != n]
            spectra = [self.spectra[m] for m in others]
            weights = _weights(power[n], loudest)

            def curvature(leaks: Array) -> Array:
                leaked = self.long.waveform(partial(_mixed, leaks, spectra), self.length)
                return cast(Array, self._gradient(leaked, weights, spectra) + ridge[n] * leaks)

            mean_weights = np.stack(
                [
                    np.einsum("tf,tf->f", weights, power[m]) / (power[m].sum(axis=0) + 1e-12)
                    for m in others
                ]
            )
            scales = (mean_weights[:, short_bin] * energy[others] + ridge[n]) ** -0.5

            def preconditioned(gradient: Array) -> Array:
                taps = np.fft.irfft(scales * gradient, self.long.size)
                return cast(Array, scales * np.fft.rfft(taps * self._likely_lags))

            target = self._gradient(waves[n], weights, spectra)
            leaks = conjugate_gradients(curvature, target, preconditioned, GRADIENT_STEPS)
            return np.insert(on_host(leaks), n, 0, axis=0)

        leaks = np.array(map_each(leaks_into, self.count), np.complex128)  # [n, m, bin]
        change = np.eye(self.count)[..., None] * (1 + leaks.sum(axis=0)) - leaks
        self.matrices = change.transpose(2, 0, 1) @ self.matrices
        single = on_device_of(energy, change, np.complex64)
        self.spectra = map_each(lambda n: _mixed(single[n], self.spectra), self.count)

    def _short_power(self, wave: Array) -> Array:
        parts = self.short.parts(self.length)
        return np.concatenate([power_of(self.short.rows(wave, np.float32, part)) for part in parts])

    def _gradient(self, wave: Array, weights: Array, spectra: list[Array]) -> Array:
        """Weigh `wave` in short frames, and correlate it with each of `spectra` in long ones."""
        weighted = self.short.waveform(
            lambda part: self.short.rows(wave, np.float32, part) * weights[part], self.length
        )
        total = np.zeros_like(spectra[0], shape=(len(spectra), self.long.bins))
        for part in self.long.parts(self.length):
            conjugate = self.long.rows(weighted, np.float32, part).conj()
            total += np.stack([(conjugate * rows[part]).sum(axis=0) for rows in spectra])
        return total.conj()


def _mixed(filters: Array, spectra: list[Array], part: slice = slice(None)) -> Array:
    """The sum of each source's spectra through its filter, (sources, bins), over some frames."""
    total = filters[0] * spectra[0][part]
    for response, rows in zip(filters[1:], spectra[1:], strict=True):
        total += response * rows[part]
    return cast(Array, total)


def _weights(power: Array, loudest: float) -> Array:
    """1 / variance, scaled so that weight times power averages 1 in each bin that is not empty."""
    variance = moving_average(moving_average(power, 1).T, 1).T
    variance += VARIANCE_FLOOR * variance.mean(axis=0) + 1e-20
    variance *= np.mean(power / variance, axis=0)
    return cast(Array, 1 / (variance + (EMPTY * loudest + 1e-20)))


def _ridge(energy: Array) -> Array:
    """How hard to hold back each source's loss, (sources, bins): as much as it stands out.

    Where one source holds a strong note, the others hold little but its leak, and filtering that
    would cancel the note itself.
    """
    surroundings = np.exp(moving_average(np.log(energy).T, SURROUNDING_BINS)).max(axis=1)
    prominence = moving_average(energy.T, NOTE_BINS).T / surroundings
    return np.asarray(np.minimum(LEAST_RIDGE + prominence, MOST_RIDGE))


def conjugate_gradients(
    apply: Callable[[Array], Array],
    target: Array,
    preconditioned: Callable[[Array], Array],
    steps: int,
) -> Array:
    """Approach the x with `apply(x) = target`. `preconditioned` is roughly its inverse."""
    solution, residual = np.zeros_like(target), target
    direction = preconditioned(residual)
    size = np.vdot(residual, direction).real
    for _ in range(steps):
        image = apply(direction)
        stride = size / (np.vdot(direction, image).real + 1e-20)
        solution, residual = solution + stride * direction, residual - stride * image
        scaled = preconditioned(residual)
        size, previous = np.vdot(residual, scaled).real, size
        direction = scaled + size / (previous + 1e-20) * direction
    return solution
