"""The whole way from the sources to the outputs, W A (Kim and Park, eq. 9)."""

from typing import NamedTuple

from flowbss.authoring.block import Block
from flowbss.blocks.metrics.decibels import decibels
from flowbss.blocks.metrics.demixing import Demixing, linear_part
from flowbss.values.filters import as_filters, path_gains
from flowbss.values.scores import Scores
from flowbss.values.systems import Chain, FirMatrix, LinearSystem, Matrix


class Performance(NamedTuple):
    """W A, and the gain in dB from each source to each output, below the largest of them."""

    system: LinearSystem
    gains: Scores


class PerformanceMatrix(Block):
    """The mixing followed by the demixing, W A: after a separation, one path to each output.

    It is a matrix where both are, and otherwise a filter from each source to each output, whose
    `taps` are the view in time and whose `response` is the view in frequency.
    """

    def run(self, demixing: Demixing, mixing: LinearSystem) -> Performance:
        system = performance(demixing, mixing)
        power = path_gains(system) ** 2
        levels = decibels(power, power.max())
        figures = {f"source_{n}_db": column for n, column in enumerate(levels.T)}
        return Performance(system, Scores(figures, {"output": range(len(levels))}))


def performance(demixing: Demixing, mixing: LinearSystem) -> Matrix | FirMatrix:
    """W A, (outputs, sources)."""
    microphones, sources = mixing.shape
    whole = Chain(sources).then(mixing).then(linear_part(demixing, microphones))
    return Matrix(whole.response(2)) if whole.instantaneous else as_filters(whole)
