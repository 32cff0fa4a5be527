"""Results as tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile, OutputFile, suffix_among
from flowbss.io.tables import edf, files
from flowbss.io.tables.edf_timing import timing_of
from flowbss.io.tables.files import TABLE_SUFFIXES
from flowbss.values.signals import Signal


class WriteTable(Block):
    """Write a signal as a table, with a row for each sample and a column for each channel.

    Text has a header and starts with a column of times, so `read_table` gives the same signal
    back. A .npy file holds only the numbers, as (samples, channels). EDF has 16 bits and
    BDF 24, over each channel's own range, and both keep the channels' names and units.
    """

    path: OutputFile = Field(
        description="Its suffix picks the format: csv, tsv, txt or dat (with spaces), npy, edf or "
        "bdf."
    )
    timing: InputFile | None = Field(
        None, description="An EDF or BDF file, whose start time and annotations a written one gets."
    )
    start: float = Field(
        0, ge=0, description="The seconds into `timing` at which the signal starts."
    )

    @field_validator("path")
    @classmethod
    def _format_exists(cls, path: str) -> str:
        suffix_among(path, TABLE_SUFFIXES)
        return path

    def run(self, signal: Signal, context: Context) -> None:
        file = context.output_file(self.path)
        if file.suffix.lower() == ".npy":
            files.write_array(file, signal.data)
        elif file.suffix.lower() in edf.EDF_SUFFIXES:
            timing, left_out = dict[str, Any](), list[str]()
            if self.timing:
                original = context.input_file(self.timing)
                timing, left_out = timing_of(original, self.start, signal.duration)
            for change in left_out + edf.write(file, signal, column_names(signal), **timing):
                context.warn(f"{self.path} {change}")
        else:
            columns = np.vstack([np.arange(signal.length) / signal.rate, signal.data])
            files.write_text(file, columns, ["time_s", *column_names(signal)])


def column_names(signal: Signal) -> list[str]:
    """The signal's own, or else sources counting from 1 and channels from 0."""
    if signal.names:
        return list(signal.names)
    if not signal.projected and not signal.record.steps:
        return [f"channel_{n}" for n in range(signal.channels)]
    sources = (f"source_{n + 1}" for n in range(signal.sources))
    return at_each_microphone(sources, signal.channels_per_source)


def at_each_microphone(sources: Iterable[str], microphones: int) -> list[str]:
    """A column's name for each of the `sources`, or with several microphones `anna_at_0` and on."""
    places = [f"_at_{m}" for m in range(microphones)] if microphones > 1 else [""]
    return [name + place for name in sources for place in places]
