"""A second opinion on the count, where all talk at once.

There, neighbours blur into one place, and few moments belong to one talker. But a linear separator
does well. Asked for one source too many, it gives an output that is flat as noise is, that never
stands out, or that rises and falls with the others. Otherwise every output has a life of its own.
"""

import numpy as np

from flowbss.blocks.activity.voice_band import best_frames, few_channels, voice_spectra
from flowbss.blocks.frequency.alignment.align_permutations import AlignPermutations
from flowbss.blocks.frequency.finishing.project_back import ProjectBack
from flowbss.blocks.frequency.masks.white_band import MOST_CHANNELS
from flowbss.blocks.frequency.separators.per_bin_ica import PerBinIca
from flowbss.blocks.preprocessing.whiten import Whiten
from flowbss.blocks.spectral.stft import Istft, Stft
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import power_of
from flowbss.values.signals import Signal

# What each of `features` adds to the log odds that every output is a source, and the odds with
# none. They are fitted as those of `candidates.py` are.
ALL_SOURCES = np.array([-25.0, 7.9, 8.7]), -7.7
IN_STEP = 0.18  # a synchrony; two talkers stay under 0.22, and one who sways is over 0.27
ONE_VOICE = 100.0  # log odds against two sources, for each unit of it beyond that
HELD_NOTES = 0.2  # a tonality between that of noise or babble, 0.11, and that of music, 0.26
MUSIC = 2.0  # log odds, as music swings less than speech does
UNRELATED = 0.125  # a synchrony; with a source too many for the microphones, it is 0.13 to 0.25
ICA_ITERATIONS = 15  # half of the separation's own: the features need only rough outputs
FLOOR = 1e-3  # of the mean power, so that the logarithm of a pause does not outweigh the sound
TREND_FRAMES = 12  # on either side: what changes more slowly than that is a turn, not a syllable
LOUDNESS = 0.25  # the exponent of a point's power in its weight, so that noise counts less
HELD_FRAMES = 3  # 0.1 s, in which a voice's pitch moves and a note's does not
RIPPLE_BINS = 6  # on either side: harmonics lie closer than that, and formants do not


def odds_of_sources(mixture: Signal, count: int, noisiness: float = 0) -> float:
    """The log odds that `mixture` holds `count` sources, and not one less.

    Part of a loud noise can pass for a source, so they are less by `noisiness`, unless it is music.
    """
    power = separated(mixture, count)
    odds = float(features(power) @ ALL_SOURCES[0] + ALL_SOURCES[1])
    if count > 2:
        return odds
    odds -= ONE_VOICE * max(synchrony(power) - IN_STEP, 0)
    flattest = power[:, _swings(np.sqrt(power)).argmin()]
    return odds + (MUSIC if tonality(flattest) > HELD_NOTES else -noisiness)


def are_enough(mixture: Signal) -> bool:
    """Whether one source a channel explains `mixture`. A further one would sound in them all."""
    return synchrony(separated(mixture, min(mixture.channels, MOST_CHANNELS))) < UNRELATED


def separated(mixture: Signal, count: int) -> Array:
    """The power (bins, count, frames) of a linear separator's outputs."""
    few = Signal(few_channels(mixture), mixture.rate)
    white = Whiten(components=count)(Stft(sources=count, precision="single")(few))
    outputs = AlignPermutations()(PerBinIca(iterations=ICA_ITERATIONS, tolerance=0)(white))
    return np.asarray(power_of(voice_spectra(Istft()(ProjectBack()(outputs)))[0]) + 1e-20)


def features(power: Array) -> Array:
    """Of the worst output in each: its likeness to another, its swing, and its dominance."""
    amplitudes, count = np.sqrt(power), power.shape[1]
    likeness = _most_alike(amplitudes - amplitudes.mean(axis=2, keepdims=True))
    weights = amplitudes.sum(axis=1, keepdims=True)
    weights /= weights.mean(axis=2, keepdims=True)
    shares = np.sum(power / power.sum(axis=1, keepdims=True) * weights, axis=0)
    shares /= weights.sum(axis=0)
    return np.array([likeness, _swings(amplitudes).min(), best_frames(shares).min() * count**0.5])


def synchrony(power: Array) -> float:
    """How far any two outputs rise and fall together within a second, whichever is louder."""
    levels = np.log(power + FLOOR * power.mean(axis=2, keepdims=True))
    total = power.sum(axis=1, keepdims=True)
    weights = (total / total.mean(axis=2, keepdims=True)) ** LOUDNESS
    return _most_alike((levels - moving_average(levels.T, TREND_FRAMES).T) * weights)


def tonality(power: Array) -> float:
    """How well the fine structure of (bins, frames) under 2 kHz holds for 0.1 s, hum aside."""
    levels = np.log(power + FLOOR * power.mean())
    ripple = (levels - moving_average(levels, RIPPLE_BINS))[: len(levels) // 2]
    ripple -= ripple.mean(axis=1, keepdims=True)
    held = np.sum(ripple[:, HELD_FRAMES:] * ripple[:, :-HELD_FRAMES])
    return float(held / (np.sum(ripple**2) + 1e-20))


def _swings(amplitudes: Array) -> Array:
    """Each output's modulation depth: its envelope's standard deviation over its mean."""
    envelopes = amplitudes.mean(axis=0)
    return np.asarray(envelopes.std(axis=1) / envelopes.mean(axis=1))


def _most_alike(series: Array) -> float:
    """The greatest correlation between two outputs of (bins, outputs, frames)."""
    rows = series.swapaxes(0, 1).reshape(series.shape[1], -1)
    return float(np.max(np.corrcoef(rows) - np.eye(len(rows))))
