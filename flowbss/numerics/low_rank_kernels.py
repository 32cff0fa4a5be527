"""The compiled Itakura-Saito NMF of `low_rank.py`, a bin at a time while it is in the cache.

Everything is float32: power (bins, outputs, frames), bases (bins, sources, rank), activations
(sources, rank, frames) and gains (outputs, sources). Gains of size 0 make source n output n.
A "pull" is a pair: the parts of the cost's gradient that raise and that lower a factor.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel, subroutine

FLOOR = np.float32(1e-3)  # of a bin's mean power: without it, a few near-silent frames would decide
TINY = np.float32(1e-12)  # keeps every factor clear of zero and of slow denormal numbers


@kernel
def fit_bases(
    power: Array,
    votes: Array,
    bases: Array,
    activations: Array,
    gains: Array,
    on_activations: Array,
    on_gains: Array,
) -> None:
    """Update `bases`, and add each bin's pulls on the other two factors, times its vote."""
    sources, rank, frames = activations.shape
    modelled = np.empty((sources, frames), np.float32)
    expected = np.empty(power.shape[1:], np.float32)
    on_outputs = np.empty((2, power.shape[1], frames), np.float32)
    pulls = np.empty((2, sources, frames), np.float32) if gains.size else on_outputs
    for f in range(len(power)):
        _pulls(power[f], bases[f], activations, gains, modelled, expected, on_outputs, pulls)
        for n in range(sources):
            for k in range(rank):
                up, down = _inner_products(pulls, n, activations[n, k])
                bases[f, n, k] = max(bases[f, n, k] * np.sqrt(up / (down + TINY)), TINY)
        _pulls(power[f], bases[f], activations, gains, modelled, expected, on_outputs, pulls)
        for n in range(sources):
            for k in range(rank):
                share = votes[f] * bases[f, n, k]
                for t in range(frames):
                    on_activations[0, n, k, t] += share * pulls[0, n, t]
                    on_activations[1, n, k, t] += share * pulls[1, n, t]
            for m in range(len(gains)):
                up, down = _inner_products(on_outputs, m, modelled[n])
                on_gains[0, m, n] += votes[f] * up
                on_gains[1, m, n] += votes[f] * down


@kernel
def invert_model(bases: Array, activations: Array, gains: Array, weights: Array) -> None:
    """Fill `weights` (bins, outputs, frames) with 1 / each output's expected power."""
    modelled = np.empty((len(activations), weights.shape[2]), np.float32)
    for f in range(len(weights)):
        _expect(bases[f], activations, gains, modelled, weights[f])
        for m in range(weights.shape[1]):
            for t in range(weights.shape[2]):
                weights[f, m, t] = np.float32(1) / (weights[f, m, t] + FLOOR)


@subroutine
def _pulls(
    power: Array,
    bases: Array,
    activations: Array,
    gains: Array,
    modelled: Array,
    expected: Array,
    on_outputs: Array,
    on_sources: Array,
) -> None:
    """P / Y^2 and 1 / Y for each output, and through the gains for each source."""
    _expect(bases, activations, gains, modelled, expected)
    for m in range(len(power)):
        for t in range(power.shape[1]):
            inverse = np.float32(1) / (expected[m, t] + FLOOR)
            on_outputs[0, m, t], on_outputs[1, m, t] = power[m, t] * inverse * inverse, inverse
    for n in range(gains.shape[1]):
        for side in range(2):
            _combine(gains[:, n], on_outputs[side], on_sources[side, n])


@subroutine
def _expect(bases: Array, activations: Array, gains: Array, modelled: Array, out: Array) -> None:
    """Each source's power, and from that each output's."""
    for n in range(len(bases)):
        _combine(bases[n], activations[n], modelled[n] if gains.size else out[n])
    for m in range(len(gains)):
        _combine(gains[m], modelled, out[m])


@subroutine
def _combine(factors: Array, rows: Array, out: Array) -> None:
    """out = factors @ rows, two rows at a time to halve the stores."""
    odd = len(rows) % 2
    a, b = factors[0], np.float32(0) if odd else factors[1]
    for t in range(len(out)):
        out[t] = a * rows[0, t] + b * rows[1 - odd, t]
    for k in range(2 - odd, len(rows), 2):
        a, b = factors[k], factors[k + 1]
        for t in range(len(out)):
            out[t] += a * rows[k, t] + b * rows[k + 1, t]


@subroutine
def _inner_products(pulls: Array, row: int, series: Array) -> tuple[np.float32, np.float32]:
    up = down = np.float32(0)
    for t in range(len(series)):
        up += pulls[0, row, t] * series[t]
        down += pulls[1, row, t] * series[t]
    return up, down
