"""Reading a table from text, whose dialect CleverCSV works out."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import multimode
from typing import NamedTuple

import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.io.encodings import detect_encoding
from flowbss.io.tables.spreadsheet import as_text
from flowbss.numerics import Array
from flowbss.values.signals import first_non_finite

DAY = 86_400  # seconds
HEAD = 200  # rows that the dialect, the header and the decimal mark are taken from
HEAD_BYTES = 1 << 17  # that the encoding is taken from
DIALECT_LINES, DIALECT_WIDTH = 20, 2000  # what CleverCSV is shown, as it is slow
BATCH = 4096  # rows that are held as text at a time

_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = re.compile(r"[-+]?\d{1,3}")
_TIME_OF_DAY = re.compile(r"(?:(\d+):|(?=.*\.))(\d\d?):(\d\d(?:\.\d*)?)")  # 09:59 is in doubt
_TIME_UNIT = re.compile(r"[(\[]?([mnuµμ]?s|m?sec|(milli|micro)?seconds)[)\]]?")


class Column(NamedTuple):
    """`values` has NaN where a cell is no number, and `fault` says where that first happens.

    Dates and times of day are `stamps`, and are given in seconds. `unit` is what stands between
    the name and the numbers.
    """

    name: str
    values: Array
    fault: str = ""
    stamps: bool = False
    unit: str = ""


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_text(path: Path) -> list[Column]:
    """Every column, in whatever encoding and dialect, under whatever titles."""
    with path.open("rb") as file:
        encoding = detect_encoding(file.read(HEAD_BYTES))
    if encoding is None:
        raise FlowError("is not text: save the table as CSV, or as .npy")
    with path.open(encoding=encoding, errors="replace") as text:
        sample = list(islice((line for line in text if any(map(str.isdigit, line))), HEAD))
        text.seek(0)
        delimiter = _delimiter(sample[len(sample) // 2 :])
        rows = _rows(text, delimiter)
        head = list(islice(rows, HEAD))
        number = _number_reader(head)
        start = _first_of_data(head, number)
        names, units = _header(head, start, spaced=delimiter == " ")
        columns = _columns(names, chain(head[start:], rows), number)
    return [column._replace(unit=unit) for column, unit in zip(columns, units, strict=True)]


def _delimiter(lines: list[str]) -> str:
    """Of some lines that come after any title. A space stands for any whitespace."""
    from clevercsv.detect import Detector

    shown = (line.strip(" ")[:DIALECT_WIDTH].rstrip("\n") for line in lines[-DIALECT_LINES:])
    sample = "".join(f"{line}\n" for line in shown)
    dialect = Detector().detect(sample, delimiters=list(",;\t|")) if sample else None
    return (dialect and dialect.delimiter) or " "


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Those that are not blank, without the empty cells at their ends."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").lstrip("#% ") for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Row(reader.line_num, cells)


def _number_reader(head: list[Row]) -> Callable[[str], float]:
    """`float`, or its like for decimal commas if the table has those."""
    for column in zip_longest(*(row.cells for row in head), fillvalue=""):
        _refuse_thousands([cell.strip() for cell in column])
    fractions = [cell for row in head for cell in row.cells if _FRACTION.fullmatch(cell.strip())]
    if 2 * sum("," in cell for cell in fractions) <= len(fractions):
        return float
    swap = str.maketrans(",.", ".,")  # so that 1.234, which may be over a thousand, is refused
    return lambda cell: float(cell.translate(swap))


def _refuse_thousands(column: list[str]) -> None:
    """Among small whole numbers, 1.234 and 1,234 may well mean 1234."""
    marked = [cell for cell in column if _FRACTION.fullmatch(cell)]
    whole = sum(bool(_WHOLE.fullmatch(cell)) for cell in column)
    if marked and whole > 1 + len(marked) / 10 and all(map(_THOUSANDS.fullmatch, marked)):
        raise FlowError(
            f"the mark in `{marked[0]}` may be for decimals or for thousands: save the table "
            "without thousands separators, or with the same decimals in every row"
        )


def _first_of_data(head: list[Row], number: Callable[[str], float]) -> int:
    """Titles, the names and their units all come before the first full row of numbers."""
    values = [[_lenient(cell, number) for cell in row.cells] for row in head]
    counts = [sum(map(math.isfinite, row)) for row in values]
    if not any(counts):
        raise FlowError("has no numbers: a table has a column for each sensor, and a row a sample")
    full = _commonest([count for count in counts if count])
    first = counts.index(full)
    width = _commonest([len(row.cells) for row in head[first:]])
    fractions = any(value % 1 > 0 for row in values[first:] for value in row)

    def is_data(n: int) -> bool:
        cells = head[n].cells
        if _counts_up(cells) and (fractions or n < first):
            return False
        # A row with a gap or a slip in it is data too, so that it is reported and not skipped.
        mostly_numbers = counts[n] > max(min(full / 2, full - 2), 0)
        return mostly_numbers and (len(cells) >= width or counts[n] == len(cells))

    return max((n + 1 for n in range(first + 1) if not is_data(n)), default=0)


def _header(head: list[Row], start: int, spaced: bool) -> tuple[list[str], list[str]]:
    """The columns' names and units, from the rows before `start`."""
    width = _commonest([len(row.cells) for row in head[start:]])
    above = [_unquoted(row.cells) for row in reversed(head[:start])]
    # With a delimiter, empty columns may have names. With spaces, a wider row is a title.
    wider = [cells for cells in above if len(cells) > width and not spaced]
    fitting = [cells for cells in above if len(cells) == width] or wider[:1]
    if not fitting:
        return [""] * width, [""] * width
    # Units repeat, or start with that of the time.
    names = max(fitting, key=lambda c: (not _TIME_UNIT.fullmatch(c[0].strip()), len(set(c))))
    below = above[: above.index(names)]
    units = [" ".join(cells[n] for cells in below if n < len(cells)) for n in range(len(names))]
    return [_name(cell) for cell in names], units


