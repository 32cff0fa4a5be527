"""The base of the blocks that separate a spectrogram by the shared spatial update."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.guarded_model import GuardedModel, weights_of
from flowbss.authoring.iteration import Iterations, Tolerance
from flowbss.authoring.tracing import is_traced, iterate_traced, linear_estimate
from flowbss.authoring.traits import Traits
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host
from flowbss.numerics.linalg import covariance
from flowbss.numerics.spatial import Demixer, Laplace, SourceModel, Update, objective
from flowbss.numerics.spatial_arrays import ArrayDemixer
from flowbss.numerics.spatial_compiled import CompiledDemixer
from flowbss.values.iterates import Iterates
from flowbss.values.scores import History
from flowbss.values.signals import Spectrogram
from flowbss.values.systems import LinearSystem

STEPS_AT_ONCE = 15  # per-bin ICA takes these while a bin is in the cache, if none is watched


class Separated(NamedTuple):
    """The sources, the whole system that gives them from the origin, and how it was learned.

    `objective` and `iterates` are worked out only if something reads them.
    """

    sources: Spectrogram
    demixing: LinearSystem
    history: History
    objective: History | None = None
    iterates: Iterates | None = None


class Separator(Block):
    """Learns a demixing matrix for each bin, starting from its input as it is.

    A subclass only has to give its source model.
    """

    gives = Traits(aligned=True, at_microphone=False)

    sources: int | None = Field(
        None,
        ge=1,
        description="How many sources to find; null gives one a channel. With fewer, the other "
        "channels are used to cancel the background.",
    )
    iterations: Iterations = 100
    tolerance: Tolerance = 3e-3
    update: Update = Field(
        "ip", description="Iterative projection (ip) or iterative source steering (iss)."
    )

    @abstractmethod
    def source_model(self, spectrogram: Spectrogram, context: Context) -> SourceModel:
        """A new model of the sources in `spectrogram`."""

    def run(self, spectrogram: Spectrogram, context: Context) -> Separated:
        check_source_count(self.sources, spectrogram.channels)
        check_frames(spectrogram)
        spectrogram = resumed(spectrogram, context)
        model = self.source_model(spectrogram, context)
        if not getattr(model, "calibrated", False):
            model = GuardedModel(model, len(spectrogram.data))
        demixer = start_demixer(spectrogram.data, self.sources, self.update, model.votes)
        steps = self._steps(demixer, model, singly=bool(self.tolerance) or is_traced(context))
        trace = iterate_traced(
            partial(next, steps),
            objective_of(demixer, model, spectrogram),
            lambda: linear_estimate(spectrogram, demixer.matrices[:, : demixer.sources]),
            self.iterations,
            self.tolerance,
            context,
        )
        sources = demixed(spectrogram, demixer.matrices[:, : demixer.sources], context)
        return Separated(sources, sources.record, *trace)

    def _steps(self, demixer: Demixer, model: SourceModel, singly: bool) -> Iterator[float]:
        """Takes each step when its size is asked for, or unless `singly`, several ahead."""
        if type(model) is Laplace:
            ahead = 1 if singly else STEPS_AT_ONCE
            for done in range(0, self.iterations, ahead):
                yield from demixer.update_by_laplace(min(ahead, self.iterations - done))
        while True:
            yield demixer.update(weights_of(model, demixer.power))


def objective_of(
    demixer: Demixer, model: SourceModel, spectrogram: Spectrogram
) -> Callable[[], float | None]:
    """What gives the objective of the spatial update as it then stands."""
    covariances = cache(partial(covariance, spectrogram.data))
    return lambda: objective(demixer, model, covariances())


def demixed(spectrogram: Spectrogram, matrices: Array, context: Context) -> Spectrogram:
    """The outputs of the `matrices` that a separator learned. It remembers its first ones."""
    outputs = spectrogram.transform(matrices)
    if context.recall() is None:
        context.remember((outputs.framing, outputs.record))
    return outputs.relabelled(record=replace(outputs.record, separated=True))


def resumed(spectrogram: Spectrogram, context: Context) -> Spectrogram:
    """Where a separator starts: at what it learned earlier from the same recording, if it can.

    It goes on from its input if another separator gave that, or if channels would be lost.
    """
    if context.recall() is None or spectrogram.record.separated:
        return spectrogram
    framing, learned = context.recall()
    if framing != spectrogram.framing:
        return spectrogram
    weights, mixing = learned.response(framing.size), spectrogram.mixing
    if weights.shape[-2:] != mixing.shape[:0:-1]:
        return spectrogram
    return spectrogram.transform(weights @ mixing)


def start_demixer(
    spectra: Array, sources: int | None = None, update: Update = "ip", votes: Array | None = None
) -> Demixer:
    """The kind of Demixer that suits where `spectra` are."""
    kind = CompiledDemixer if is_on_host(spectra) else ArrayDemixer
    return kind(spectra, sources, update, votes)


def check_source_count(sources: int | None, channels: int) -> None:
    """Refuse more sources than a demixing matrix can give."""
    if sources and sources > channels:
        raise FlowError(
            f"cannot give {sources} sources from {counted(channels, 'channel')}: "
            f"ask for {channels} or fewer, or separate a file with `auto`, which gives more"
        )


def check_frames(spectrogram: Spectrogram) -> None:
    """Refuse a spectrogram with too few frames to learn a matrix for each bin from."""
    framing, channels = spectrogram.framing, spectrogram.channels
    needed = max(framing.size, 2 * channels * framing.hop)
    if spectrogram.length < needed:
        raise FlowError(
            f"the recording is too short: {counted(channels, 'channel')} in frames of "
            f"{framing.size} need {needed} samples, and it has {spectrogram.length}; "
            "use a longer one, or a smaller `fft_size`"
        )
