"""The signal-to-interference ratio of a linear separator (Kim and Park, eq. 8)."""

from collections.abc import Iterable

import numpy as np

from flowbss.authoring.block import Block
from flowbss.blocks.metrics.decibels import decibels, in_decibels
from flowbss.blocks.metrics.demixing import Demixing, linear_part
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_pairs
from flowbss.values.images import Images
from flowbss.values.scores import Scores


class OutputSir(Block):
    """The exact SIR of each output in dB, from passing each source's image through the demixing.

    Each row pairs a source with an output, so that the mean is highest. `input_sir` is the same
    ratio at the microphone where it is best. Filtering a source costs nothing here, so read it
    beside the SDR of `bss_eval`, which also scores results that are not linear in the mixture.
    """

    quantities = in_decibels(sir="SIR", input_sir="Input SIR")

    def run(self, demixing: Demixing, reference: Images) -> Scores:
        system = linear_part(demixing, reference.data.shape[1])
        mixture = reference.mixture.data
        ratios = sir_table(map(system.apply, reference.data), system.apply(mixture))
        rows, columns = best_pairs(ratios)
        before = sir_table(reference.data, mixture).max(axis=1)
        return Scores(
            {"sir": ratios[rows, columns], "input_sir": before[rows]},
            {"reference": rows.tolist(), "estimate": columns.tolist()},
        )


def sir_table(parts: Iterable[Array], total: Array) -> Array:
    """(sources, channels) in dB, for each source's part of `total` (channels, samples)."""
    return np.array(
        [decibels(np.sum(part**2, axis=1), np.sum((total - part) ** 2, axis=1)) for part in parts]
    )
