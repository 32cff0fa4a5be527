"""Measuring how far one recorder's clock has slipped against another's, whoever is talking.

Each second of the two recordings has a cross-correlation, which is a fingerprint of the room as
heard from whoever is sounding. Another talker has another fingerprint, whereas a slip only moves
the same one along. So two seconds j and k with one fingerprint measure slip[k] - slip[j], and a
change of talker measures nothing. Such a pair of seconds is a link.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.clocks import MAX_OFFSET, TRAVEL, Clock
from flowbss.numerics.correlation import correlation, place_of

FINGERPRINT = 0.128  # seconds of a cross-correlation around its peak, which hold the early echoes
NEARBY = 0.4  # seconds from the last peak in which the next is looked for first, as that is cheap
CLEAR = 6  # standard deviations: a peak that chance does not reach
SEARCH_EVERY = 3  # seconds without a clear peak: a search far off is dear, and most are only pauses
TRIAL = 12  # seconds in which a peak that is further off must prove itself
# It does so if it is clear in over 2 + 4 x as many of them as the old one. A sound that is only
# played twice leaves the old one clear as well.
TRIAL_LEAST, TRIAL_FACTOR = 2, 4
NEIGHBOURS = 48  # the later seconds that each is compared with, to reach a talker's next turn
EXACT_BAND = 0.45  # of the rate: resampling is not exact above it
LIKE = 0.25  # a correlation of two fingerprints that chance does not reach
SAME = 0.85  # of the best correlations that the two have with any other: they are one talker's
LINKS = 8  # of a second's best matches, so that a monologue does not outweigh all else
LEAP_REACH = 3  # fingerprints apart, up to which a peak that has moved far is a link by itself
LEAP_WEIGHT = 0.8  # of such a link: it is only as exact as the talkers' delays are alike


class Recordings(NamedTuple):
    """The `first` recording and an `other`, both whitened, (samples,), at one nominal `rate`."""

    first: Array
    other: Array
    rate: int

    def retimed(self, clock: Clock, start: int, stop: int, lag: float = 0) -> Array:
        """The other at those samples of the first, and `lag` samples on."""
        from flowbss.numerics.interpolation_kernels import interpolated

        times = clock.own_time(np.arange(start, stop) / self.rate)
        return interpolated(self.other, times * self.rate + lag)


class Links(NamedTuple):
    """Pairs of seconds, and by how many seconds the slip grew from the `earlier` to the `later`."""

    earlier: Array
    later: Array
    growth: Array
    weights: Array


def fingerprints(recordings: Recordings, clock: Clock) -> Iterator[tuple[float, float, Array]]:
    """For each second with a clear peak: its middle, the peak's lag, and the fingerprint."""
    first, other, rate = recordings
    half = int(FINGERPRINT * rate / 2)
    reach = int(NEARBY * rate) + half
    starts = range(0, len(first) - rate + 1, rate)

    def peak_near(start: int, lag: float) -> tuple[float, Array] | None:
        near = recordings.retimed(clock, start - reach, start + rate + reach, lag)
        match = correlation(first[start : start + rate], near)
        peak = half + int(np.abs(match[half:-half]).argmax())
        is_clear = abs(match[peak]) > CLEAR * np.sqrt(np.mean(match**2))
        lag += (peak - reach) * (1 + clock.drift)
        return (lag, match[peak - half : peak + half]) if is_clear else None

    def far_lag(start: int, lag: float) -> float:
        """Of the best match within MAX_OFFSET, or `lag` itself in a silence."""
        due = round(clock.own_time(start / rate) * rate)
        probe = first[start : start + rate]
        place = place_of(probe, other, due + round(lag), int(MAX_OFFSET * rate))
        return lag if place is None else place - due

    def lag_after_loss(second: int, lag: float, has_matched: bool) -> float:
        start, trial = starts[second], starts[second + 1 :][:TRIAL]

        def clear_in(lag: float) -> set[int]:
            return {later for later in trial if peak_near(later, lag)}

        if not peak_near(start, new := far_lag(start, lag)):
            return lag
        support = clear_in(new)
        if len(support) <= TRIAL_LEAST + TRIAL_FACTOR * len(clear_in(lag)) * has_matched:
            return lag
        # Two lags that match at once show a sound that is played twice. The true one lasts longer.
        rivals = {rival: clear_in(rival) for rival in {far_lag(later, lag) for later in trial}}
        better = [x for x, clear in rivals.items() if clear & support and len(clear) > len(support)]
        return max(better, key=lambda rival: len(rivals[rival]), default=new)

    lag, misses = 0.0, 0
    for second, start in enumerate(starts):
        found = peak_near(start, lag)
        if not found and misses % SEARCH_EVERY == 1:
            lag = lag_after_loss(second, lag, has_matched=misses < second)
            found = peak_near(start, lag)
        misses = 0 if found else misses + 1
        if found:
            lag, fingerprint = found
            yield second + 0.5, lag / rate, fingerprint


def links_of(prints: Array, peaks: Array, rate: int) -> tuple[Links, Array]:
    """The pairs of fingerprints that match, and which fingerprints are in any pair.

    The links number only those. `prints` is (seconds, lags), and the `peaks` are in seconds.
    """
    likeness, shifts = _compared(prints)
    earlier, ahead = np.meshgrid(np.arange(len(prints)), np.arange(NEIGHBOURS), indexing="ij")
    later = np.minimum(earlier + ahead + 1, len(prints) - 1)
    growth = shifts / rate + peaks[later] - peaks[earlier]
    best = likeness.max(axis=1)
    np.maximum.at(best, later, likeness)
    same = likeness >= SAME * np.sqrt(best[earlier] * best[later])
    same &= likeness >= np.sort(likeness)[:, [-LINKS]]
    # No change of talker moves a peak this far, so it counts between neighbours however unlike.
    leaps = (np.abs(growth) > TRAVEL) & (later - earlier <= LEAP_REACH)
    weights = np.where(same, 1, LEAP_WEIGHT * leaps) * (likeness > LIKE)
    kept = weights > 0
    linked = np.union1d(earlier[kept], later[kept])
    earlier, later = np.searchsorted(linked, np.array([earlier[kept], later[kept]]))
    return Links(earlier, later, growth[kept], weights[kept]), linked


def _compared(prints: Array) -> tuple[Array, Array]:
    """Each fingerprint's best correlation with the next ones, and the shift in samples that gives
    it, by a parabola through the peak. Both are (seconds, NEIGHBOURS)."""
    from scipy import fft

    count, size = len(prints), 2 * prints.shape[1]  # lags of half a sample
    spectra = fft.rfft(prints)[:, : int(EXACT_BAND * prints.shape[1])]
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
    likeness, shifts = np.zeros((2, count, NEIGHBOURS))
    for j in range(count - 1):
        match = fft.irfft(spectra[j + 1 :][:NEIGHBOURS] * spectra[j].conj(), size) * (size / 2)
        top = match.argmax(axis=1)
        before, at, after = (match[np.arange(len(top)), (top + n) % size] for n in (-1, 0, 1))
        fraction = (after - before) / (2 * (2 * at - before - after) + 1e-30)
        likeness[j, : len(top)] = at
        shifts[j, : len(top)] = ((top + size // 2) % size - size // 2 + fraction) / 2
    return likeness, shifts
