"""Instantaneous mixing, x = A s (Bendermel 2017, eq. 3.1)."""

from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.mixing.mixed import Mixed, mix, rectangular
from flowbss.errors import FlowError, counted
from flowbss.values.signals import Signal
from flowbss.values.systems import Matrix


class MatrixMixer(Block):
    """Mix with a gain from each source to each microphone, and no delay."""

    matrix: Annotated[list[list[float]] | None, AfterValidator(rectangular)] = Field(
        None,
        description="A row for each microphone, a column for each source; null draws standard "
        "normal entries from the run's seed.",
    )
    microphones: int | None = Field(
        None, ge=1, le=1024, description="The rows of a random matrix; null is one a source."
    )

    @model_validator(mode="after")
    def _ignores_nothing(self) -> Self:
        if self.matrix and self.microphones not in (None, len(self.matrix)):
            raise FlowError(
                f"has {counted(len(self.matrix), 'row')} for {self.microphones} `microphones`: "
                "leave one of them out"
            )
        return self

    def run(self, sources: Signal, context: Context) -> Mixed:
        if self.matrix is not None:
            return mix(sources, Matrix(np.array(self.matrix)))
        shape = (self.microphones or sources.channels, sources.channels)
        return mix(sources, Matrix(context.rng.standard_normal(shape)))