def _commonest(counts: list[int]) -> int:
    return max(multimode(counts))


def _unquoted(cells: list[str]) -> list[str]:
    """A row without the single quotes that PhysioNet puts round each of its cells."""
    quoted = all(re.fullmatch(r"'.*'", cell) for cell in cells)
    return [cell[1:-1] for cell in cells] if quoted else cells


def _counts_up(cells: list[str]) -> bool:
    """Whether a row numbers the columns, as `time,1,2,3` does."""
    numbers = [cell.strip() for cell in cells[not cells[0].strip().isdigit() :]]
    runs = ([str(first + n) for n in range(len(numbers))] for first in (0, 1))
    return len(numbers) > 1 and numbers in runs


def _name(cell: str) -> str:
    """Without a comment's mark, or the apostrophe that `write_text` puts before a formula."""
    name = cell.removeprefix("# ").strip()
    return name[1:] if name and as_text(name[1:]) == name else name


def _columns(names: list[str], rows: Iterator[Row], number: Callable[[str], float]) -> list[Column]:
    width = len(names)
    parts: list[list[Array]] = [[] for _ in names]
    faults, stamps = [""] * width, [False] * width
    while batch := list(islice(rows, BATCH)):
        for line, cells in batch:
            if len(cells) > width:
                raise FlowError(
                    f"line {line} has {counted(len(cells), 'cell')} where the others have {width}: "
                    "mend or remove it"
                )
            cells += [""] * (width - len(cells))
        for n, column in enumerate(zip(*(row.cells for row in batch), strict=True)):
            try:
                values = np.fromiter(map(number, column), float)
            except ValueError:
                stamps[n] |= math.isfinite(_seconds(column[0]))
                values = np.array(
                    [_seconds(c) if stamps[n] else _lenient(c, number) for c in column]
                )
            parts[n].append(values)
            if not faults[n] and (at := first_non_finite(values)):
                cell = column[at[0]].strip()[:40]
                found = f"has `{cell}`, which is not a number" if cell else "has no value"
                faults[n] = f"line {batch[at[0]].line} {found}"
    if not parts[0]:
        raise FlowError("has names but no rows of numbers")
    whole = map(np.concatenate, parts)
    joined = [_over_midnight(v) if dated else v for v, dated in zip(whole, stamps, strict=True)]
    return list(map(Column, names, joined, faults, stamps))


def _over_midnight(seconds: Array) -> Array:
    """Times of day, counted on where they fall back by over half a day."""
    return np.asarray(seconds + DAY * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -DAY / 2))


def _lenient(cell: str, number: Callable[[str], float]) -> float:
    try:
        return number(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _seconds(cell: str) -> float:
    """Of a time of day or an ISO date and time; NaN for other text."""
    cell = cell.strip().strip("'").replace(",", ".")
    try:
        moment = datetime.fromisoformat(cell if "-" in cell else "")  # 20240101 is a number
    except ValueError:  # any other date is in doubt, but the rate needs only the time after it
        time, *half = re.split(r"(?i)\s*([ap])m$", cell)[:2]
        if not (match := _TIME_OF_DAY.fullmatch(time.rpartition(" ")[2])):
            return math.nan
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        hours = hours % 12 + 12 * (half[0] in "pP") if half else hours
        return 3600 * hours + 60 * minutes + seconds
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
