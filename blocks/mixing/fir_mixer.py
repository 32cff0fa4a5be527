"""Convolutive mixing (Bendermel 2017, eq. 4.1)."""

from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile
from flowbss.blocks.mixing.mixed import Mixed, mix, padded_taps, rectangular
from flowbss.blocks.mixing.polynomials import taps_of
from flowbss.blocks.sources.read_audio import open_input
from flowbss.errors import FlowError
from flowbss.values.signals import Signal
from flowbss.values.systems import FirMatrix


def _readable(polynomial: str) -> str:
    taps_of(polynomial)
    return polynomial


OneFilter = (
    float | Annotated[list[float], Field(min_length=1)] | Annotated[str, AfterValidator(_readable)]
)


class FirMixer(Block):
    """Mix through a filter from each source to each microphone. The length stays the same."""

    filters: Annotated[list[list[OneFilter]] | None, AfterValidator(rectangular)] = Field(
        None,
        description="A row for each microphone, a column for each source. A filter is a gain, a "
        'list of taps, or a polynomial such as "1 - 0.4z^-25".',
    )
    files: list[InputFile] | None = Field(
        None,
        min_length=1,
        description="In place of `filters`: an audio file of impulse responses for each source, "
        "with a channel for each microphone.",
    )

    @model_validator(mode="after")
    def _has_filters_or_files(self) -> Self:
        if (self.filters is None) == (self.files is None):
            raise FlowError("needs either `filters` or `files`")
        return self

    def run(self, sources: Signal, context: Context) -> Mixed:
        if self.filters:
            rows = [
                [taps_of(entry) if isinstance(entry, str) else np.ravel(entry) for entry in row]
                for row in self.filters
            ]
            return mix(sources, FirMatrix(padded_taps(rows)))
        responses = [open_input(path, context).whole() for path in self.files or ()]
        if rates := {response.rate for response in responses} - {sources.rate}:
            raise FlowError(
                f"has responses at {rates.pop()} Hz for sources at {sources.rate:g} Hz: "
                "`resample` the sources"
            )
        if len(counts := {response.channels for response in responses}) > 1:
            raise FlowError(f"has files of {sorted(counts)} channels: each needs one a microphone")
        columns = [list(response.data) for response in responses]
        return mix(sources, FirMatrix(padded_taps(columns).swapaxes(0, 1)))
