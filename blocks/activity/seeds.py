"""A first guess at who sounds when, with room to spare.

A moment's signature is the mean of z z^H - I / M over its onsets, for the directions z in every
bin. It is about the sum of the signatures of those who sound then. So the moments that agree best
with one another give one seed, that is taken out of every moment, and the search goes on. An
overlap of two known talkers then leaves nothing, and a guest who says little stands out.
"""

from functools import reduce

import numpy as np

from flowbss.blocks.activity.voice_band import VoiceBand, signatures_of
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import LEAST_PRIOR
from flowbss.numerics.hermitian import packed_products
from flowbss.numerics.threads import map_chunks

MOMENT_FRAMES = 6  # about a syllable
COMPANIONS = 5  # moments that must agree with one: a second of sound
STEADY_HZ = 1500  # above this, the sway of a seated talker blurs the signature
FEWEST, MOST = 4, 12  # seeds: spare ones are merged later, but each costs time
WEAKEST = 0.1  # agreement, over that of the first seed; what is left then is chance
MEMBERSHIP = 0.7  # of the last companion's agreement, from which a moment belongs to a seed
FAINT, LOUD_QUANTILE = 0.3, 0.9  # a moment with less than this share of a loud one's is shrunk
SHARPNESS = 4  # the exponent of a likeness in a prior, so that each class starts with one talker
PLAIN_QUANTILE = 0.7  # of the moments: in those above, a seed plainly sounds
LEAST_AGREEMENT = 1e-3  # of a seed with itself, as one that is made of noise may have none
BACKGROUND = 0.03  # its prior, where a seed that plainly sounds has 1


def first_priors(band: VoiceBand, white: Array, fewest: int) -> Array:
    """(seeds + 1, frames), with the background last, for the whitened spectra of `band`."""
    likeness = seed_likeness(agreement(band, white), max(fewest, FEWEST))
    priors = np.maximum(likeness, 0) ** SHARPNESS
    priors = priors / (np.quantile(priors.max(axis=0), PLAIN_QUANTILE) + 1e-9) + LEAST_PRIOR
    priors = np.vstack([priors, np.full_like(priors[0], BACKGROUND)])
    priors /= priors.sum(axis=0)
    return priors.repeat(MOMENT_FRAMES, axis=1)[:, : white.shape[2]]


def agreement(band: VoiceBand, white: Array) -> Array:
    """The cosine of every two moments' signatures, shrunk where one of them is faint."""
    bins, channels, frames = white.shape
    starts = np.arange(0, frames, MOMENT_FRAMES)
    padding = (0, 0), (0, 0), (0, -frames % MOMENT_FRAMES)

    def of_bins(f: slice) -> Array:
        weights = band.onsets[f, None]
        scales = np.sqrt(weights) / (np.linalg.norm(white[f], axis=1, keepdims=True) + 1e-20)
        products = np.pad(packed_products(white[f] * scales), padding)
        sums = reduce(np.add, (products[..., n::MOMENT_FRAMES] for n in range(MOMENT_FRAMES)))
        counts = np.add.reduceat(weights, starts, axis=2)
        steady = np.minimum(STEADY_HZ / band.hz[f, None, None], 1).astype(np.float32)
        signatures = signatures_of(sums.mT, counts.mT, channels).mT
        return np.reshape(signatures * np.sqrt(steady), (-1, len(starts)))

    signatures = np.concatenate(map_chunks(of_bins, bins, channels**2 * frames // 2))
    products = signatures.T @ signatures
    squares = products.diagonal()
    norms = np.sqrt(squares + FAINT * np.quantile(squares, LOUD_QUANTILE) + 1e-12)
    return np.asarray(products / np.outer(norms, norms))


def seed_likeness(agreement: Array, fewest: int) -> Array:
    """How like each seed every moment is, (seeds, moments). No moment vouches for itself."""
    others, top = 1 - np.eye(len(agreement)), min(COMPANIONS, len(agreement))
    left, members, first = agreement, list[Array](), 0.0
    for count in range(max(MOST, fewest)):
        across = left * others
        support = np.partition(across, -top, axis=1)[:, -top:].mean(axis=1)
        first = max(first, support[best := support.argmax()])
        if count >= fewest and support[best] <= WEAKEST * first:
            break
        member = np.isin(np.arange(len(left)), [best, *across[best].argsort()[-top:]]) * 1.0
        for _ in range(2):
            likeness = across @ member / (others @ member + 1e-9)
            belongs = likeness >= MEMBERSHIP * np.sort(likeness)[-top]
            member = np.maximum(likeness, 0) * belongs + 1e-12
        members.append(member / member.sum())
        direction = left @ members[-1]
        left = left - np.outer(direction, direction) / (members[-1] @ direction + 1e-12)
    chosen = np.array(members)
    likeness = chosen @ (agreement * others) / (chosen @ others + 1e-9)
    with_itself = np.maximum(np.vecdot(likeness, chosen), LEAST_AGREEMENT)
    return np.asarray(likeness / np.sqrt(with_itself)[:, None])
