"""Telling a table's time column from its sensors, and reading the rate off it."""

import re

import numpy as np

from flowbss.io.tables.text import Column
from flowbss.numerics import Array

_TIME = re.compile(
    r"\b(time(stamps?)?|date(time)?|elapsed|(milli|micro)?seconds|secs?|zeit|temps)\b"
)
_COUNTER = re.compile(r"^(samples?|index|counter|frame|row)( (index|number|no|count))?$")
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


def is_clock(column: Column) -> bool:
    """Whether a column holds times or counts the rows, by its name or by how it runs."""
    words = _words(column.name)
    if column.stamps or _COUNTER.search(words):
        return True
    steps = np.diff(column.values[np.isfinite(column.values)])
    fewer, more = sorted([np.sum(steps > 0), np.sum(steps < 0)])
    if _TIME.search(words):  # but `gyro (deg/sec)` falls about as often as it rises
        return bool(fewer <= max(more / 3, 1))
    # It only ever rises, or only falls; a clock that was set back once is still a clock.
    return bool(more >= LEAST_TICKS and fewer <= (1 if more > 0.95 * len(steps) else 0))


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
    return bool(step and even >= 0.9 and (falls < -np.ptp(values) / 2).all())


def rate_of(clock: Column) -> float | None:
    """Rows a second, or None if the column does not tell.

    With no unit in the name, fractions are seconds, and whole numbers could be anything.
    """
    times, steps = clock.values, np.diff(clock.values)
    if not steps.any() or steps.min() < 0:
        return None
    words = _words(clock.name)
    units = [size for unit, size in _SECONDS_IN.items() if re.search(rf"\b({unit})\b", words)]
    in_seconds = (times % 1).any() and not SPREADSHEET_DAYS[0] < times[0] < SPREADSHEET_DAYS[1]
    if not (units or clock.stamps or in_seconds):
        return None
    regular = steps[~_gaps(steps)]
    rate = len(regular) / regular.sum() / (units[0] if units and not clock.stamps else 1)
    # Times are rounded when they are written, so 128 Hz comes out as 127.9998.
    doubt = rate * (np.ptp(regular) / regular.sum() + 1e-9)
    return float(round(rate) if round(rate) and abs(rate - round(rate)) <= doubt else rate)


def first_gap(clock: Column) -> int | None:
    """The first sample that comes after a gap in time."""
    gaps = np.flatnonzero(_gaps(np.diff(clock.values)))
    return int(gaps[0]) + 1 if gaps.size else None


def _gaps(steps: Array) -> Array:
    """Which steps are too long. Many of twice the usual length are only coarse rounding."""
    usual = np.median(steps[steps > 0])
    long = steps > 1.75 * usual
    return np.asarray(long if long.sum() <= 1 + len(steps) / 20 else steps > 2.5 * usual)


def _words(name: str) -> str:
    """`TimeMs` and `time_(ms)` both as `time ms`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
