"""What the blocks share that learn each bin by a rule of their own, not by the spatial update."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal, Protocol

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.iteration import Iterations, Tolerance
from flowbss.authoring.separator import (
    Separated,
    check_frames,
    check_source_count,
    demixed,
    resumed,
)
from flowbss.authoring.tracing import Trace, is_traced, iterate_traced, linear_estimate
from flowbss.authoring.traits import Traits
from flowbss.errors import counted
from flowbss.numerics import Array
from flowbss.numerics.linalg import adjoint, covariance, multiply, nearest_whitening, principal_axes
from flowbss.values.scores import History
from flowbss.values.signals import Spectrogram

Start = Annotated[
    Literal["input", "previous_bin"],
    Field(
        description="Start every bin from the input as it is, or learn them in turn, each from "
        "the result of the one below, in the hope that it keeps their order."
    ),
]


class BinLearner(Protocol):
    """A square demixing matrix for each of some bins, being learned."""

    matrices: Array

    def step(self) -> float:
        """Take one iteration, and return its size: how much it changed the outputs, from 0 to 1."""


class BinSeparator(Block):
    """Scales and reduces the bins, and iterates the `learner` that a subclass gives."""

    whitens: ClassVar[bool] = True
    gives = Traits(aligned=False, at_microphone=False)

    sources: int | None = Field(
        None,
        ge=1,
        description="How many sources to find, in each bin's strongest principal components; null "
        "gives one a channel.",
    )
    iterations: Iterations = 100
    tolerance: Tolerance = 3e-3

    @abstractmethod
    def learner(self, spectra: Array) -> Callable[[slice, Array], BinLearner]:
        """What makes a learner for some bins of `spectra`, given their first matrices."""

    @abstractmethod
    def objective(self, outputs: Array, matrices: Array) -> float:
        """What the rule seeks an extreme of, for the `outputs` of a learner's `matrices`."""

    def learns_in_turn(self) -> bool:
        return False

    def keeps_order(self) -> bool:
        """Whether it is asked to keep the bins in one order by itself."""
        return self.learns_in_turn()

    def traits_of(self, kind: type | None) -> Traits | None:
        return Traits(aligned=True, at_microphone=False) if self.keeps_order() else self.gives

    def run(self, spectrogram: Spectrogram, context: Context) -> Separated:
        check_source_count(self.sources, spectrogram.channels)
        check_frames(spectrogram)
        spectrogram = resumed(spectrogram, context)
        level = overall_level(spectrogram.data)
        spectra = spectrogram.data / level
        bases = learning_bases(spectra, self.sources, self.whitens)
        learner = self.learner(reduced := multiply(bases, spectra))
        if self.learns_in_turn():
            matrices, history = from_previous_bin(
                learner, bases, self.iterations, self.tolerance, context
            )
            trace = Trace(history)
            if is_traced(context):
                context.note(
                    f"`{context.name}` learns bin by bin: it has no objective or iterates."
                )
        else:
            identity = np.eye(bases.shape[1], dtype=np.complex128)
            every_bin = learner(slice(None), np.tile(identity, (len(bases), 1, 1)))
            trace = iterate_traced(
                every_bin.step,
                lambda: self.objective(multiply(every_bin.matrices, reduced), every_bin.matrices),
                lambda: linear_estimate(spectrogram, every_bin.matrices @ bases / level),
                self.iterations,
                self.tolerance,
                context,
            )
            matrices = every_bin.matrices
        sources = demixed(spectrogram, matrices @ bases / level, context)
        return Separated(sources, sources.record, *trace)


def summed_mean(costs: Array) -> float:
    """The sum over the sources of the mean of `costs` (bins, sources, frames)."""
    return float(costs.mean(dtype=float) * costs.shape[1])


def overall_level(spectra: Array) -> float:
    """The RMS of a whole spectrogram, or 1 if it is silent."""
    peak = float(np.abs(spectra).max())  # first, so that no square overflows
    return peak * float(np.sqrt(np.mean(np.abs(spectra / peak) ** 2))) if peak else 1.0


def learning_bases(spectra: Array, sources: int | None, white: bool) -> Array:
    """Matrices (bins, sources, channels) that reduce each bin to `sources`, and may whiten it.

    Where no channel is dropped, the result lies as near the channels as it can.
    """
    bins, channels, _ = spectra.shape
    if white:
        return nearest_whitening(covariance(spectra), sources)
    if (sources or channels) < channels:
        return adjoint(principal_axes(covariance(spectra))[1])[:, :sources]
    return np.tile(np.eye(channels), (bins, 1, 1))


def from_previous_bin(
    learner: Callable[[slice, Array], BinLearner],
    bases: Array,
    iterations: int,
    tolerance: float,
    context: Context,
) -> tuple[Array, History]:
    """Learn the bins from the lowest up, each starting where the last ended (Smaragdis 1998).

    `learner(bins, start)` learns on `bases @ x`, where `bases` is (bins, sources, channels). The
    history is each iteration's mean step over the bins, in which one that has stopped counts as 0.
    """
    bins, sources, _ = bases.shape
    matrices = np.empty((bins, sources, sources), np.complex128)
    to_channels = np.linalg.pinv(bases)
    sizes, longest, unfinished = np.zeros(iterations), 0, 0
    start = np.eye(sources, dtype=np.complex128)[None]
    for f in context.progress(bins):
        one = learner(slice(f, f + 1), start)
        for iteration in range(iterations):
            size = one.step()
            sizes[iteration] += size / bins
            longest = max(longest, iteration + 1)
            if size < tolerance:
                break
        else:
            unfinished += 1
        matrices[f] = one.matrices[0]
        start = one.matrices @ bases[f] @ to_channels[f + 1 : f + 2]
    if tolerance and iterations and unfinished:
        context.warn(
            f"{unfinished} of {bins} bins had not converged after "
            f"{counted(iterations, 'iteration')}; more `iterations` may do better"
        )
    return matrices, History(sizes[:longest], converged=not unfinished)
