"""Following a clock that does not keep to one line: samples are lost, or its drift changes.

Each second of the two recordings has a cross-correlation, which is a fingerprint of the room as
heard from whoever is sounding. Another talker has another fingerprint, whereas a slip only moves
the same one along. So two seconds j and k with one fingerprint measure slip[k] - slip[j], and a
change of talker measures nothing. The slip is the curve with few jumps and few bends that agrees
with most of those measurements.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.clocks import (
    MAX_DRIFT,
    MAX_OFFSET,
    TRAVEL,
    Break,
    Clock,
    correlation,
    place_of,
    whitened,
)

FINGERPRINT = 0.128  # seconds of a cross-correlation, around its peak
NEARBY = 0.4  # seconds from the last peak in which the next is looked for first
CLEAR = 6  # standard deviations: a peak that chance does not reach
TRIAL = 12  # seconds in which a peak that is further off must prove itself
NEIGHBOURS = 48  # the later seconds that each is compared with
LIKE = 0.25  # a correlation of two fingerprints that chance does not reach
SAME = 0.85  # of the best correlations that the two have with any other: they are one talker's
LINKS = 8  # of a second's best matches
JUMP_COST, BEND_COST = 4, 12  # in links
PRECISION = 1e-5  # seconds: a link's error, where all goes well
DAMPING = 1e-9  # a pull towards the last step's solution: after a long jump, nothing else holds it
LEAST_JUMP = 4e-5, 5e-4  # seconds, from links that agree exactly to those that scatter
LEAST_BEND = 5e-6


class Links(NamedTuple):
    """Pairs of seconds, and by how many seconds the slip grew from the `earlier` to the `later`."""

    earlier: Array
    later: Array
    growth: Array
    weights: Array


def followed_clock(first: Array, other: Array, rate: int, steady: Clock) -> Clock:
    """`steady` with its slips, or `steady` itself if it has none. The recordings are (samples,)."""
    first, other, clock = whitened(first), whitened(other), steady
    for _ in range(2):  # a wrong drift blurs each second, until most of it has been removed
        if len(found := list(_fingerprints(first, other, rate, clock))) <= JUMP_COST:
            return clock
        times, lags, prints = map(np.array, zip(*found, strict=True))
        heard = clock.own_time(times) + lags - steady.own_time(times)
        links, linked = _links(prints, heard, rate)
        if len(linked) <= JUMP_COST:
            return clock
        times, heard = times[linked], heard[linked]
        smooth, jumps = _without_ramps(times, *_slip(links, times), steady.drift)
        least = _least_jump(links, smooth + jumps)
        line = np.polyval(np.polyfit(times, smooth + jumps, 1), times)
        if np.ptp(smooth + jumps - line) < least:  # bends and jumps that only follow the errors
            smooth, jumps = line, np.zeros_like(line)
        if np.ptp(smooth) < 2 * least and np.ptp(jumps) < least:
            return steady
        # Links tell only of changes. The peaks tell where the curve lies, but for the travel.
        smooth += np.median(heard - smooth - jumps)
        clock = _clock(first, other, rate, steady, times, smooth, jumps, least)
    return clock


def _heard(other: Array, rate: int, clock: Clock, start: int, stop: int, lag: float = 0) -> Array:
    """`other` at those samples of the first recording, and `lag` samples on."""
    from flowbss.numerics.interpolation_kernels import interpolated

    return interpolated(other, clock.own_time(np.arange(start, stop) / rate) * rate + lag)


def _fingerprints(
    first: Array, other: Array, rate: int, clock: Clock
) -> Iterator[tuple[float, float, Array]]:
    """For each second with a clear peak: its time, the peak's lag, and the fingerprint."""
    half = int(FINGERPRINT * rate / 2)
    reach = int(NEARBY * rate) + half

    def around(start: int, lag: float) -> tuple[float, Array] | None:
        near = _heard(other, rate, clock, start - reach, start + rate + reach, lag)
        match = correlation(first[start : start + rate], near)
        peak = half + int(np.abs(match[half:-half]).argmax())
        clear = abs(match[peak]) > CLEAR * np.sqrt(np.mean(match**2))
        lag += (peak - reach) * (1 + clock.drift)
        return (lag, match[peak - half : peak + half]) if clear else None

    def moved(start: int, lag: float, proven: bool) -> float:
        """The lag after a long loss. A sound that is only played twice leaves a proven one good."""
        due = round(clock.own_time(start / rate) * rate)
        probe = first[start : start + rate]
        place = place_of(probe, other, due + round(lag), int(MAX_OFFSET * rate))
        if place is None or not around(start, place - due):
            return lag
        coming = range(start + rate, len(first) - rate + 1, rate)[:TRIAL]
        old, new = (sum(bool(around(s, x)) for s in coming) for x in (lag, place - due))
        return place - due if new > 2 + 4 * old * proven else lag

    lag, misses = 0.0, 0
    for start in range(0, len(first) - rate + 1, rate):
        found = around(start, lag)
        if not found and misses % 3 == 1:
            found = around(start, lag := moved(start, lag, proven=misses * rate < start))
        misses = 0 if found else misses + 1
        if found:
            lag, fingerprint = found
            yield start / rate + 0.5, lag / rate, fingerprint


