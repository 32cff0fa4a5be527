"""Recordings from tables: ECG, EEG and other sensors."""

from pathlib import Path
from statistics import multimode

import numpy as np
from pydantic import Field, NonNegativeInt

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile
from flowbss.errors import FlowError, listing
from flowbss.io.tables import edf, files
from flowbss.io.tables.text import Column
from flowbss.io.tables.time_columns import (
    first_gap,
    is_clock,
    is_time,
    is_wrapping_counter,
    rate_of,
)
from flowbss.values.channels import channel_numbers
from flowbss.values.signals import Signal

TEXT, CLOCK = "with no numbers in it", "which runs one way, as times and row numbers do"
TRIGGERS = ("status", "trigger")
RATE_TOLERANCE = 0.01  # a time column gives the rate no better than this


class ReadTable(Block):
    """Read a column for each sensor from CSV, TSV, other text, .npy, EDF or BDF, with its name.

    Columns of times, of row numbers and of text are not channels, unless `channels` names them.
    In a .npy file, time runs along the longer axis. EDF and BDF give the units too; of their
    channels, it takes those at the commonest rate, and not the triggers (`Status`).
    """

    path: InputFile = Field(description="The file. A text file's dialect is worked out from it.")
    rate: float | None = Field(
        None, gt=0, description="Rows a second; null takes it from the time column."
    )
    channels: list[NonNegativeInt | str] | None = Field(
        None,
        min_length=1,
        description="The sensors to read, by name or by number, counting from 0 without the time "
        "column; null reads all.",
    )

    def run(self, context: Context) -> Signal:
        file = context.input_file(self.path)
        try:
            if file.suffix.lower() in edf.EDF_SUFFIXES:
                return self._from_edf(file, context)
            return self._from_columns(files.read(file), context)
        except FlowError as error:
            raise FlowError(f"{self.path}: {error}") from None

    def _from_columns(self, columns: list[Column], context: Context) -> Signal:
        wanted = self.channels or ()
        others = {
            n: why for n, c in enumerate(columns) if c.name not in wanted and (why := _kind(c))
        }
        sensors = [column for n, column in enumerate(columns) if n not in others]
        if not sensors:
            raise FlowError("has no column of a sensor's numbers, only times or text")
        clocks = [columns[n] for n, kind in others.items() if kind == CLOCK]
        rate, time = self._rate(sorted(clocks, key=lambda clock: not is_time(clock)), context)
        for n, kind in others.items():
            if columns[n] is not time and not (kind == TEXT and wanted):
                which = f"`{columns[n].name}`" if columns[n].name else f"column {n}"
                context.warn(f"left out {which} of {self.path}, {kind}")

        any_named = any(column.name for column in sensors)
        names = [c.name or f"channel_{n}" for n, c in enumerate(sensors) if any_named]
        chosen = channel_numbers(self.channels or range(len(sensors)), len(sensors), names)
        for n in chosen:
            if sensors[n].fault:
                label = f"`{names[n]}`" if names else n
                raise FlowError(
                    f"in channel {label}, {sensors[n].fault}: mend it, or pick other `channels`"
                )
        data = np.array([sensors[n].values for n in chosen])
        return Signal(data, rate, names=tuple(names[n] for n in chosen if names))

    def _from_edf(self, file: Path, context: Context) -> Signal:
        """From EDF or BDF, in which each channel has a rate of its own."""
        channels, faults = edf.read(file)
        for fault in faults:
            context.warn(f"{self.path} {fault}")
        if self.channels:
            rows = channel_numbers(self.channels, len(channels), [c.name for c in channels])
            chosen = [channels[row] for row in rows]
        else:
            sensors = [c for c in channels if c.name.casefold() not in TRIGGERS] or channels
            commonest = max(multimode(c.rate for c in sensors))
            chosen = [c for c in sensors if c.rate == commonest]
            if others := [c.name for c in channels if not any(c is each for each in chosen)]:
                context.warn(
                    f"left out {listing(others)} of {self.path}, as triggers or not at "
                    f"{commonest:g} Hz"
                )
        names, units, rates_chosen, values = zip(*chosen, strict=True)
        if len(found := sorted(set(rates_chosen))) > 1:
            raise FlowError(f"those `channels` have the rates {found}: pick some of one rate")
        if self.rate and not np.isclose(self.rate, found[0]):
            raise FlowError(f"states its own rate of {found[0]:g} Hz: leave `rate` (--rate) out")
        return Signal(np.array(values), found[0], names=names, units=units)

    def _rate(self, clocks: list[Column], context: Context) -> tuple[float, Column | None]:
        """The rate, and which column is the time."""
        for clock in clocks:
            if clock.fault:  # a row of totals, say, which must not pass for a sample
                raise FlowError(f"in the time column, {clock.fault}: mend or remove that row")
            if found := rate_of(clock):
                if self.rate and abs(found / self.rate - 1) > RATE_TOLERANCE:
                    context.warn(
                        f"using the given rate of {self.rate:g} Hz, though the time column of "
                        f"{self.path} says {found:g} Hz"
                    )
                if gap := first_gap(clock):
                    context.warn(
                        f"the time column of {self.path} jumps before sample {gap}; the rows are "
                        "taken as evenly spaced"
                    )
                return self.rate or found, clock
        if self.rate:
            return self.rate, next(filter(is_time, clocks), None)
        if not clocks:
            cause = "has no time column (of seconds, hh:mm:ss or ISO dates)"
        elif all((np.diff(clock.values) >= 0).all() for clock in clocks):
            cause = "has a time column, but nothing says in what unit, or its steps are too coarse"
        else:
            cause = "has a time column that goes backwards"
        raise FlowError(f"{cause}: give the `rate` (--rate), in rows a second")


def _kind(column: Column) -> str:
    """What a column is, if it is not a sensor."""
    if np.isnan(column.values).all():
        return TEXT
    if is_clock(column):
        return CLOCK
    return "a counter that wraps round" if is_wrapping_counter(column) else ""
