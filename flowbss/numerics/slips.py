"""Following a clock that does not keep to one line: samples are lost, or its drift changes.

fingerprints.py measures the slip between pairs of seconds, and slip_curve.py fits a curve to those
measurements. Here the curve becomes a `Clock`, with each break at its exact moment.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.clocks import PASSES, Break, Clock
from flowbss.numerics.correlation import correlation, whitened
from flowbss.numerics.fingerprints import FINGERPRINT, Links, Recordings, fingerprints, links_of
from flowbss.numerics.slip_curve import JUMP_COST, slip_curve

# A jump counts from clip(10 x the links' error at the 90th percentile, 0.04 ms, 0.5 ms), so that it
# stands clear of those errors, which are larger where heads move.
OVER_ERRORS, ERROR_QUANTILE, LEAST_JUMP = 10, 0.9, (4e-5, 5e-4)
LEAST_BEND = 5e-6  # a smaller change of drift is followed, but is not worth a warning
NEGLIGIBLE = 1 / 8  # of the least that counts: a smaller step is the fit's ripple, and ends a run
SEARCH_MARGIN = 1.5  # seconds beyond the fingerprints next to a jump, as either may straddle it
CONTEXT_SECONDS = 8  # of sound on either side of a jump, from which the room's response is taken


def followed_clock(first: Array, other: Array, rate: int, steady: Clock) -> Clock:
    """`steady` with its slips, or `steady` itself if it has none. The recordings are (samples,)."""
    recordings, clock = Recordings(whitened(first), whitened(other), rate), steady
    for _ in range(PASSES):
        if len(found := list(fingerprints(recordings, clock))) <= JUMP_COST:
            return clock
        times, lags, prints = map(np.array, zip(*found, strict=True))
        peaks = clock.own_time(times) + lags - steady.own_time(times)
        links, linked = links_of(prints, peaks, rate)
        if len(linked) <= JUMP_COST:  # too few to pay for any jump
            return clock
        times, peaks = times[linked], peaks[linked]
        smooth, jumps = slip_curve(links, times, steady.drift)
        least = _least_jump(links, smooth + jumps)
        line = np.polyval(np.polyfit(times, smooth + jumps, 1), times)
        if np.ptp(smooth + jumps - line) < least:  # bends and jumps that only follow the errors
            smooth, jumps = line, np.zeros_like(line)
        if np.ptp(smooth) / 2 < least and np.ptp(jumps) < least:
            return steady
        # Links tell only of changes. The peaks tell where the curve lies, but for the travel.
        smooth += np.median(peaks - smooth - jumps)
        clock = _with_slip(recordings, steady, times, smooth, jumps, least)
    return clock


def _least_jump(links: Links, slip: Array) -> float:
    errors = np.abs(slip[links.later] - slip[links.earlier] - links.growth)
    return float(np.clip(OVER_ERRORS * np.quantile(errors, ERROR_QUANTILE), *LEAST_JUMP))


def _runs(steps: Array, least: float) -> list[tuple[int, int, float]]:
    """The runs of `steps` of one sign that add up to `least`: first, one past the last, and sum."""
    signs = np.sign(steps) * (np.abs(steps) > NEGLIGIBLE * least)
    edges = np.flatnonzero(np.diff(signs, prepend=0, append=0)).tolist()
    runs = [(a, b, steps[a:b].sum()) for a, b in pairwise(edges) if signs[a]]
    return [run for run in runs if abs(run[2]) >= least]


def _with_slip(
    recordings: Recordings, steady: Clock, times: Array, smooth: Array, jumps: Array, least: float
) -> Clock:
    """The clock that has this slip against `steady`, with each jump at its exact moment."""
    drifts = np.diff(smooth) / np.diff(times) + steady.drift
    breaks = [
        Break(np.average(times[a + 1 : b + 1], weights=np.diff(drifts)[a:b]), drift=drifts[b])
        for a, b, _ in _runs(np.diff(drifts), LEAST_BEND)
    ]
    runs, rest = _runs(np.diff(jumps), least), np.diff(jumps, prepend=0)
    for a, b, _ in runs:
        rest[a + 1 : b + 1] = 0
    own = steady.own_time(times) + smooth + np.cumsum(rest)
    knots = np.r_[0, times, len(recordings.first) / recordings.rate]
    ends = own[[0, -1]] + (1 + drifts[[0, -1]]) * (knots[[0, -1]] - times[[0, -1]])
    own = np.r_[ends[0], own, ends[1]]
    line = Clock(float(-own[0] / (1 + drifts[0])), float(drifts[0]))
    clock = replace(line, times=knots, slips=own - line.own_time(knots))
    for a, b, jump in runs:
        early, late = times[a] - SEARCH_MARGIN, times[b] + SEARCH_MARGIN
        moment = _moment_of(recordings, clock, jump, early, late)
        clock = clock.jumped(moment, jump)
        breaks.append(Break(moment, jump))
    return replace(clock, breaks=tuple(sorted(breaks)))


def _moment_of(
    recordings: Recordings, clock: Clock, jump: float, early: float, late: float
) -> float:
    """When `clock` jumps: the moment from which the recordings match better with the jump."""
    first, _, rate = recordings
    start, stop = max(int(early * rate), 0), min(int(late * rate), len(first))
    half, context = int(FINGERPRINT * rate / 2), CONTEXT_SECONDS * rate
    jumped = replace(clock, slips=clock.slips + jump)

    def fingerprint(side: Clock, begin: int, end: int) -> Array:
        other = recordings.retimed(side, begin - half, min(end, len(first)) + half)
        return correlation(first[begin:end], other)

    response = fingerprint(clock, max(start - context, 0), start + rate)
    response = response + fingerprint(jumped, stop - rate, stop + context)

    def running_match(side: Clock) -> Array:
        predicted = correlation(response, recordings.retimed(side, start - half, stop + half))
        return np.cumsum(predicted * first[start:stop], dtype=float)

    without, with_it = running_match(clock), running_match(jumped)
    lost = min(int(max(-jump, 0) * rate), len(without) - 1)
    return float(start + np.argmax(without[: len(without) - lost] - with_it[lost:])) / rate
