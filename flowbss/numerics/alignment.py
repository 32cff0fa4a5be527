"""Finding which output of each bin belongs to which source.

A source's share of a bin's power rises and falls as it does in other bins, and most like in bins
nearby (Sawada, Araki and Makino 2007). Bins are first aligned within narrow bands. The bands are
then joined, the surest pair first, so a doubtful band is decided last and against all the others
and cannot turn the rest of the spectrum over. Last, each bin is checked against its surroundings,
in time and in level: a held bass note keeps time with nothing, but only music has such peaks.
A low bin is also checked against its harmonics, as a voice's pitch may be alone in its band.
"""

from collections.abc import Callable
from functools import reduce
from typing import cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.assignment import agreeing_orders, best_orders
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.noise_floor import SILENT
from flowbss.numerics.presence import lulls
from flowbss.numerics.threads import map_chunks

BANDS, MOST_BANDS = 128, 512  # joining them costs the cube of their number
WIDEST_BAND = 32  # bins; past this there are more bands, as a wide one mixes unlike rhythms
PASSES = 2  # of checking each bin against its surroundings
LEVEL_PASSES = 4  # at most: they stop once no bin moves
LEVEL_WEIGHT = 0.1  # of one standard deviation in level, beside a correlation of 1 in time
LEVEL_REACH, MOST_LEVEL_REACH = 200, 20  # levels are smoothed over bins / 200, up to 20 either way
LEAST_ROUGHNESS = 0.01  # a variance of log levels, so that no smooth spectrum decides alone
LEVEL_EXPONENT = 0.25  # of a bin's power, as its weight in that variance: empty bins are rough
FLAT = 1e-3  # a series that varies less than this has no rhythm, and correlates with nothing
BIN_STRIDE = 4  # every fourth bin shows silence well enough, and skips the offset in the lowest
FEWEST_FRAMES = 8  # with fewer clear ones, all frames are used
PITCH_HZ = 1000  # the fundamentals lie under this, and hold most of a voice's energy
HARMONICS = 2, 3
GLIDE_HZ = 16  # how far a pitch moves within a frame
PITCH_WEIGHT = 1.5  # of each correlation with a harmonic, beside 1 for that with the other bands


