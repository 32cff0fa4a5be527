"""How far W A is from a permutation (Bendermel 2017, eq. 5.1)."""

import numpy as np

from flowbss.authoring.block import Block
from flowbss.blocks.metrics.demixing import Demixing
from flowbss.blocks.metrics.performance_matrix import performance
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.values.filters import path_gains
from flowbss.values.scores import Quantity, Scores
from flowbss.values.signals import Signal
from flowbss.values.systems import LinearSystem


class CrossTalk(Block):
    """The cross-talk error of W A, and the Amari index, which is the same on a scale of 0 to 1.

    Both are 0 for a perfect separation, and both depend on the scale of the sources. Wire
    `sources` to count each at unit variance, so that an entry of W A is the level at which an
    output holds a source; otherwise they count as the mixer got them. The `source_scale` column
    says which. Where W A has filters, an entry is a filter's RMS gain, which counts bands that
    the sources leave empty as much as any other: `output_sir` suits that case better.
    """

    quantities = (
        Quantity("cross_talk", "Cross-talk", best="lowest"),
        Quantity("amari", "Amari index", best="lowest"),
    )

    def run(
        self, demixing: Demixing, mixing: LinearSystem, sources: Signal | None = None
    ) -> Scores:
        gains = path_gains(performance(demixing, mixing))
        outputs, count = gains.shape
        if sources is not None:
            if sources.channels != count:
                raise FlowError(
                    f"`sources` has {counted(sources.channels, 'channel')} but `mixing` takes "
                    f"{count}: wire the mixer's own input"
                )
            gains = gains * sources.data.std(axis=1)
        for axis, problem in enumerate(["source {} reaches no output", "output {} is silent"]):
            if (empty := np.flatnonzero(~gains.any(axis=axis))).size:
                raise FlowError(f"{problem.format(empty[0])}, so cross-talk is not defined")
        error = cross_talk_error(gains)
        worst = max(outputs * (count - 1) + count * (outputs - 1), 1)
        return Scores(
            {"cross_talk": error, "amari": error / worst},
            {"source_scale": ["as mixed" if sources is None else "unit variance"]},
        )


def cross_talk_error(gains: Array) -> float:
    """Over the rows and the columns of |W A|: the sum of the other entries, over the largest."""
    return float(sum(np.sum(gains.sum(axis) / gains.max(axis) - 1) for axis in (0, 1)))
