"""Recordings from audio files."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile
from flowbss.errors import FlowError, counted
from flowbss.io.audio.reading import AudioFile
from flowbss.values.piecewise import Piecewise, Stacked
from flowbss.values.signals import Signal

MOST_FAULTS = 3  # of one file are named, and the rest only counted


class ReadAudio(Block):
    """Read one multichannel file, or one file a microphone, of any common audio or video format."""

    path: InputFile | Annotated[list[InputFile], Field(min_length=1)] | None = Field(
        description="A file, or a list of files of one rate and length whose channels are stacked. "
        "null passes on the input `otherwise`, which stands in until a file is named."
    )
    start: float = Field(0, ge=0, description="Where to start reading, in seconds.")
    duration: float | None = Field(
        None, gt=0, description="The most seconds to read; null reads to the end."
    )

    def run(self, context: Context, otherwise: Signal | None = None) -> Signal:
        if self.path is None and otherwise is not None:
            return otherwise
        return self.open(context).whole()

    def open(self, context: Context) -> Piecewise:
        """The recording, checked but left on disk."""
        if self.path is None:
            raise FlowError("has no `path`: name the file to read")
        paths = [self.path] if isinstance(self.path, str) else self.path
        files = [open_input(path, context, self.start, self.duration) for path in paths]
        first, *others = [file.shape for file in files]
        for path, other in zip(paths[1:], others, strict=True):
            if other.rate != first.rate:
                raise FlowError(
                    f"{paths[0]} is at {first.rate} Hz but {path} is at {other.rate} Hz: "
                    "resample them to one rate, or if they are from separate recorders, use "
                    "`separate --sync` or `synchronise`"
                )
            if other.length != first.length:
                shortest = min(shape.duration for shape in (first, *others))
                raise FlowError(
                    f"{paths[0]} has {first.length} samples ({first.duration:.3f} s) but {path} "
                    f"has {other.length} ({other.duration:.3f} s): if they start together, read "
                    f"what they share with --duration {np.floor(shortest * 1000) / 1000:g}; if "
                    "they are from separate recorders, use `separate --sync` or `synchronise`"
                )
        return Stacked(files) if others else files[0]


def open_input(
    path: str | Path, context: Context, start: float = 0, duration: float | None = None
) -> AudioFile:
    """A file that a block reads, with a warning for each fault in that stretch."""
    file = AudioFile(context.input_file(path), start, duration)
    for fault in file.faults[:MOST_FAULTS]:
        context.warn(f"{path} {fault}")
    if more := file.faults[MOST_FAULTS:]:
        context.warn(f"{path} is damaged in {counted(len(more), 'more place')}")
    return file
