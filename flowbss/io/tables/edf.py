"""The European Data Format of EEG and sleep recorders (EDF), and its 24-bit form (BDF)."""

import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.io.names import distinct
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.values.signals import Signal

EDF_SUFFIXES = (".edf", ".bdf")
LABEL_WIDTH, UNIT_WIDTH, NUMBER_WIDTH = 16, 8, 8  # characters of the header
RECORD_COUNT = slice(236, 244)  # where in the header; it is -1 while it is not yet known
COARSEST_STEP = 1e-3  # of the widest range among the channels of one unit
ADVICE = "scale it with `gain`, or write it as csv or npy"
DAMAGE = (ArithmeticError, LookupError, NameError, ValueError)  # what edfio raises for it


class Channel(NamedTuple):
    """Each has its own `rate`. `values` are in its `unit`."""

    name: str
    unit: str
    rate: float
    values: Array


def parsed(content: bytes) -> Any:
    """A file as edfio holds it. Its first byte tells BDF from EDF."""
    import edfio

    reader: Any = edfio.read_bdf if content[:1] == b"\xff" else edfio.read_edf
    return reader(content, header_encoding="latin-1")


def read(path: Path) -> tuple[list[Channel], list[str]]:
    """Every channel but the annotations, and what is wrong with the file."""
    require_memory(12 * path.stat().st_size, "reading it")
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            file = parsed(content)
            channels = [
                Channel(_text(s.label), _text(s.physical_dimension), s.sampling_frequency, s.data)
                for s in file.signals
            ]
            has_gaps = file.reserved.endswith("+D") and not file.is_continuous
    except DAMAGE as error:
        raise FlowError(f"is not EDF or BDF, or its header is damaged ({error})") from None
    if not channels or not any(channel.values.size for channel in channels):
        raise FlowError("holds no samples")
    faults = []
    if content[RECORD_COUNT].strip() not in (b"-1", b"%d" % file.num_data_records):
        faults.append(f"holds {file.duration:g} s, which is not what its header says")
    if any("uncalibrated" in str(warning.message) for warning in caught):
        faults.append("has a channel with no valid range, whose numbers are read as they are")
    if has_gaps:
        faults.append("has gaps in its time; the samples are taken as evenly spaced")
    return channels, faults


def write(path: Path, signal: Signal, names: Sequence[str], **timing: Any) -> list[str]:
    """Write each channel over its own range. Returns what the format could not hold as it was."""
    import edfio

    is_bdf = path.suffix.lower() == ".bdf"
    file_type: Any = edfio.Bdf if is_bdf else edfio.Edf
    channel_type: Any = edfio.BdfSignal if is_bdf else edfio.EdfSignal
    samples, seconds = _record_size(signal.rate, signal.length)
    data = np.pad(signal.data, ((0, 0), (0, -signal.length % samples)), "edge")
    labels = [label[-LABEL_WIDTH:] for label in distinct(_as_ascii(n, LABEL_WIDTH) for n in names)]
    units = [_as_ascii(unit, UNIT_WIDTH) for unit in signal.units or [""] * signal.channels]
    try:
        channels = [
            channel_type(row, samples / seconds, label=label, physical_dimension=unit)
            for row, label, unit in zip(data, labels, units, strict=True)
        ]
        file = file_type(channels, data_record_duration=seconds, **timing)
    except ValueError as error:
        raise FlowError(f"the format cannot hold this signal ({error}): {ADVICE}") from None
    ranges = np.ptp(data, axis=1)
    for channel, unit, own in zip(channels, units, ranges, strict=True):
        step = np.ptp(channel.physical_range) / np.ptp(channel.digital_range)
        if own and step > COARSEST_STEP * ranges[np.equal(units, unit)].max():
            raise FlowError(f"`{channel.label}` is too small for the header's digits: {ADVICE}")
    file.write(path)

    changes = [f"calls `{a}` `{b}`" for a, b in zip(names, labels, strict=True) if a != b]
    if added := data.shape[1] - signal.length:
        changes.append(f"ends in {counted(added, 'repeated sample')}, to fill its last record")
    return changes


def _record_size(rate: float, length: int) -> tuple[int, float]:
    """The samples and seconds of a record: about a second that the header can state exactly.

    It divides `length` if any can, and is otherwise as short as can be.
    """
    counts = np.arange(1, min(int(10 * rate) + 100, 1_000_000))
    seconds = np.round(counts / rate, NUMBER_WIDTH - 2)
    errors = np.abs(seconds * rate / counts - 1)
    exact = np.flatnonzero(errors <= max(errors.min(), 1e-12))
    dividing = exact[length % counts[exact] == 0]
    best = dividing[np.abs(np.log(seconds[dividing])).argmin()] if dividing.size else exact[0]
    return int(counts[best]), float(seconds[best])


def _text(field: str) -> str:
    """A field should be ASCII, but recorders write Latin-1 and UTF-8 too."""
    try:
        return field.encode("latin-1").decode().strip("\0 ")
    except UnicodeDecodeError:
        return field.strip("\0 ")


def _as_ascii(text: str, width: int) -> str:
    """As printable ASCII of at most `width` characters. The prefix micro is written `u`."""
    plain = unicodedata.normalize("NFKD", text).replace("\N{GREEK SMALL LETTER MU}", "u")
    letters = (c for c in plain if not unicodedata.combining(c))
    return "".join(c if " " <= c <= "~" else "_" for c in letters)[:width].strip()
