"""FastMNMF2 (Sekiguchi and others 2020), with its multichannel Wiener filter.

As in ILRMA, source n has the power sum over k of b_fk a_kt in bin f and frame t. But output m
holds g_mn of it in every bin, and so has the variance r_m = sum over n of g_mn (b a)_n. Each
iteration fits b, a and g to the outputs' power p, and then takes the shared spatial update with
the weights 1 / r.
"""

from copy import deepcopy
from functools import partial
from typing import cast

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.iteration import Iterations, Tolerance
from flowbss.authoring.separator import (
    Separated,
    check_frames,
    demixed,
    objective_of,
    resumed,
    start_demixer,
)
from flowbss.authoring.tracing import iterate_traced, linear_estimate
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference, at_reference
from flowbss.blocks.frequency.separators.auxiva import BinHeuristic
from flowbss.blocks.frequency.separators.ilrma import Bases, WarmUp, first_factors
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host, on_device_of
from flowbss.numerics.low_rank import FLOOR, Factors, multiplicative_step
from flowbss.numerics.low_rank_compiled import invert_compiled, update_compiled
from flowbss.numerics.spatial import SourceModel, gaussian_cost
from flowbss.numerics.threads import map_chunks
from flowbss.values.iterates import Estimate
from flowbss.values.signals import Spectrogram

LEAK = 0.02  # of a source in every other output at the start: updates could not lift a gain of 0


class Fastmnmf(Block):
    """FastMNMF2: as ILRMA, but a source may spread over the outputs, as its echoes do.

    It takes fewer or more sources than channels. They come out at the microphone, and add up to it.
    With more sources than two microphones it gains little: use `clustering` there. `demixing` is
    the linear step before the Wiener filter.
    """

    takes_gpu_arrays = True
    gives = FINISHED

    sources: int | None = Field(None, ge=1, le=64, description="null gives one a channel.")
    bases: Bases = 8
    iterations: Iterations = 100
    tolerance: Tolerance = 3e-3
    warm_up: WarmUp = 0
    reference: Reference = None
    heuristics: BinHeuristic = True

    def run(self, spectrogram: Spectrogram, context: Context) -> Separated:
        check_frames(spectrogram)
        spectrogram = resumed(spectrogram, context)
        demixer, model = start_demixer(spectrogram.data), self._source_model(spectrogram, context)

        def estimate() -> Estimate:
            outputs = linear_estimate(spectrogram, demixer.matrices)
            return partial(self._estimate, outputs, *deepcopy((model.factors, model.gains)))

        trace = iterate_traced(
            lambda: demixer.update(model.weights(demixer.power)),
            objective_of(demixer, model, spectrogram),
            estimate,
            self.iterations,
            self.tolerance,
            context,
        )
        outputs = demixed(spectrogram, demixer.matrices, context)
        sources = self._filtered(outputs, model.factors, model.gains)
        return Separated(sources, outputs.record, *trace)

    def _estimate(self, outputs: Estimate, factors: Factors, gains: Array) -> Spectrogram:
        return self._filtered(outputs(), factors, gains)

    def _filtered(self, outputs: Spectrogram, factors: Factors, gains: Array) -> Spectrogram:
        mixing = at_reference(outputs.mixing, self.reference)
        return outputs.with_images(wiener(outputs.data, factors, gains, mixing))

    def _source_model(self, spectrogram: Spectrogram, context: Context) -> "SpreadLowRank":
        channels = spectrogram.channels
        sources, rng = self.sources or channels, None if self.warm_up else context.rng
        factors = first_factors(spectrogram, sources, self.bases, self.heuristics, rng)
        return SpreadLowRank(factors, starting_gains(channels, sources), self.warm_up)


def starting_gains(outputs: int, sources: int) -> Array:
    """(outputs, sources): outputs and sources are dealt out to each other in turn."""
    gains, turn = np.full((outputs, sources), LEAK), np.arange(max(outputs, sources))
    gains[turn % outputs, turn % sources] = 1
    return np.asarray(gains / gains.sum(axis=0))


def update_factors(factors: Factors, power: Array, g: Array, learn_gains: bool) -> None:
    """One multiplicative update of b, and then of a and g, for the power (bins, outputs, frames).

    The paper renews r between a and g too, which costs another pass over the data.
    """
    p, b, a = power.swapaxes(0, 1), factors.bases.swapaxes(0, 1), factors.activations

    def gradient_parts() -> tuple[Array, Array]:
        r = np.tensordot(g, b @ a, 1) + FLOOR
        return p / r**2, 1 / r

    multiplicative_step(b, *(np.tensordot(g.T, x, 1) @ a.swapaxes(1, 2) for x in gradient_parts()))
    parts, weighted = gradient_parts(), b * factors.bin_weights[:, None]
    on_a = [weighted.swapaxes(1, 2) @ np.tensordot(g.T, x, 1) for x in parts]
    if learn_gains:
        multiplicative_step(g, *(np.tensordot(x, weighted @ a, ((1, 2), (1, 2))) for x in parts))
    multiplicative_step(a, *on_a)


class SpreadLowRank(SourceModel):
    """weight = 1 / r. The first call fits b and a `warm_up` more times, with the `gains` held."""

    calibrated = True

    def __init__(self, factors: Factors, gains: Array, warm_up: int = 0) -> None:
        self.factors, self.warm_up, self.bin_weights = factors, warm_up, factors.bin_weights
        self.gains = on_device_of(factors.bases, gains, np.float32)
        shape = len(factors.bases), len(gains), factors.activations.shape[2]
        self._weights: Array = np.empty(shape, np.float32)

    def weights(self, power: Array) -> Array:
        factors, gains, compiled = self.factors, self.gains, is_on_host(power)
        update = update_compiled if compiled else update_factors
        for _ in range(self.warm_up):
            update(factors, power, gains, False)
            factors.normalise_activations()
        self.warm_up = 0
        update(factors, power, gains, True)
        # The scales are free, and would drift where the recording has silent frames.
        total = gains.sum(axis=0)
        gains /= total
        factors.activations *= total[:, None, None]
        factors.normalise_activations()
        factors.bases /= np.einsum("fnk->fn", factors.bases)[..., None].mean(axis=1, keepdims=True)
        if compiled:
            return invert_compiled(factors, np.zeros_like(self._weights[0]), self._weights, gains)
        self._weights = 1 / (np.tensordot(gains, factors.power(), 1).swapaxes(0, 1) + FLOOR)
        return cast(Array, self._weights)

    def cost(self, power: Array) -> Array:
        return gaussian_cost(power, self._weights)


def wiener(outputs: Array, factors: Factors, gains: Array, mixing: Array) -> Array:
    """Share each output among the sources by their modelled power, and mix each source's shares.

    outputs (bins, channels, frames); mixing (bins, microphones, channels); returns the images
    (bins, sources, microphones, frames).
    """

    def share_out(part: slice) -> Array:
        power = factors.power(part).swapaxes(0, 1)
        parts = gains.T[:, :, None] * power[:, :, None] + 1e-30
        shares = parts / parts.sum(axis=1, keepdims=True)
        return cast(
            Array,
            on_device_of(outputs, mixing[part, None], outputs.dtype)
            @ (shares * outputs[part, None]),
        )

    return np.concatenate(map_chunks(share_out, len(outputs), outputs[0].size))
