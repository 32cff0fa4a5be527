"""The Itakura-Saito NMF of ILRMA and FastMNMF, compiled to take a bin at a time in the cache.

Everything is float32: power (bins, outputs, frames), bases (bins, sources, rank), activations
(sources, rank, frames) and gains (outputs, sources). Gains of size 0 make source n output n.
A "pull" is a pair: the parts of the cost's gradient that raise and that lower a factor. It travels
as one complex number, and frames go sixteen to a block of lanes.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import lean_kernel, subroutine
from flowbss.numerics.lanes import (
    as_complex,
    as_real,
    blocks_of,
    load,
    room_for,
    spread,
    store,
    total,
)
from flowbss.numerics.low_rank import FLOOR, TINY


def fit_bases(
    power: Array, bin_weights: Array, bases: Array, activations: Array, gains: Array
) -> tuple[Array, Array]:
    """Update `bases`, and return the pulls (2, ...) on the activations and on the gains."""
    pulls = np.empty((2, *activations.shape), np.float32), np.zeros((2, *gains.shape), np.float32)
    sources, rank, frames = activations.shape
    rows, blocks = sources * (rank + 1) + power.shape[1], blocks_of(frames)
    scratch = room_for(rows, blocks), room_for(rows, blocks, 2)
    _fit_bases(
        np.ascontiguousarray(power), bin_weights, bases, activations, gains, *pulls, *scratch
    )
    return pulls


def invert_model(
    bases: Array, activations: Array, gains: Array, floors: Array, weights: Array
) -> None:
    sources, rank, frames = activations.shape
    scratch = room_for(sources * (rank + 1) + weights.shape[1], blocks_of(frames))
    _invert_model(bases, activations, gains, floors, weights, scratch)


@lean_kernel
def _fit_bases(
    power: Array,
    bin_weights: Array,
    bases: Array,
    activations: Array,
    gains: Array,
    on_activations: Array,
    on_gains: Array,
    series: Array,
    pulls: Array,
) -> None:
    sources, rank, _ = activations.shape
    active, modelled, expected = _split(as_real(series), sources, rank)
    on_active, on_sources, on_outputs = _split(as_complex(pulls), sources, rank)
    if not gains.size:
        on_sources = on_outputs
    _take_up(activations, active)
    for row in range(len(on_active)):
        for t in range(active.shape[1]):
            on_active[row, t] = 0
    for f in range(len(power)):
        for fitted in range(2):  # the pulls on the other factors are those of the new bases
            _expect(bases[f], active, gains, modelled, expected)
            for m in range(len(expected)):
                for t in range(active.shape[1]):
                    inverse = 1 / (expected[m, t] + FLOOR)
                    on_outputs[m, t] = complex(load(power[f, m], t) * inverse * inverse, inverse)
            for n in range(gains.shape[1]):
                _combine(gains[:, n], on_outputs, on_sources[n])
            for n in range(sources):
                for k in range(rank):
                    row, basis = n * rank + k, bases[f, n, k]
                    if fitted:
                        for t in range(active.shape[1]):
                            on_active[row, t] += bin_weights[f] * basis * on_sources[n, t]
                    else:
                        up, down = _inner_products(on_sources[n], active[row])
                        bases[f, n, k] = max(basis * np.sqrt(up / (down + TINY)), TINY)
        for m in range(len(gains)):
            for n in range(sources):
                up, down = _inner_products(on_outputs[m], modelled[n])
                on_gains[0, m, n] += bin_weights[f] * up
                on_gains[1, m, n] += bin_weights[f] * down
    for n in range(sources):
        for k in range(rank):
            for t in range(active.shape[1]):
                store(on_activations[0, n, k], t, on_active[n * rank + k, t].real)
                store(on_activations[1, n, k], t, on_active[n * rank + k, t].imag)


@lean_kernel
def _invert_model(
    bases: Array, activations: Array, gains: Array, floors: Array, weights: Array, series: Array
) -> None:
    active, modelled, expected = _split(as_real(series), bases.shape[1], bases.shape[2])
    _take_up(activations, active)
    for f in range(len(weights)):
        _expect(bases[f], active, gains, modelled, expected)
        for m in range(len(expected)):
            for t in range(expected.shape[1]):
                store(weights[f, m], t, 1 / (expected[m, t] + FLOOR + load(floors[m], t)))


@subroutine
def _split(rows: Array, sources: int, rank: int) -> tuple[Array, Array, Array]:
    """A row for each activation, for each source and for each output."""
    return rows[: sources * rank], rows[sources * rank :][:sources], rows[sources * (rank + 1) :]


@subroutine
def _take_up(activations: Array, active: Array) -> None:
    sources, rank, _ = activations.shape
    for n in range(sources):
        for k in range(rank):
            for t in range(active.shape[1]):
                active[n * rank + k, t] = load(activations[n, k], t)


@subroutine
def _expect(bases: Array, active: Array, gains: Array, modelled: Array, out: Array) -> None:
    """Each source's power, and from that each output's."""
    for n in range(len(bases)):
        _combine(bases[n], active[n * bases.shape[1] :], modelled[n] if gains.size else out[n])
    for m in range(len(gains)):
        _combine(gains[m], modelled, out[m])


@subroutine
def _combine(factors: Array, rows: Array, out: Array) -> None:
    """out = factors @ rows, two rows at a time to halve the stores."""
    odd = len(factors) % 2
    a, b = factors[0], np.float32(0) if odd else factors[1]
    for t in range(len(out)):
        out[t] = a * rows[0, t] + b * rows[1 - odd, t]
    for k in range(2 - odd, len(factors), 2):
        a, b = factors[k], factors[k + 1]
        for t in range(len(out)):
            out[t] += a * rows[k, t] + b * rows[k + 1, t]


@subroutine
def _inner_products(pulls: Array, series: Array) -> tuple[np.float32, np.float32]:
    sums = spread(0j)
    for t in range(len(series)):
        sums += pulls[t] * series[t]
    return total(sums.real), total(sums.imag)
