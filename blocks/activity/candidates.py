"""Possible talkers, and the two questions about them: are two the same, and is one just noise?

Each answer is a logistic regression, fitted on simulated and measured rooms with talkers whom no
benchmark scores: conversations, short clips, and scenes in which all talk at once.
benchmarks/counting.py fits them anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average

# What each of `pair_features` adds to the log odds of one talker, and the odds with none.
SAME_TALKER = np.array([9.4, 3.8, 7.1, -12.0]), -0.3
# The same for a source as against noise, by `source_features`. Noise has the pauses to itself,
# stays near the floor, and clatters in a few high bins.
IS_SOURCE = np.array([-19.7, 15.5, 17.6, 8.1]), -8.6
SYLLABLE = 3.0  # the mass of one; less, beside talkers who say much, is a click or an echo's end
LITTLE = 0.02  # of the greatest mass; with more, a class in a short clip may still be a talker
ROUND = 4.0  # log odds under the best pair's, down to which pairs merge before the next fit
WHEN_TOLD = 4.0  # log odds that two sources gain, if fewer are wanted than were found
RIPPLE_BINS = 6  # on either side: a room's echoes vary within 100 Hz, and a direction does not
RIPPLE_BAND = 90  # bins, up to 1.5 kHz: there the echoes hold while a talker sways


@dataclass(frozen=True)
class Candidate:
    """One class of the mixture model.

    `signature` (bins, channels^2) is where it sounds from, and `pitches` a histogram of its
    fundamental. `dominance` is its share of its best frames: near 1, unless it only picks up what
    others leave. `prominence` is how far it rises over the noise floor, in bels. `depth` is the
    share of it that lies under 1.1 kHz, and `coverage` the share of the bins that it fills at best.
    `mass` is how much sound speaks for it, `energy` how much it makes, and `turns` (count, 2) when.
    `sightings` counts the segments of a long recording that found it.
    """

    signature: Array
    pitches: Array
    dominance: float
    prominence: float
    depth: float
    coverage: float
    mass: float
    energy: float
    turns: Array
    sightings: int = 1

    def joined(self, other: "Candidate") -> "Candidate":
        share = other.mass / (mass := self.mass + other.mass)
        return Candidate(
            self.signature + share * (other.signature - self.signature),
            self.pitches + other.pitches,
            max(self.dominance, other.dominance),
            self.prominence + share * (other.prominence - self.prominence),
            self.depth + share * (other.depth - self.depth),
            max(self.coverage, other.coverage),
            mass,
            self.energy + other.energy,
            np.vstack([self.turns, other.turns]),
            self.sightings + other.sightings,
        )


def source_odds(candidates: Sequence[Candidate]) -> Array:
    """The log odds that each is a source, and not noise."""
    masses = np.array([candidate.mass for candidate in candidates])
    trifling = masses < min(SYLLABLE, LITTLE * masses.max())
    return np.where(trifling, -np.inf, source_features(candidates) @ IS_SOURCE[0] + IS_SOURCE[1])


def source_features(candidates: Sequence[Candidate]) -> Array:
    """Each one's dominance, prominence, depth, and coverage over the greatest: (count, 4)."""
    features = np.array([(c.dominance, c.prominence, c.depth, c.coverage) for c in candidates])
    features[:, -1] /= features[:, -1].max() + 1e-20
    return features


def sources_among(candidates: Sequence[Candidate], fewest: int = 1) -> list[Candidate]:
    """Those that are no noise, or else the likeliest `fewest`, with the loudest first."""
    odds = source_odds(candidates)
    likeliest = np.argsort(-odds, kind="stable")[: max(int(np.sum(odds > 0)), fewest)]
    return sorted((candidates[n] for n in likeliest), key=lambda source: -source.energy)


def same_talker_odds(candidates: Sequence[Candidate]) -> Array:
    """The log odds that two are one talker, for every pair.

    Every segment is one more chance of a stray class, so one that was seldom seen is likelier to
    belong to a talker who often was.
    """
    sightings = [candidate.sightings for candidate in candidates]
    often, seldom = np.maximum.outer(sightings, sightings), np.minimum.outer(sightings, sightings)
    odds = pair_features(candidates) @ SAME_TALKER[0] + SAME_TALKER[1]
    return np.asarray(odds + np.log(often) / seldom)


def pair_features(candidates: Sequence[Candidate]) -> Array:
    """How alike every two are in place, in echoes and in pitch, and their lesser dominance."""
    signatures = np.stack([candidate.signature for candidate in candidates], axis=1)
    low = signatures[:RIPPLE_BAND]
    ripples = low - moving_average(low, RIPPLE_BINS)
    pitches = np.sqrt([[candidate.pitches for candidate in candidates]])
    dominance = [candidate.dominance for candidate in candidates]
    alike = map(_cosines, (signatures, ripples, pitches))
    return np.stack([*alike, np.minimum.outer(dominance, dominance)], axis=-1)


def _cosines(traits: Array) -> Array:
    """Between the candidates along the middle axis."""
    rows = traits.swapaxes(0, 1).reshape(traits.shape[1], -1)
    products = rows @ rows.T
    return np.asarray(products / np.sqrt(np.outer(*[products.diagonal()] * 2) + 1e-20))


def pairs_to_merge(candidates: Sequence[Candidate], wanted: int | None) -> list[tuple[int, int]]:
    """The likeliest pairs to be one talker, with no candidate in two. `wanted` sources stay."""
    odds, count = same_talker_odds(candidates), len(candidates)
    spare = count - 1
    if wanted:
        sources = source_odds(candidates) > 0
        odds[np.outer(sources, sources)] += WHEN_TOLD if sources.sum() > wanted else -np.inf
        spare = min(count - wanted, max(sources.sum() - wanted, 1))
    odds[np.tril_indices(count)] = -np.inf
    least, pairs = max(odds.max() - ROUND, 0), list[tuple[int, int]]()
    while len(pairs) < spare and odds.max() > least:
        pairs.append(pair := divmod(int(odds.argmax()), count))
        odds[list(pair)] = odds[:, list(pair)] = -np.inf
    return pairs


def linked(candidates: Sequence[Candidate], wanted: int | None) -> list[Candidate]:
    """The candidates of many stretches, with those of one talker joined."""
    left = dict(enumerate(candidates))
    while pairs := pairs_to_merge(list(left.values()), wanted):
        keys = list(left)
        for kept, merged in pairs:
            left[keys[kept]] = left[keys[kept]].joined(left.pop(keys[merged]))
    return list(left.values())
