"""Counting and following talkers who walk while they all talk.

Over the whole recording, a walker looks like several people in several places, and one place may be
passed by two. Over two seconds, everyone is nearly still. So the count is that of most such
windows, and the model of the clearest one is carried along in small steps, forward and back.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from flowbss.blocks.activity.candidates import Candidate, source_odds
from flowbss.blocks.activity.talker_mixture import TalkerMixture, shared_step
from flowbss.blocks.activity.voice_band import LEAST_WEIGHT, VoiceBand
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import AngularMixture
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.hermitian import packed
from flowbss.numerics.linalg import multiply

WINDOW = 62  # frames: two seconds, in which a walker is nearly still
MOST_WINDOWS = 11  # that are counted, for speed
COUNT_QUANTILE = 0.7  # of the windows' counts: over the median, as a pause hides a talker
STRIDE, STEPS = 16, 4  # frames by which the model is carried on, and EM steps there
ONSET_SHARE = 0.8  # of a point's weight; a step holds too few onsets to go by them alone
BACKGROUND = 0.05  # its first prior, beside 1 for each talker
SHAPE_BINS = 2  # on either side, over which shapes are pooled, as a step holds few points
PLACE_BINS = 8  # the same for places: enough to average out the echoes
MEETING_STEPS = 2  # on either side, over which two places must stay near to have met
INERTIA = 2  # how many points' evidence the last shapes count as, so that a pause loses nobody
MET = 0.65  # a likeness of two places that talkers who keep apart do not reach
RETURNED = 0.25  # by which each must be more like its own earlier places than the other's


class Step(NamedTuple):
    """Each class's `shares` of some `frames`, and its place there as a unit vector."""

    frames: slice
    shares: Array
    places: Array


def count_at_once(band: VoiceBand, whitening: Array) -> int:
    """How many sources sound together. Near each other, or in a pause, two count as one."""
    counts = [np.sum(source_odds(found) > 0) for _, _, found in _windows(band, whitening)]
    return int(np.quantile(counts, COUNT_QUANTILE, method="nearest"))


def followed(band: VoiceBand, whitening: Array, count: int) -> Array:
    """Each talker's share of each frame, (count, frames)."""
    frames, steps = len(band.times), dict[int, Step]()
    middle, first = _clearest(band, whitening, count)
    for centres in range(middle, frames, STRIDE), range(middle, 0, -STRIDE):
        shapes = first
        for centre in centres:
            shapes, steps[centre] = _carried(shapes, band, whitening, centre)
    path, shares = [steps[centre] for centre in sorted(steps)], np.full((count, frames), 1e-9)
    for step, order in zip(path, uncrossed(np.array([each.places for each in path])), strict=True):
        shares[:, step.frames] += step.shares[order]
    return np.asarray(shares / shares.sum(axis=0))


def _carried(shapes: Array, band: VoiceBand, whitening: Array, centre: int) -> tuple[Array, Step]:
    """The model of the frames around `centre`, starting from the `shapes` of their neighbours."""
    part = band.part(frames := slice(max(centre - STRIDE, 0), centre + STRIDE))
    taper = np.hanning(len(part.times) + 2)[1:-1].astype(np.float32)
    weights = ONSET_SHARE * part.onsets + (1 - ONSET_SHARE) * part.audible + LEAST_WEIGHT
    weights *= np.sqrt(taper)
    mixture = AngularMixture(multiply(whitening, part.spectra))
    priors = np.ones((shapes.shape[1], len(taper)))
    mixture.shapes, priors[-1] = shapes, BACKGROUND
    for _ in range(STEPS):
        mixture.shapes = moving_average(mixture.shapes, SHAPE_BINS)
        priors = shared_step(mixture, priors, weights)
        evidence = (mixture.masks @ weights[..., None])[..., None]
        mixture.shapes = (evidence * mixture.shapes + INERTIA * shapes) / (evidence + INERTIA)
    smooth = moving_average(mixture.shapes[:, :-1] - np.eye(shapes.shape[-1]), PLACE_BINS)
    directions = packed(smooth[:: PLACE_BINS // 2])
    places = _unit(directions.swapaxes(0, 1).reshape(len(priors) - 1, -1))
    return mixture.shapes, Step(frames, priors[:-1] * taper**2, places)


def uncrossed(places: Array) -> Array:
    """The class of each talker at each step, from unit vectors (steps, classes, any) of `places`.

    Where two people pass each other, their classes tend to meet and turn back, which people seldom
    do. So two classes that met, and then each returned to where it came from, are exchanged.
    """
    steps, count = places.shape[:2]
    orders = np.tile(np.arange(count), (steps, 1))
    for pair in map(list, combinations(range(count), 2)):
        own = places[np.arange(steps)[:, None], orders[:, pair]]
        nearness = moving_average(np.vecdot(own[:, 0], own[:, 1]), MEETING_STEPS)
        meeting, apart = nearness.argmax(), np.maximum(MET - nearness, 0)[:, None, None] * own
        before, after = (_unit(side.sum(axis=0)) for side in np.split(apart, [meeting]))
        alike = before @ after.T
        returned = alike.diagonal().min() > max(alike[0, 1], alike[1, 0]) + RETURNED
        if nearness[meeting] > MET and returned:
            orders[meeting:, pair] = orders[meeting:, pair[::-1]]
    return orders


def _unit(rows: Array) -> Array:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-20))


def _clearest(band: VoiceBand, whitening: Array, count: int) -> tuple[int, Array]:
    """The middle and the shapes of the window whose `count` talkers are all clearest."""

    def clarity(window: tuple[int, TalkerMixture, list[Candidate]]) -> tuple[bool, float]:
        masses = sorted(candidate.mass for candidate in window[2])
        return len(masses) == count, masses[-count]

    middle, model, found = max(_windows(band, whitening, count), key=clarity)
    best = np.argsort([-candidate.mass for candidate in found])[:count]
    return middle, model.mixture.shapes[:, [*best, -1]]


def _windows(
    band: VoiceBand, whitening: Array, wanted: int | None = None
) -> Iterator[tuple[int, TalkerMixture, list[Candidate]]]:
    last = max(len(band.times) - WINDOW, 0)
    for start in np.linspace(0, last, min(2 * last // WINDOW + 1, MOST_WINDOWS)).astype(int):
        part = band.part(slice(start, start + WINDOW))
        model = TalkerMixture(part, whitening, wanted)
        yield start + len(part.times) // 2, model, model.settled(wanted)
