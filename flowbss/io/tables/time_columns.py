"""Telling a table's time column from its sensors, and reading the rate off it."""

import re

import numpy as np

from flowbss.io.tables.text import Column
from flowbss.numerics import Array

_TIME = re.compile(
    r"\b(time(stamps?)?|date(time)?|elapsed|(milli|micro)?seconds|secs?|zeit|temps)\b"
)
_SECONDS_IN = {
    r"ms|msec|millis|milliseconds?": 1e-3,
    r"[uµμ]s|usec|micros|microseconds?": 1e-6,
    r"ns|nanoseconds?": 1e-9,
    r"s|secs?|seconds?": 1.0,
    r"min|minutes?": 60.0,
    r"h|hours?": 3600.0,
}
SPREADSHEET_DAYS = (25_000, 75_000)  # how a spreadsheet numbers the dates of our time
LEAST_TICKS = 9  # a sensor may rise a few times without falling, but not this often
LEAST_ROWS = 100  # between changes of a coarse stamp, to know the rate to 1%
STEADY = 0.95  # the share of steps that go one way, in a clock that was set back once
EVEN = 0.9  # the share of a counter's steps that are alike, as some packets are lost
LEAST_HZ, LEAST_WHOLE_HZ = 20, 10  # without a unit, a lower rate may be one in kHz, as EEGLAB's is
GAP, ROUNDED_GAP = 1.75, 2.5  # times the usual step; coarse rounding alone can double a step
MOST_GAPS = 1 / 20  # of the steps: if more of them are long, rounding is the cause


def is_time(column: Column) -> bool:
    """Whether it says that it holds times."""
    return column.stamps or bool(_TIME.search(_words(column.name)))


def is_clock(column: Column) -> bool:
    """Whether a column runs as times or row numbers do. Its name only eases the test."""
    steps = np.diff(column.values[np.isfinite(column.values)])
    fewer, more = sorted([np.sum(steps > 0), np.sum(steps < 0)])
    if is_time(column):  # but `gyro (deg/sec)` falls about as often as it rises
        return column.stamps or bool(fewer <= max(more / 3, 1))
    # It only ever rises, or only falls; a clock that was set back once is still a clock.
    return bool(more >= LEAST_TICKS and fewer <= (1 if more > STEADY * len(steps) else 0))


def is_wrapping_counter(column: Column) -> bool:
    """Whether whole numbers climb by an even step, and only ever fall by most of their range.

    A few packets may be lost. A sensor's sawtooth has noise on it, or fractions.
    """
    values = column.values[np.isfinite(column.values)]
    steps = np.diff(values)
    climbs, falls = steps[steps >= 0], steps[steps < 0]
    if (values % 1).any() or not falls.size or len(climbs) < max(LEAST_TICKS, 2 * len(falls)):
        return False
    step = np.median(climbs)
    even = np.mean(np.abs(climbs - step) <= step / 4)
    return bool(step and even >= EVEN and (falls < -np.ptp(values) / 2).all())


def rate_of(clock: Column) -> float | None:
    """Rows a second, or None if the column leaves that in doubt."""
    steps = np.diff(clock.values)
    if not steps.any() or steps.min() < 0:
        return None
    # Where rows share a stamp, only those between two changes of it tell the rate.
    coarse = not steps.all()
    ticks = np.flatnonzero(np.r_[not coarse, steps])
    spans, rows = np.diff(clock.values[ticks]), np.diff(ticks)
    if coarse and rows.sum() < LEAST_ROWS:
        return None
    regular = ~_gaps(spans)
    spans, rows = spans[regular], rows[regular]
    rate = rows.sum() / spans.sum() / (_unit(clock) or 1)
    # Times are rounded when they are written, so 128 Hz comes out as 127.9998.
    doubt = rate * (np.ptp(spans) / spans.sum() + coarse / rows.sum() + 1e-9)
    rate = float(round(rate) if round(rate) and abs(rate - round(rate)) <= doubt else rate)
    return rate if _unit(clock) or _must_be_seconds(clock.values, rate) else None


def _unit(clock: Column) -> float | None:
    """The seconds in the unit that the column states."""
    words = _words(f"{clock.name} {clock.unit}")
    units = (size for unit, size in _SECONDS_IN.items() if re.search(rf"\b({unit})\b", words))
    return 1 if clock.stamps else next(units, None)


def _must_be_seconds(times: Array, rate: float) -> bool:
    """Whether times that state no unit can only be seconds. Whole numbers could be anything."""
    is_date = SPREADSHEET_DAYS[0] < times[0] < SPREADSHEET_DAYS[1]
    return (
        bool((times % 1).any())
        and not is_date
        and rate >= (LEAST_HZ if rate % 1 else LEAST_WHOLE_HZ)
    )


def first_gap(clock: Column) -> int | None:
    """The first sample that comes after a gap in time."""
    gaps = np.flatnonzero(_gaps(np.diff(clock.values)))
    return int(gaps[0]) + 1 if gaps.size else None


def _gaps(steps: Array) -> Array:
    """Which steps are too long."""
    usual = np.median(steps[steps > 0])
    is_rounded = np.sum(steps > GAP * usual) > 1 + MOST_GAPS * len(steps)
    return np.asarray(steps > (ROUNDED_GAP if is_rounded else GAP) * usual)


def _words(name: str) -> str:
    """`TimeMs` and `time_(ms)` both as `time ms`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
