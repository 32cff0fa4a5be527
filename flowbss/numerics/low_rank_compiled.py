"""The quick form, for a CPU, of the updates in `ilrma.py` and `fastmnmf.py`.

Those two have the equations, which run on a GPU and which this is tested against. FastMNMF gives
its `gains` (outputs, sources), and ILRMA none.
"""

from typing import Any

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.low_rank import Factors, multiplicative_step
from flowbss.numerics.threads import CHUNK_ELEMENTS, map_chunks

NO_GAINS = np.zeros((0, 0), np.float32)  # source n is output n
LEAST_BINS = 64  # in a chunk, about: each chunk has its own sums, which must then be added up


def update_compiled(
    factors: Factors, power: Array, gains: Array = NO_GAINS, learn_gains: bool = False
) -> None:
    """Either algorithm's `update_factors`."""
    from flowbss.numerics.low_rank_kernels import fit_bases

    bin_weights, bases, activations = factors.bin_weights, factors.bases, factors.activations

    def fit_bins(f: slice) -> Any:
        return fit_bases(power[f], bin_weights[f], bases[f], activations, gains)

    parts = map_chunks(fit_bins, len(power), _bin_cost(factors, power))
    on_activations, on_gains = (sum(each[1:], each[0]) for each in zip(*parts, strict=True))
    multiplicative_step(activations, *on_activations)
    if learn_gains:
        multiplicative_step(gains, *on_gains)


def invert_compiled(factors: Factors, floors: Array, out: Array, gains: Array = NO_GAINS) -> Array:
    """Fill `out` (bins, outputs, frames) with 1 / (variance + `floors` (outputs, frames))."""
    from flowbss.numerics.low_rank_kernels import invert_model

    map_chunks(
        lambda f: invert_model(factors.bases[f], factors.activations, gains, floors, out[f]),
        len(out),
        _bin_cost(factors, out),
    )
    return out


def _bin_cost(factors: Factors, power: Array) -> int:
    """The work on one bin, counted in the elements that `map_chunks` takes."""
    return int(min(power[0].size * (factors.bases.shape[2] + 2) // 8, CHUNK_ELEMENTS // LEAST_BINS))
