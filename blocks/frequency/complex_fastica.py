"""Complex FastICA (Bingham and Hyvarinen 2000) in every bin, with symmetric decorrelation."""

from flowbss.blocks.frequency.bin_learner import BinLearner
from flowbss.numerics import Array
from flowbss.numerics.fixed_point import (
    ComplexContrast,
    complex_step,
    decorrelate,
    logarithmic,
    turn,
)


class ComplexFastica(BinLearner):
    """Learns a unitary matrix for each bin of `white` (bins, channels, frames), from `start`."""

    def __init__(self, white: Array, start: Array) -> None:
        self.white = white
        self.matrices = decorrelate(start)

    def update(self) -> float:
        return self.step(logarithmic)

    def step(self, contrast: ComplexContrast) -> float:
        before = self.matrices
        self.matrices = decorrelate(complex_step(before, self.white, contrast))
        return float(turn(before, self.matrices).mean())
