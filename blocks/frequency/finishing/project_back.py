"""Settling each source's scale (Murata, Ikeda and Ziehe 2001)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import Traits
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.stft import Framing
from flowbss.values.signals import Signal, SignalOrSpectrogram, Spectrogram
from flowbss.values.systems import Matrix

Reference = Annotated[
    NonNegativeInt | Literal["all"] | None,
    Field(
        description="The microphone, counting from 0; null is the first live one. `all` gives "
        "every source at every microphone, a source's channels side by side."
    ),
]

FILTER_FRAMING = Framing(8192, 2048)  # for a signal that came through filters: it outlasts them
FAINT = 0.03  # of the best-heard source's gain at the reference: 30 dB down, it will seem lost
MOST_PANNED = 4  # sources: more are sensors' components, many of which are faint at any one sensor


class ProjectBack(Block):
    """Give each source as a microphone hears it, which undoes a separator's arbitrary scale.

    It reads the mixing system from the steps that led to its input, and leaves alone what is
    already at a microphone.
    """

    takes_gpu_arrays = True
    gives = Traits(at_microphone=True)

    reference: Reference = None

    def run(self, sources: SignalOrSpectrogram, context: Context) -> SignalOrSpectrogram:
        if sources.projected:
            if self.reference is not None and (
                self.reference != "all" or sources.channels_per_source == 1
            ):
                raise FlowError(
                    "cannot move sources that are already at a microphone: give `reference` to "
                    "the block that put them there"
                )
            return sources
        if not sources.record.steps:
            context.warn(
                "changed nothing, as no linear step is on record: put it after a separator"
            )
            return sources
        if isinstance(sources, Signal):
            mixing = sources.record.inverse_response(FILTER_FRAMING.size)
            reference_mixing = at_reference(mixing, self.reference)
            if mixing.ndim == 2 and self.reference is None:
                warn_of_faint_sources(mixing, reference_mixing, context)
            system = Matrix(
                image_matrix(reference_mixing),
                FILTER_FRAMING if reference_mixing.ndim == 3 else None,
            )
            return sources.through(
                system, projected=True, channels_per_source=reference_mixing.shape[-2]
            )
        reference_mixing = at_reference(sources.mixing, self.reference)
        return sources.transform(
            image_matrix(reference_mixing),
            projected=True,
            channels_per_source=reference_mixing.shape[-2],
        )


def require_projected(sources: Signal | Spectrogram) -> None:
    if not sources.projected:
        raise FlowError("takes sources at a microphone: put `project_back` before it")


def check_projected(sources: Signal | Spectrogram) -> None:
    """Refuse outputs whose scale is still open. Those read from a file are taken as they are."""
    if sources.record.steps:
        require_projected(sources)


def at_reference(mixing: Array, reference: int | str | None) -> Array:
    """The rows of `mixing` (..., microphones, channels) that `reference` asks for."""
    if isinstance(reference, str):
        return mixing
    live = np.flatnonzero(np.abs(mixing).sum(axis=-1).reshape(-1, mixing.shape[-2]).any(axis=0))
    microphone = int(live[0]) if reference is None and live.size else reference or 0
    if microphone >= (count := mixing.shape[-2]):
        raise FlowError(f"there is no microphone {microphone}: they count from 0 to {count - 1}")
    if live.size and microphone not in live:
        raise FlowError(f"microphone {microphone} is dead: choose another `reference`")
    return mixing[..., microphone : microphone + 1, :]


def warn_of_faint_sources(mixing: Array, reference_mixing: Array, context: Context) -> None:
    """A source that is panned away from the reference would seem to be lost."""
    gains = np.abs(reference_mixing[0]) / (np.abs(mixing).max(axis=0) + 1e-300)
    count = int(np.sum(gains < FAINT * gains.max()))
    if count and len(gains) <= MOST_PANNED:
        context.warn(
            f"the first microphone hardly hears {counted(count, 'source')}, which will be very "
            "quiet: use --images (`reference: all`), or another `reference`"
        )


def image_matrix(mixing: Array) -> Array:
    """(..., sources * microphones, sources): row (n, m) takes source n to microphone m."""
    *bins, microphones, sources = mixing.shape
    rows = mixing.swapaxes(-1, -2)[..., None] * np.eye(sources)[:, None, :]
    return np.asarray(rows.reshape(*bins, sources * microphones, sources))
