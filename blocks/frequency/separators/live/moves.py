"""Telling that a talker has moved, and when, from what the separated outputs still share."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import power_of

MOVE_EVIDENCE = 0.04  # talkers who keep still mostly give under 0.02
SHORTEST_STAY = 6  # frames on either side of a move: fewer agree by chance
FAINT = 0.015  # of an output's mean power: a moment that is fainter says little
LOUDNESS_EXPONENT = 0.125  # of a bin's power: bins with only noise count less, and no bin rules


def leaks(outputs: Array, frames: Array) -> Array:
    """What each pair of `outputs` has in common, (bins * pairs, frames), more so in loud bins.

    Both are (bins, rows, frames). Between sources that are apart, it averages to zero.
    """
    first, second = np.triu_indices(outputs.shape[1], 1)
    outputs = outputs / np.sqrt(power_of(outputs).mean(axis=2, keepdims=True))
    power = power_of(outputs) + np.float32(FAINT)
    shared = outputs[:, first] * outputs[:, second].conj()
    weights = power_of(frames).mean(axis=(1, 2), keepdims=True) ** LOUDNESS_EXPONENT
    shared *= weights / np.sqrt(np.mean(weights**2)) / (power[:, first] + power[:, second])
    return np.asarray(shared.reshape(-1, outputs.shape[2]))


def change_point(features: Array, ages: Array) -> tuple[float, int]:
    """How surely `features` (features, frames) have changed, and the age of the last frame before.

    No demixer fits two places at once, so each leaves a leak of its own: frames since a move agree
    with each other, and not with those before it. `ages` must rise.
    """
    count = len(ages)
    apart = np.abs(ages[:, None] - ages) > 1  # neighbours overlap, and agree for that reason
    agreement = (features.T @ features.conj()).real / len(features) * apart
    splits = np.arange(SHORTEST_STAY, count - SHORTEST_STAY + 1)
    late = (np.arange(count) < splits[:, None]).astype(float)
    within, across = (
        (late @ agreement * side).sum(axis=1) / (late @ apart * side).sum(axis=1)
        for side in (late, 1 - late)
    )
    evidence = (within - across) * splits * (count - splits) / count
    return float(evidence.max()), int(ages[splits[evidence.argmax()]])