def _links(prints: Array, peaks: Array, rate: int) -> tuple[Links, Array]:
    """The pairs of fingerprints that match, and which fingerprints are in any pair.

    The links number only those. `prints` is (seconds, lags), and the `peaks` are in seconds.
    """
    from scipy import fft

    count, size = len(prints), 2 * prints.shape[1]  # lags of half a sample
    prints = fft.rfft(prints)[:, : int(0.45 * prints.shape[1])]  # resampling is not exact above
    prints /= np.linalg.norm(prints, axis=1, keepdims=True)
    likeness, shifts = np.zeros((2, count, NEIGHBOURS))
    for j in range(count - 1):
        match = fft.irfft(prints[j + 1 :][:NEIGHBOURS] * prints[j].conj(), size) * (size / 2)
        top = match.argmax(axis=1)
        before, at, after = (match[np.arange(len(top)), (top + n) % size] for n in (-1, 0, 1))
        fraction = (after - before) / (2 * (2 * at - before - after) + 1e-30)
        likeness[j, : len(top)] = at
        shifts[j, : len(top)] = ((top + size // 2) % size - size // 2 + fraction) / 2
    earlier, later = np.meshgrid(np.arange(count), np.arange(NEIGHBOURS), indexing="ij")
    later = np.minimum(earlier + later + 1, count - 1)
    growth = shifts / rate + peaks[later] - peaks[earlier]
    best = likeness.max(axis=1)
    np.maximum.at(best, later, likeness)
    same = likeness >= SAME * np.sqrt(best[earlier] * best[later])
    same &= likeness >= np.sort(likeness)[:, [-LINKS]]
    # No change of talker moves a peak this far, so it counts between neighbours however unlike.
    leaps = (np.abs(growth) > TRAVEL) & (later - earlier <= 3)
    weights = np.where(same, 1, 0.8 * leaps) * (likeness > LIKE)
    kept = weights > 0
    linked = np.union1d(earlier[kept], later[kept])
    earlier, later = (np.searchsorted(linked, end[kept]) for end in (earlier, later))
    return Links(earlier, later, growth[kept], weights[kept]), linked


def _slip(links: Links, times: Array) -> tuple[Array, Array]:
    """The slip at `times` in two parts: one that bends, and one that jumps.

    Reweighted least squares first minimises the sum of the sizes of the links' errors, the jumps
    and the bends, which has one minimum. It then turns to their logarithms, which keeps few.
    """
    from scipy import sparse
    from scipy.linalg import solveh_banded

    each = sparse.eye_array(count := len(times), format="csr")
    steps, spans = each[1:] - each[:-1], each[links.later] - each[links.earlier]
    slopes = sparse.diags_array(1 / np.diff(times), format="csr") @ steps
    terms = [(spans, [[1, 1]]), (steps, [[0, 1]]), (slopes[1:] - slopes[:-1], [[1, 0]])]
    rows = sparse.vstack([sparse.kron(term, np.array(on)) for term, on in terms], format="csr")
    sizes = [term.shape[0] for term, _ in terms]
    targets = np.pad(links.growth / PRECISION, (0, sum(sizes[1:])))
    costs = np.repeat([1.0, JUMP_COST, BEND_COST], sizes)
    costs[: sizes[0]] = links.weights
    costs[sizes[0] : sizes[0] + sizes[1]] *= np.linspace(1, 1.01, sizes[1])  # no ties
    floors, weights = np.repeat([1, 0.02, 0.002], sizes), costs
    parts = np.zeros(2 * count)
    for step in range(60):
        normal = sparse.tril(rows.T @ (rows * weights[:, None]), format="coo")
        bands = np.zeros((np.max(normal.row - normal.col) + 1, 2 * count))
        bands[normal.row - normal.col, normal.col] = normal.data
        bands[0, :2] += 1  # both parts start at zero
        bands[0] += DAMPING
        parts = solveh_banded(bands, rows.T @ (weights * targets) + DAMPING * parts, lower=True)
        errors = np.hypot(rows @ parts - targets, floors)
        weights = costs / errors / (1 + errors / (10 * floors) * (step >= 40))
    return parts[::2] * PRECISION, parts[1::2] * PRECISION


def _without_ramps(times: Array, smooth: Array, jumps: Array, drift: float) -> tuple[Array, Array]:
    """Across a silence a ramp is as cheap as a jump, but no drift is so brief or so large."""
    from scipy.ndimage import median_filter

    slopes = median_filter(np.diff(smooth) / np.diff(times), 5, mode="mirror")
    possible = np.abs(slopes + drift) < MAX_DRIFT
    slopes[~possible] = np.median(slopes[possible]) if possible.any() else 0
    kept = np.cumsum(np.r_[0, slopes * np.diff(times)])
    return kept, smooth + jumps - kept


def _least_jump(links: Links, slip: Array) -> float:
    """What stands clear of the links' errors, which are larger where heads move."""
    errors = np.abs(slip[links.later] - slip[links.earlier] - links.growth)
    return float(np.clip(10 * np.quantile(errors, 0.9), *LEAST_JUMP))


def _runs(steps: Array, least: float) -> list[tuple[int, int, float]]:
    """The runs of `steps` of one sign that add up to `least`: first, one past the last, and sum."""
    signs = np.sign(steps) * (np.abs(steps) > least / 8)
    edges = np.flatnonzero(np.diff(signs, prepend=0, append=0)).tolist()
    runs = [(a, b, steps[a:b].sum()) for a, b in pairwise(edges) if signs[a]]
    return [run for run in runs if abs(run[2]) >= least]


def _clock(
    first: Array,
    other: Array,
    rate: int,
    steady: Clock,
    times: Array,
    smooth: Array,
    jumps: Array,
    least: float,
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
    knots = np.r_[0, times, len(first) / rate]
    ends = own[[0, -1]] + (1 + drifts[[0, -1]]) * (knots[[0, -1]] - times[[0, -1]])
    own = np.r_[ends[0], own, ends[1]]
    line = Clock(float(-own[0] / (1 + drifts[0])), float(drifts[0]))
    clock = replace(line, times=knots, slips=own - line.own_time(knots))
    for a, b, jump in runs:
        moment = _moment(first, other, rate, clock, jump, times[a] - 1.5, times[b] + 1.5)
        clock = clock.jumped(moment, jump)
        breaks.append(Break(moment, jump))
    return replace(clock, breaks=tuple(sorted(breaks)))


def _moment(
    first: Array, other: Array, rate: int, clock: Clock, jump: float, early: float, late: float
) -> float:
    """When `clock` jumps: the moment from which `other` matches `first` better with the jump."""
    start, stop = max(int(early * rate), 0), min(int(late * rate), len(first))
    half, gap, context = int(FINGERPRINT * rate / 2), int(max(-jump, 0) * rate), 8 * rate
    after = replace(clock, slips=clock.slips + jump)
    sides = [(clock, max(start - context, 0), start + rate), (after, stop - rate, stop + context)]
    before, since = (
        correlation(first[a:b], _heard(other, rate, side, a - half, min(b, len(first)) + half))
        for side, a, b in sides
    )
    matches = (
        correlation(before + since, _heard(other, rate, side, start - half, stop + half))
        * first[start:stop]
        for side in (clock, after)
    )
    without, with_it = (np.cumsum(match, dtype=float) for match in matches)
    gap = min(gap, len(without) - 1)
    return float(start + np.argmax(without[: len(without) - gap] - with_it[gap:])) / rate
