"""The base of the blocks that separate a spectrogram by the shared spatial update."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pydantic import Field

from flowbss.block import Block
from flowbss.context import Context
from flowbss.errors import FlowError, counted
from flowbss.guarded_model import GuardedModel
from flowbss.iteration import Iterations, Tolerance, iterate
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host
from flowbss.numerics.spatial import Demixer, Laplace, SourceModel, Update
from flowbss.numerics.spatial_arrays import ArrayDemixer
from flowbss.numerics.spatial_compiled import CompiledDemixer
from flowbss.scores import History
from flowbss.systems import LinearSystem
from flowbss.values import Spectrogram

STEPS_AT_ONCE = 15


class Separated(NamedTuple):
    """The sources, the whole system that gives them from the origin, and how it was learned."""

    sources: Spectrogram
    demixing: LinearSystem
    history: History


class Separator(Block):
    """Learns a demixing matrix for each bin, starting from its input as it is.

    A subclass only has to give its source model.
    """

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
        model = self.source_model(spectrogram, context)
        if not type(model).__module__.startswith("flowbss."):
            model = GuardedModel(model, len(spectrogram.data))
        demixer = start_demixer(spectrogram.data, self.sources, self.update, model.votes)
        steps = self._steps(demixer, model)
        history = iterate(partial(next, steps), self.iterations, self.tolerance, context)
        sources = spectrogram.transform(demixer.matrices[:, : demixer.sources])
        return Separated(sources, sources.record, history)

    def _steps(self, demixer: Demixer, model: SourceModel) -> Iterator[float]:
        """Takes each step when its size is asked for, or several ahead if none can be the last."""
        if type(model) is Laplace:
            ahead = 1 if self.tolerance else STEPS_AT_ONCE
            for done in range(0, self.iterations, ahead):
                yield from demixer.update_by_laplace(min(ahead, self.iterations - done))
        while True:
            yield demixer.update(model.weights(demixer.power))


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
