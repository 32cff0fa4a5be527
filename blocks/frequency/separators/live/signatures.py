"""Where a class of the mixture sounds from, as a vector, and where a new class should start."""

import numpy as np

from flowbss.blocks.frequency.separators.live.voice_memory import BAND, VoiceMemory
from flowbss.numerics import Array
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.hermitian import packed, trace
from flowbss.numerics.linalg import adjoint

STEADY_HZ = 1500  # above this, the sway of a seated talker blurs the signature
SHRINKAGE = 1.5  # points of diffuse sound that each band starts from, so that an empty one is zero
TRIAL_FRAMES = 32  # the latest, about 2 s, in which a newcomer is looked for
STRONGEST_SEED = 0.8  # of a frame's prior: the known classes keep the rest, and can win it back


def signatures(memory: VoiceMemory, sums: Array, counts: Array) -> Array:
    """A row for each of the `sums` of z z^H (bands, rows, channels^2) over `counts` points.

    It is their mean less that of diffuse sound, averaged with the bands on either side.
    """
    diffuse = packed(memory.diffuse / (trace(memory.diffuse) + 1e-20))[:, None]
    weights = np.sqrt(np.minimum(STEADY_HZ / memory.hz, 1)).astype("f")[:, None, None]
    means = (sums - counts[..., None] * diffuse) / (counts[..., None] + SHRINKAGE) * weights
    rows = moving_average(means, 1).swapaxes(0, 1)
    return np.asarray(rows.reshape(len(rows), diffuse.size))


def newcomer_prior(memory: VoiceMemory, planes: Array, known: Array) -> Array:
    """A new class's first share of each slot, for the memory's directions as `planes`.

    It is high in the recent frames that agree best with one another, once the `known` talkers'
    signatures are projected out of theirs. Those are the leading eigenvector of the agreements.
    """
    slots = np.argsort(memory.ages)[:TRIAL_FRAMES]
    recent = planes.reshape(*planes.shape[:3], -1, BAND)[..., slots, :]
    onsets = memory.frames.onsets[:, slots]
    z = (recent[:, :, 0] + 1j * recent[:, :, 1]).swapaxes(1, 2)
    own = signatures(memory, packed(z * onsets[:, :, None] @ adjoint(z)), onsets.sum(axis=2))
    explained = own @ np.linalg.qr(known.T)[0]
    agreement = own @ own.T - explained @ explained.T
    np.fill_diagonal(agreement, 0)  # a frame's agreement with itself shows nothing
    members = np.linalg.eigh(agreement)[1][:, -1]
    members = np.maximum(members * np.sign(np.sum(members**3)), 0) ** 2
    prior = np.zeros(len(memory.ages), np.float32)
    prior[slots] = STRONGEST_SEED * members / (members.max() + 1e-20)
    return prior
