"""Counting and following talkers who walk while they all talk.

Over the whole recording, a walker looks like several people in several places, and one place may be
passed by two. Over two seconds, everyone is nearly still. So the count is that of most such
windows, and the model of the clearest one is carried along in small steps, forward and back.
"""

from collections.abc import Iterator

import numpy as np

from flowbss.blocks.activity.candidates import Candidate, source_odds
from flowbss.blocks.activity.census import Census, shared_step
from flowbss.blocks.activity.voice_band import VoiceBand
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import AngularMixture
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import multiply

WINDOW = 62  # frames: two seconds
MOST_WINDOWS = 11
STRIDE, STEPS = 16, 4  # frames by which the model is carried on, and EM steps there
INERTIA = 2  # how many points' evidence the last shapes count as, so that a pause loses nobody


def count_at_once(band: VoiceBand, whitening: Array) -> int:
    """How many sources sound together in most windows."""
    counts = [np.sum(source_odds(found) > 0) for _, _, found in _windows(band, whitening)]
    return int(np.ceil(np.median(counts)))


def followed(band: VoiceBand, whitening: Array, count: int) -> Array:
    """Each talker's share of each frame, (count, frames)."""
    white, frames = multiply(whitening, band.spectra), len(band.times)
    weights = 0.8 * band.onsets + 0.2 * band.audible + np.float32(0.02)
    middle, first = _clearest(band, whitening, count)
    shares = np.full((count, frames), 1e-9)
    for centres in range(middle, frames, STRIDE), range(middle, 0, -STRIDE):
        shapes = first
        for centre in centres:
            span = slice(max(centre - STRIDE, 0), centre + STRIDE)
            taper = np.hanning(weights[:, span].shape[1] + 2)[1:-1].astype(np.float32)
            shapes, priors = _carried(shapes, white[..., span], weights[:, span] * np.sqrt(taper))
            shares[:, span] += priors[:-1] * taper**2
    return np.asarray(shares / shares.sum(axis=0))


def _carried(shapes: Array, white: Array, weights: Array) -> tuple[Array, Array]:
    """The shapes and priors of some frames, starting from the `shapes` of their neighbours."""
    mixture, priors = AngularMixture(white), np.ones((shapes.shape[1], white.shape[2]))
    mixture.shapes, priors[-1] = shapes, 0.05
    for _ in range(STEPS):
        mixture.shapes = moving_average(mixture.shapes, 2)
        priors = shared_step(mixture, priors, weights)
        evidence = (mixture.masks @ weights[..., None])[..., None]
        mixture.shapes = (evidence * mixture.shapes + INERTIA * shapes) / (evidence + INERTIA)
    return mixture.shapes, priors


def _clearest(band: VoiceBand, whitening: Array, count: int) -> tuple[int, Array]:
    """The middle and the shapes of the window whose `count` talkers are all best heard."""

    def clarity(window: tuple[int, Census, list[Candidate]]) -> tuple[bool, float]:
        masses = sorted(candidate.mass for candidate in window[2])
        return len(masses) == count, masses[-count]

    middle, census, found = max(_windows(band, whitening, count), key=clarity)
    best = np.argsort([-candidate.mass for candidate in found])[:count]
    return middle, census.mixture.shapes[:, [*best, -1]]


def _windows(
    band: VoiceBand, whitening: Array, wanted: int | None = None
) -> Iterator[tuple[int, Census, list[Candidate]]]:
    last = max(len(band.times) - WINDOW, 0)
    for start in np.linspace(0, last, min(2 * last // WINDOW + 1, MOST_WINDOWS)).astype(int):
        part = band.part(slice(start, start + WINDOW))
        census = Census(part, whitening, (wanted or 0) + 2)
        yield start + len(part.times) // 2, census, census.settled(wanted)