def align(
    power: Array,
    by_level: bool = True,
    inertia: float = 0,
    frame_rate: float | None = None,
    bin_hz: float | None = None,
) -> Array:
    """For power or masks (bins, sources, frames): `order[f, n]` is source n's output in bin f.

    Masks have no level to go by. `inertia` is added to the correlation of two bands that are on
    one output already. With a `frame_rate`, long stretches of noise alone are left out. With
    `bin_hz`, the distance between bins, the harmonics count too.
    """
    clear = _clear_frames(power, frame_rate)
    bins, sources, frames = *power.shape[:2], int(clear.sum())
    width = 2 ** max(round(np.log2(max(min(bins / BANDS, WIDEST_BAND), bins / MOST_BANDS))), 0)
    profiles = np.zeros((-(-bins // width) * width, sources, frames), np.float32, like=power)
    levels = np.empty((bins, sources))

    def fill(part: slice) -> None:
        kept = np.compress(on_device_of(power, clear), power[part], axis=2)
        profiles[part], levels[part] = _profiles(kept), on_host(kept.mean(axis=2))

    map_chunks(fill, bins, sources * frames)
    bands = profiles.reshape(-1, width, sources, frames)
    own = _by_band(lambda part: on_host(part @ part.swapaxes(2, 3)), bands)
    order = _by_band(_within, bands, own)

    position = np.arange(len(bands), dtype=np.float32)
    nearness = 1 / (1 + np.abs(position[:, None] - position))
    as_given = np.eye(sources, dtype=np.float32)[order].mean(axis=1) * inertia**0.5
    features = np.concatenate(
        [_standardised(_by_band(_totals, bands, order)), on_device_of(bands, as_given)], axis=2
    )
    joined = _join(features, nearness)
    order = _compose(order, joined[:, None])
    for _ in range(PASSES):
        totals = _by_band(_totals, bands, order)
        nearby = on_device_of(bands, nearness) @ totals.reshape(len(bands), -1)
        surroundings = nearby.reshape(totals.shape)
        scores = _by_band(_scores, bands, own, order, surroundings)
        order = best_orders(scores)

    size = np.sqrt(np.mean(on_host(np.sum(surroundings**2, axis=2)), axis=1)) + 1e-6
    correlations = (scores / size[:, None, None, None]).reshape(-1, sources, sources)[:bins]
    order = order.reshape(-1, sources)[:bins]
    if bin_hz and (low := min(int(PITCH_HZ / bin_hz), bins // max(HARMONICS) - 1)) > 1:
        sound = np.compress(on_device_of(power, clear), power[: max(HARMONICS) * low], axis=2)
        correlations[:low] += PITCH_WEIGHT * _pitch_scores(sound, order, bin_hz)
        order = best_orders(correlations)
    for _ in range(LEVEL_PASSES if by_level else 0):
        before = order
        order = best_orders(correlations + _level_scores(levels, order))
        if np.array_equal(order, before):
            break
    return order


def _by_band(work: Callable[..., Array], *arrays: Array) -> Array:
    """`work` on the arrays' first axis, in parallel."""
    parts = map_chunks(lambda b: work(*(a[b] for a in arrays)), len(arrays[0]), arrays[0][0].size)
    return np.concatenate(parts)


def _clear_frames(power: Array, frame_rate: float | None) -> Array:
    """Which frames lie clear of the ends, of digital silence and of lulls.

    Sound that is cut off follows no mixing model, and in a bin with one source it would decide.
    Noise is shared out anew in every bin, and a long stretch of it would drown the sources' rhythm.
    """
    some = power[min(BIN_STRIDE, len(power)) - 1 :: BIN_STRIDE]
    total = on_host(some.sum(axis=0).sum(axis=0))
    silent = np.pad(total < SILENT * total.mean(), 1, constant_values=True)
    clear = moving_average(silent.astype(float), 2)[1:-1] == 0
    if frame_rate and clear.any():
        clear[clear] = ~lulls(total[clear], frame_rate)
    return np.asarray(clear if clear.sum() >= FEWEST_FRAMES else np.ones_like(clear))


def _profiles(power: Array) -> Array:
    """Each output's share of its bin over time. A silent frame is shared out evenly."""
    shares = _over_mean(power) + 1e-9
    shares /= shares.sum(axis=1, keepdims=True)
    return _standardised(shares)


def _standardised(series: Array) -> Array:
    """Zero mean and unit norm over time, so that inner products are correlations."""
    centred = series - series.mean(axis=-1, keepdims=True)
    centred /= np.sqrt(np.einsum("...t,...t->...", centred, centred))[..., None] + FLAT
    return cast(Array, centred)


def _within(bands: Array, own: Array) -> Array:
    """Orders (bands, width, sources) that agree within each band: align pairs, then their pairs."""
    count, width, sources, frames = bands.shape
    order = np.tile(np.arange(sources), (count * width, 1))
    groups = bands.reshape(-1, sources, frames)
    while len(groups) > count:
        lower, upper = groups[::2], groups[1::2]
        permutation = best_orders(on_host(lower @ upper.swapaxes(1, 2)))
        groups = lower + upper[np.arange(len(permutation))[:, None], permutation]
        halves = order.reshape(len(permutation), 2, -1, sources)
        halves[:, 1] = _compose(halves[:, 1], permutation[:, None])
    order = order.reshape(count, width, sources)
    return best_orders(_scores(bands, own, order, groups)) if width > 2 else order


def _join(profiles: Array, nearness: Array) -> Array:
    """Orders (bands, sources) that agree across bands."""
    count, sources, frames = profiles.shape
    flat = profiles.reshape(-1, frames)
    similarity = on_host(flat @ flat.T).reshape(count, sources, count, sources).swapaxes(1, 2)
    return agreeing_orders(similarity, nearness)


def _totals(bands: Array, order: Array) -> Array:
    """Each source's profiles added up over each band, (bands, sources, frames)."""
    count, width, sources, frames = bands.shape
    picks = np.eye(sources, dtype=np.float32)[order].swapaxes(1, 2).reshape(count, sources, -1)
    return on_device_of(bands, picks) @ bands.reshape(count, width * sources, frames)


def _scores(bands: Array, own: Array, order: Array, targets: Array) -> Array:
    """[band, bin, n, j]: how well output j fits target n, less the bin's `own` part in that."""
    count, width, sources, frames = bands.shape
    scores = on_host(bands.reshape(count, -1, frames) @ targets.swapaxes(1, 2))
    scores = scores.reshape(count, width, sources, sources).swapaxes(2, 3)
    return np.asarray(scores - np.take_along_axis(own, order[..., None], axis=2))


def _pitch_scores(power: Array, order: Array, bin_hz: float) -> Array:
    """[bin, n, j]: how well output j's amplitude follows source n's in the harmonics and next door.

    The scores are for the bins whose harmonics all lie in `power`.
    """
    bins, low = len(power), len(power) // max(HARMONICS)
    ordered = power[np.arange(bins)[:, None], order[:bins]]
    own, reach = _envelopes(power[:low]), max(round(GLIDE_HZ / bin_hz), 1)
    in_order = own[np.arange(low)[:, None], order[:low]]
    targets = _standardised(moving_average(in_order, reach) * (2 * reach + 1) - in_order)
    for harmonic in HARMONICS:
        targets += _envelopes(moving_average(ordered, harmonic - 1)[::harmonic][:low])
    return on_host(targets @ own.swapaxes(1, 2))


def _envelopes(power: Array) -> Array:
    return _standardised(np.sqrt(_over_mean(power)))


def _over_mean(power: Array) -> Array:
    """Each bin's power over its mean. An empty bin stays 0."""
    mean = power.mean(axis=(1, 2), keepdims=True)
    return cast(Array, power / np.where(mean > 0, mean, 1))


def _level_scores(levels: Array, order: Array) -> Array:
    """[bin, n, j]: how well output j's level fits source n's spectrum, given how rough that is."""
    levels = np.log(levels + 1e-20 * levels.max() + 1e-300)
    spectra = _compose(levels, order)
    smooth = moving_average(spectra, min(max(len(levels) // LEVEL_REACH, 1), MOST_LEVEL_REACH))
    audible = np.exp(LEVEL_EXPONENT * (reduce(np.maximum, smooth.T) - smooth.max()))
    roughness = audible @ (spectra - smooth) ** 2 / audible.sum() + LEAST_ROUGHNESS
    misfit = (levels[:, None] - smooth[..., None]) ** 2 / roughness[:, None]
    return np.asarray(-LEVEL_WEIGHT * misfit)


def _compose(order: Array, permutation: Array) -> Array:
    return np.take_along_axis(order, permutation, axis=-1)
