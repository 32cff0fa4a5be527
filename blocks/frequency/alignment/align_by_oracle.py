"""Settling each bin's order with the true sources in hand."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import Traits
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.linalg import power_of
from flowbss.numerics.threads import map_chunks
from flowbss.values.images import Images
from flowbss.values.signals import Signal, Spectrogram


class AlignByOracle(Block):
    """Put each bin's outputs in the order of the true sources: a blind aligner's upper bound.

    It takes the order in which the outputs, each freely scaled, leave the least error against the
    references. Outputs beyond the number of references come last.
    """

    gives = Traits(aligned=True)

    microphone: int = Field(0, ge=0, description="Which microphone of Images to compare with.")

    def run(self, spectrogram: Spectrogram, reference: Signal | Images) -> Spectrogram:
        if isinstance(reference, Images):
            reference = reference.at(self.microphone)
        if spectrogram.channels_per_source > 1:
            raise FlowError("takes one channel a source: put it before `project_back`")
        if (reference.rate, reference.length) != (spectrogram.rate, spectrogram.length):
            raise FlowError(
                f"the reference has {reference.length} samples at {reference.rate:g} Hz but the "
                f"mixture had {spectrogram.length} at {spectrogram.rate:g} Hz: make them alike"
            )
        if reference.channels > spectrogram.channels:
            raise FlowError(
                f"has {reference.channels} references for {counted(spectrogram.channels, 'output')}"
                ": give at most one for each"
            )
        truth = spectrogram.framing.analyse(reference.data, np.float64)
        return spectrogram.permute(oracle_orders(spectrogram.data, truth))


def oracle_orders(outputs: Array, references: Array) -> Array:
    """For spectra (bins, channels, frames), which output each place takes: (bins, outputs).

    The best multiple of an output y explains |<s, y>|^2 / <y, y> of a reference s's energy.
    """
    bins, count, _ = outputs.shape
    explained = np.zeros((bins, count, count))

    def explain(part: slice) -> None:
        y = outputs[part].astype(np.complex128, copy=False)
        energy = np.vecdot(y, y).real[:, None]
        products = power_of(np.vecdot(y[:, None], references[part, :, None]))
        explained[part, : references.shape[1]] = products / np.where(energy > 0, energy, 1)

    map_chunks(explain, bins, outputs[0].size)
    return best_orders(explained)
