"""By exactly how much a microphone's gain changed."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import covariance
from flowbss.numerics.stft import Framing, fast_size

FRAME_SECONDS = 0.128  # long enough to tell a place by, and short enough for many frames a side
BAND = (100, 3000)  # Hz: where voices stand over the noise
MOST_CHANNELS = 4  # the covariances of more would need more frames than a side has
SEARCH_DB = 5  # around the guess, which is rough, as it comes from the levels
CLOSE_ENOUGH = 0.03  # added to each bin's divergence, so that no one perfect match decides


def gain_ratio(before: Array, after: Array, channel: int, guess: float, rate: float) -> float:
    """The channel's gain `after` over that `before`, both (channels, samples), near a `guess`.

    Levels depend on who talks. How the microphones' signals go together does so far less, so this
    is the ratio that brings each bin's two covariances A and B closest, by the divergence
    log det((A + B) / 2) - log det(A B) / 2. The bins that come closest count most.
    """
    from scipy.optimize import minimize_scalar

    live = np.flatnonzero((np.ptp(before, axis=1) > 0) & (np.ptp(after, axis=1) > 0)).tolist()
    order = [channel, *(n for n in live if n != channel)][:MOST_CHANNELS]
    if len(order) < 2:
        return guess
    levels = before[order].std(axis=1, keepdims=True) + 1e-300
    first, second = (_covariances(side[order] / levels, rate) for side in (before, after))

    def divergence(db: float) -> float:
        gains = np.append(10 ** (-db / 20), np.ones(len(order) - 1))
        undone = second * np.outer(gains, gains)
        both, a, b = np.linalg.slogdet([(first + undone) / 2, first, undone])[1]
        return float(np.log(both - (a + b) / 2 + CLOSE_ENOUGH).sum())

    bounds = 20 * np.log10(guess) + np.array([-SEARCH_DB, SEARCH_DB])
    return float(10 ** (minimize_scalar(divergence, bounds=bounds).x / 20))


def _covariances(samples: Array, rate: float) -> Array:
    """(bins, channels, channels), at a power of 1 in the channels after the first."""
    size = fast_size(FRAME_SECONDS * rate)
    low, high = (np.array(BAND) * size / rate).astype(int)
    spectra = Framing(size, size // 2).analyse(samples)[low:high]
    spectra /= np.linalg.norm(spectra[:, 1:], axis=1, keepdims=True) ** 0.5 + 1e-30
    covariances = covariance(spectra)
    covariances /= np.einsum("fcc->f", covariances[:, 1:, 1:]).real[:, None, None] + 1e-30
    return covariances + 1e-7 * np.eye(len(samples))
