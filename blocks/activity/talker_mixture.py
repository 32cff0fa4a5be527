"""Finding the talkers in a minute or so of sound.

A mixture model starts with more classes than there can be talkers. Its priors change with time but
are shared by all bins, so a class is one place at every frequency. Classes that are likely one
talker are merged and the model is fitted again, until none are left.
"""

from typing import Any

import numpy as np

from flowbss.blocks.activity.candidates import Candidate, pairs_to_merge
from flowbss.blocks.activity.motion import Change, change_of
from flowbss.blocks.activity.pitch import pitch_histograms
from flowbss.blocks.activity.seeds import first_priors
from flowbss.blocks.activity.voice_band import LEAST_WEIGHT, VoiceBand, best_frames, signatures_of
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import LEAST_PRIOR, AngularMixture, summed_directions
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.linalg import multiply
from flowbss.values.activity import Activity

FIRST_STEPS, LATER_STEPS = 4, 2  # of EM: from the seeds, and after a merge, which changes little
SPARE_CLASSES = 2  # beyond the talkers who are expected, as noise or a second place may take one
DEEP_HZ = 1090  # under which a voice has most of its sound
# A turn lasts while a class's prior, and its share over that of its best frames, exceed the first
# pair. It counts only if somewhere they exceed the second, or another's sway would start one.
LASTS, COUNTS = (0.08, 0.08), (0.27, 0.18)
PAUSE_SECONDS = 0.6  # a shorter pause does not end a turn


class TalkerMixture:
    """The mixture model of a `band` under a `whitening`, with classes to spare for the
    `expected` number of talkers."""

    def __init__(self, band: VoiceBand, whitening: Array, expected: int | None = None) -> None:
        white = multiply(whitening, band.spectra)
        self._band, self.mixture = band, AngularMixture(white)
        self._priors = first_priors(band, white, (expected or 0) + SPARE_CLASSES)
        self.mixture.start(self._priors[None], band.onsets + LEAST_WEIGHT)
        self._fit(FIRST_STEPS)

    def settled(self, wanted: int | None = None) -> list[Candidate]:
        """The candidates, once no two are left to merge."""
        while pairs := pairs_to_merge(found := self.candidates(), wanted):
            self.merge(pairs)
        return found

    def merge(self, pairs: list[tuple[int, int]]) -> None:
        """Make one class of each pair, and fit again."""
        joins = np.eye(len(self._priors))
        for kept, merged in pairs:
            joins[kept, merged] = 1
        joins = np.delete(joins, [merged for _, merged in pairs], axis=0)
        shares = joins * self._priors.sum(axis=1)
        shares /= shares.sum(axis=1, keepdims=True)
        self.mixture.shapes = np.einsum("nk,fkij->fnij", shares, self.mixture.shapes)
        self._priors = joins @ self._priors
        self._fit(LATER_STEPS)

    def _fit(self, steps: int) -> None:
        weights = self._band.audible + LEAST_WEIGHT
        for _ in range(steps):
            self._priors = shared_step(self.mixture, self._priors, weights)

    def change(self) -> Change:
        """How much the classes' signatures change with time."""
        return change_of(self._band, self.mixture.planes, self.mixture.masks[:, :-1])

    def candidates(self) -> list[Candidate]:
        """What is known of each class but the background."""
        band, masks, priors = self._band, self.mixture.masks[:, :-1], self._priors[:-1]
        shares, energies = (
            np.einsum("fkt,ft->kt", masks, weights)
            for weights in (band.audible / len(masks), band.power)
        )
        sums = summed_directions(self.mixture.planes, masks, band.onsets)
        onsets = np.einsum("fkt,ft->fk", masks, band.onsets)[..., None]
        signatures = signatures_of(sums, onsets, channels := band.spectra.shape[1])
        usual = np.average(energies, axis=1, weights=shares * priors + 1e-12)
        by_bin = (masks @ band.audible[..., None] ** 2)[..., 0] + 1e-12
        traits: dict[str, Any] = {
            "signature": signatures.swapaxes(0, 1),
            "pitches": pitch_histograms(band, masks, priors),
            "dominance": best_frames(priors),
            "prominence": np.log10(usual / band.floor.sum() + 1e-12),
            "depth": by_bin[band.hz < DEEP_HZ].sum(axis=0) / by_bin.sum(axis=0),
            "coverage": best_frames(shares),
            "mass": shares.sum(axis=1) + 1e-9,
            "energy": energies.sum(axis=1, dtype=float) * band.peak**2,
            "turns": turns_of(shares, priors, band.times, channels),
        }
        return [
            Candidate(**{name: own[k] for name, own in traits.items()}) for k in range(len(priors))
        ]


def shared_step(mixture: AngularMixture, priors: Array, weights: Array) -> Array:
    """One step under `priors` (classes, frames) that all bins share. It returns the next ones."""
    mixture.shapes[:, -1] = np.eye(mixture.shapes.shape[-1])  # the background comes from all round
    mixture.step(priors[None], weights)
    shares = np.einsum("fkt,ft->tk", mixture.masks, weights) / weights.sum(axis=0)[:, None]
    return moving_average(shares, 1).T + LEAST_PRIOR


def turns_of(shares: Array, priors: Array, times: Array, channels: int) -> list[Array]:
    """Each class's turns (count, 2), from its `shares` of the audible points and its `priors`."""
    levels = moving_average(shares.T, 1).T / (best_frames(shares)[:, None] + 1e-20)
    leak = np.sqrt(2 / channels)  # more microphones mistake fewer points
    lasts, counts = ((priors > leak * p) & (levels > leak * level) for p, level in (LASTS, COUNTS))
    possible = Activity.from_frames(lasts, times, times[-1] + 1).without_pauses(PAUSE_SECONDS)
    return [
        turns[np.diff(np.searchsorted(times[plain], turns))[:, 0] > 0]
        for turns, plain in zip(possible.turns, counts, strict=True)
    ]
