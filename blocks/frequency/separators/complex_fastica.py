"""Complex FastICA (Bingham and Hyvarinen 2000), in each bin on its own."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.blocks.frequency.separators.bin_separator import (
    BinLearner,
    BinSeparator,
    Start,
    summed_mean,
)
from flowbss.numerics import Array
from flowbss.numerics.fixed_point import Approach, FixedPoint, decorrelate
from flowbss.numerics.linalg import adjoint, power_of
from flowbss.numerics.threads import map_chunks

OFFSET = 0.1  # Bingham and Hyvarinen's, which keeps g finite where an output is silent

# From the outputs' power r (bins, sources, frames) to g(r) and g(r) + r g'(r), shaped alike.
Contrast = Callable[[Array], tuple[Array, Array]]

CONTRASTS: dict[str, Contrast] = {
    "tanh": lambda r: (g := 1 / (OFFSET + r), OFFSET * g**2),
    "cube": lambda r: (r, 2 * r),
    "gauss": lambda r: (g := np.exp(-r), (1 - r) * g),
}
INTEGRALS: dict[str, Callable[[Array], Array]] = {  # G(r), whose slope is g(r)
    "tanh": lambda r: np.log(OFFSET + r),
    "cube": lambda r: r**2 / 2,
    "gauss": lambda r: -np.exp(-r),
}


class ComplexFastica(BinSeparator):
    """Separate each bin by FastICA's fixed point. `align_permutations` follows."""

    nonlinearity: Literal["tanh", "cube", "gauss"] = Field(
        "tanh",
        description="The counterpart of `fastica`'s of that name: with r = |u|^2, u / (0.1 + r), "
        "u r or u exp(-r). The first is robust, and right for speech.",
    )
    approach: Approach = Field("symmetric", description="As in `fastica`.")
    start: Start = "input"

    def learns_in_turn(self) -> bool:
        return self.start == "previous_bin"

    def learner(self, spectra: Array) -> Callable[[slice, Array], BinLearner]:
        step = partial(complex_step, contrast=CONTRASTS[self.nonlinearity])
        return lambda bins, start: FixedPoint(
            decorrelate(start), partial(step, white=spectra[bins]), self.approach
        )

    def objective(self, outputs: Array, matrices: Array) -> float:
        return summed_mean(INTEGRALS[self.nonlinearity](power_of(outputs)))


def complex_step(matrices: Array, white: Array, contrast: Contrast) -> Array:
    """Each row w becomes E[g(r) y x^H] - E[g(r) + r g'(r)] w, where y = w x and r = |y|^2.

    `matrices` is (bins, sources, channels), and `white` is whitened (bins, channels, frames).
    `contrast` sees some of the bins at a time. The new rows are not yet orthonormal.
    """

    def of_bins(part: slice) -> Array:
        outputs = matrices[part].astype(white.dtype) @ white[part]
        weights, curvature = contrast(power_of(outputs))
        outputs *= weights
        cross = outputs @ adjoint(white[part]) / white.shape[-1]
        return np.asarray(cross - curvature.mean(axis=-1, keepdims=True) * matrices[part])

    return np.concatenate(map_chunks(of_bins, len(white), white[0].size))
