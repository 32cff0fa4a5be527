"""Reading and writing a table, as text or as .npy."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flowbss.errors import FlowError
from flowbss.io.tables.edf import EDF_SUFFIXES
from flowbss.io.tables.spreadsheet import as_text
from flowbss.io.tables.text import BATCH, Column, read_text
from flowbss.numerics import Array
from flowbss.values.signals import first_non_finite

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " ", ".dat": " "}
TABLE_SUFFIXES = (*DELIMITERS, ".npy", *EDF_SUFFIXES)


def read(path: Path) -> list[Column]:
    """Every column of a table. A column without a name has an empty one."""
    try:
        return _read_array(path) if path.suffix.lower() == ".npy" else read_text(path)
    except OSError as error:
        raise FlowError(f"cannot be read: {error.strerror}") from None
    except csv.Error as error:
        raise FlowError(f"is not a table ({error}): save it as CSV") from None


def write_array(path: Path, columns: Array) -> None:
    """Write (columns, samples) as .npy, with a row for each sample."""
    with path.open("wb") as file:  # given a name, numpy would add .npy to .NPY
        np.save(file, np.ascontiguousarray(columns.T))


def write_text(path: Path, columns: Array, names: Sequence[str]) -> None:
    """Write (columns, samples) under a header, with every digit, delimited as the suffix says."""
    # Without a byte-order mark, Excel garbles a name that is not ASCII.
    encoding = "utf-8" if "".join(names).isascii() else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as text:
        delimiter = DELIMITERS[path.suffix.lower()]
        writer = csv.writer(
            text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
        writer.writerow(map(as_text, names))
        for start in range(0, columns.shape[1], BATCH):
            writer.writerows(columns[:, start : start + BATCH].T.tolist())


def _read_array(path: Path) -> list[Column]:
    """Time runs along the longer axis. The fields of a structured array are its columns."""
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError) as error:
        raise FlowError(f"is not an array of numbers ({error}): write it with numpy.save") from None
    if array.dtype.names:
        named = [(name, array[name]) for name in array.dtype.names]
    else:
        table = np.atleast_2d(array)
        named = [("", row) for row in (table.T if len(table) > table.shape[1] else table)]
    if not array.size or any(v.ndim != 1 or v.dtype.kind not in "fiub" for _, v in named):
        raise FlowError(
            f"holds {array.dtype} of shape {array.shape}: a table is real numbers in two dimensions"
        )
    return [
        Column(name, values.astype(float), f"sample {at[0]} is {values[at]}" if at else "")
        for name, values in named
        for at in [first_non_finite(values)]
    ]
