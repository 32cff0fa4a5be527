"""A short stand-in for a long recording, in which every talker is heard.

Evenly spaced excerpts would miss a guest who says little. These are chosen one at a time, each
adding most to the sum over frequencies of log det R, where R is the covariance of those chosen so
far (a greedy D-optimal design). Sound from a direction that is still missing adds the most, and
silence adds nothing. No channel's gain changes the choice.
"""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import covariance
from flowbss.numerics.stft import Framing
from flowbss.numerics.threads import map_ahead
from flowbss.recording.layout import Layout, ramp
from flowbss.values.piecewise import Piecewise
from flowbss.values.segments import Stretch
from flowbss.values.signals import Signal

FRAMES = 32  # in an excerpt, at least: a covariance needs more of them than there are channels
ENTRIES = 2048  # of each candidate's covariances, over all its frequencies: an hour has thousands
FEWEST_BINS, MOST_BINS = 2, 64  # one may hold only a hum, and more would only take longer
BAND = (100, 4000)  # Hz: where voices are strong
LOUD_QUANTILE = 0.9  # louder candidates count alike: a slammed door is worth only a sentence
LOADING = 1e-4  # a direction this far under a channel's mean power is as good as empty
FADE = 1 / 16  # of an excerpt, at either end: a sudden join would click


def excerpts_of(
    recording: Piecewise, layout: Layout, spoiled: Sequence[tuple[float, float]] = ()
) -> tuple[Signal, list[Stretch]]:
    """The most telling excerpts, faded and end to end, and where each one is from.

    They keep clear of the `spoiled` times as far as they can, as a fault seems most telling of all.
    """
    size, rate = layout.excerpt, recording.shape.rate
    spans = [(start, start + size) for start in range(0, recording.shape.length - size + 1, size)]
    starts, stops = np.reshape(spoiled, (-1, 2)).T * rate
    harm = np.array([np.sum(stops.clip(a, b) - starts.clip(a, b)) for a, b in spans])
    spans = list(compress(spans, harm <= np.sort(harm)[: layout.excerpts].max(initial=0)))
    covariances = np.array(
        [*map_ahead(partial(_covariances, rate=rate), recording.stretches(spans))]
    )
    chosen = [spans[n] for n in most_telling(covariances, layout.excerpts)]
    samples = np.stack(list(recording.stretches(chosen)), axis=1)
    stretches = [Stretch(a / rate, b / rate, n * size / rate) for n, (a, b) in enumerate(chosen)]
    faded = np.array(list(map(_faded, samples)))
    shape = recording.shape
    return Signal(faded, rate, names=shape.names, units=shape.units), stretches


def _faded(excerpts: Array) -> Array:
    """One channel's (excerpts, samples) end to end, each fading from and to their mean.

    They stay on the file's grid of values, by which `prepare` tells rounding from sound.
    """
    rise = ramp(np.arange(excerpts.shape[1]) / (FADE * excerpts.shape[1]))
    lost = (excerpts - excerpts.mean()) * (1 - rise * rise[::-1])
    levels = np.unique(excerpts)
    step = max(np.diff(levels).min(initial=np.ptp(levels) or 1), 1e-15 * np.abs(levels).max())
    return np.asarray(excerpts - step * np.rint(lost / step)).ravel()


def most_telling(covariances: Array, count: int) -> list[int]:
    """Which to take of (candidates, frequencies, channels, channels), in rising order."""
    powers = np.einsum("nfcc->nfc", covariances).real
    means = powers.mean(axis=0)
    gains = np.divide(1, np.sqrt(means), out=np.zeros_like(means), where=means > 0)
    levels = np.mean(powers * gains**2, axis=(1, 2))
    loud = np.quantile(levels, LOUD_QUANTILE) or 1
    weights = 1 / np.maximum(levels, loud)
    scaled = covariances * (gains[:, :, None] * gains[:, None])
    scaled *= weights[:, None, None, None]
    total, chosen = LOADING * np.eye(covariances.shape[-1]), list[int]()
    for _ in range(min(count, len(scaled))):
        volumes = np.array([np.linalg.slogdet(total + each)[1].sum() for each in scaled])
        volumes[chosen] = -np.inf
        chosen.append(int(volumes.argmax()))
        total = total + scaled[chosen[-1]]
    return sorted(chosen)


def _covariances(samples: Array, rate: float) -> Array:
    """(frequencies, channels, channels), at a few frequencies where voices are strong."""
    channels, length = samples.shape
    size = 1 << (length // FRAMES).bit_length() - 1
    spectra = Framing(size, size).analyse(samples - samples.mean(axis=1, keepdims=True))
    low, high = np.array(BAND) * size / max(rate, 2 * BAND[1])
    count = np.clip(ENTRIES // channels**2, FEWEST_BINS, MOST_BINS)
    return covariance(spectra[np.linspace(low, high, count).astype(int)])
