"""Who has spoken in a stream so far, and from where.

It is a mixture model of directions whose priors change with time but are shared by all bands, so a
class is one place at every frequency. The last class is the background. Every so often one class
more is tried on what the others explain least, and stays if it sounds from a place of its own.
"""

import numpy as np

from flowbss.blocks.frequency.separators.live.signatures import (
    TRIAL_FRAMES,
    newcomer_prior,
    signatures,
)
from flowbss.blocks.frequency.separators.live.voice_memory import (
    BAND,
    RECENT,
    Frames,
    VoiceMemory,
    in_bins,
)
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import (
    LEAST_PRIOR,
    AngularMixture,
    form_for,
    inverses,
    shapes_of,
    summed_directions,
)
from flowbss.numerics.hermitian import packed
from flowbss.numerics.linalg import adjoint

# What is remembered. A frame's weight is exp(-n / BRIEF) + LASTING_SHARE exp(-n / LASTING), where n
# counts the frames that its talker has spoken since.
KEPT = 20  # frames of memory for each talker, beside the recent ones: a round's cost grows with it
BRIEF = 4  # so few that a class follows a talker who walks
LASTING, LASTING_SHARE = 48, 0.08  # without this tail, talkers who sit still lose about 1 dB
BRIEF_FOR_BINS = 24  # in place of BRIEF for single bins, each of which has few points
BAND_POINTS = 3  # how many of a bin's own points its band's shape counts as, which steadies it
ONSET_SHARE = 0.7  # of a point's weight: the direct sound comes before the echoes
LEAST_WEIGHT = 0.02  # of any point, so that a band in which nothing is audible still has a shape
BACKGROUND_WEIGHT = 0.1  # of a frame that is no talker's yet, so that a newcomer's frames count

# The mixture.
BACKGROUND = 0.3  # times its share is its prior, or it would take the voices' echoes
DIFFUSE = 0.1  # added to every shape, or the widest class would take everyone's echoes
RESTART = 0.3  # the share of a shape that is taken afresh from the priors: it mends crossed bands
PRIOR_STEPS = 4  # of EM for a new frame's priors: one alone costs about 1 dB
TRACE = 0.03  # a lower prior in an older frame counts as zero, so that the kernels can skip it
QUIET_WEIGHT = np.float32(0.04)  # of a point with only noise: a silent frame needs shares too

# Trials and merges. The similarity of two classes is
#     cosine of their signatures + DOUBT / min(their masses),
# as a class of few frames cannot be told from another. Its mass is about its frames of speech.
DOUBT = 0.5
DISTINCT, SAME = 0.4, 0.7  # a class gets an output under the first, and is merged over the second
TRIAL_MARGIN = 0.15  # of similarity: a trial is dropped sooner than two known talkers are merged
FIRST_MASS = 0.6  # that the first talker needs, so that noise alone makes none
NOISE_ONSETS, SPEECH_ONSETS = 0.03, 0.2  # mean onsets that add no mass, and those beyond that add 1
SHARED_PRIOR = 0.25  # a prior adds mass only beyond this, as every class has a little of any frame
TRIAL_STEPS, STEPS_WHEN_FULL = 3, 2  # of EM on a trial, and when it could only replace a talker

# The cost. A trial costs more than all the rest, and is most needed while a talker is missing.
EAGER_TRIALS, TRIAL_EVERY, TRIAL_EVERY_WHEN_FULL = 20, 2, 4  # rounds; the first 20 each have one
EAGER_WHITENINGS, WHITEN_EVERY = 8, 4  # rounds: once it has settled, the whitening changes slowly

UNPLACED = -1


class Talkers:
    """Follows up to `count` talkers in the frames of a `memory`.

    Class k belongs on `outputs[k]`. One that is not yet plainly distinct is UNPLACED, and `routes`
    (count, classes) sends it to the output of the talker whom it is most like.
    """

    def __init__(self, hz: Array, channels: int, count: int) -> None:
        self.memory = VoiceMemory(hz, channels, RECENT + KEPT * count)
        self.count = count
        self.outputs: list[int] = []
        self.routes = np.zeros((count, 0))
        self.covariances = np.empty((len(hz), 0, channels**2), np.float32)
        self._priors = np.ones((1, len(self.memory.ages)), np.float32)
        self._shapes = self.memory.diffuse[:, None] + 0j
        self._precisions = inverses(self._shapes)
        self._rounds = 0
        self._mixture: AngularMixture
        self._signatures: Array  # the talkers' signatures, over the whole memory

    def add_frames(self, frames: Frames) -> None:
        """Remember `frames`, in place of those that tell least of any talker."""
        worth = np.sum(self._recency(BRIEF) * self._priors[:-1] ** 2, axis=0) * self._loudness
        slots = self.memory.add(frames, worth)
        self._priors[:, slots] = shares(self.masks(frames), frames)

    def masks(self, frames: Frames) -> Array:
        """Each class's share of any `frames`, (bands, classes, points)."""
        planes = AngularMixture(frames.whitened(self.memory.whitening)).planes
        bands, channels, _, points = planes.shape
        fits = np.empty((bands, len(self._priors), points), np.float32)
        even = np.ones_like(fits[:1]), np.ones_like(fits[:, 0])
        form_for(planes).posteriors(planes, self._precisions, *even, fits, channels)
        masks = fits = fits + np.float32(1e-9)
        for _ in range(PRIOR_STEPS):
            masks = fits * _per_point(shares(masks, frames))
            masks /= masks.sum(axis=1, keepdims=True)
        return masks

    def learn(self, most: int) -> None:
        """One round on the whole memory, which leaves `most` classes at most."""
        if self._rounds < EAGER_WHITENINGS or self._rounds % WHITEN_EVERY == 0:
            change = self.memory.rewhiten()[:, None]
            self._shapes = shapes_of(change @ self._shapes @ adjoint(change))
        self._rounds += 1
        self._mixture = AngularMixture(self.memory.frames.whitened(self.memory.whitening))
        self._shapes += RESTART * (self._shapes_from_priors() - self._shapes)
        self._fit(1)
        every = TRIAL_EVERY if len(self.outputs) < most else TRIAL_EVERY_WHEN_FULL
        if self._rounds < EAGER_TRIALS or self._rounds % every == 0:
            self._try_new_class(most)
        while pair := self._pair_to_merge(similarity := self._similarity(), most):
            self._merge(*pair)
        self._place(similarity)
        self._precisions = inverses(self._loaded())
        self.covariances = self._covariances()

    def _fit(self, steps: int) -> None:
        frames, mixture = self.memory.frames, self._mixture
        weights = self._weights(frames.audible + ONSET_SHARE * (frames.onsets - frames.audible))
        for _ in range(steps):
            mixture.shapes = self._loaded()
            mixture.step(_per_point(self._sparse_priors()), weights)
            self._priors, self._shapes = shares(mixture.masks, frames), mixture.shapes
        # Old frames count in full. A class soon slides toward a newcomer, and if its signature
        # went along, a trial would split off the old talker, and the two would change outputs.
        onsets = frames.onsets.reshape(weights.shape)
        sums = summed_directions(mixture.planes, mixture.masks, onsets)
        self._signatures = signatures(self.memory, sums, np.matvec(mixture.masks, onsets))[:-1]

    def _sparse_priors(self) -> Array:
        is_kept = (self._priors > TRACE) | (self.memory.ages < TRIAL_FRAMES)
        return np.asarray(self._priors * is_kept)

    def _loaded(self) -> Array:
        """The shapes, a little wider. The background's is always that of diffuse sound."""
        shapes = self._shapes + DIFFUSE * np.eye(self._shapes.shape[-1])
        shapes[:, -1] += self.memory.diffuse - self._shapes[:, -1]
        return shapes

    def _shapes_from_priors(self) -> Array:
        self._mixture.start(
            _per_point(self._sparse_priors() ** 2), self._weights(self.memory.frames.onsets)
        )
        return self._mixture.shapes

    def _try_new_class(self, most: int) -> None:
        """Add a class, and go back to how it was if that is the first that would be merged."""
        before = self._priors, self._shapes, self._mixture.masks, self._signatures, self.outputs
        seed = newcomer_prior(self.memory, self._mixture.planes, self._signatures)
        has_room = len(self.outputs) < most
        self._priors = np.insert(self._priors * (1 - seed), -1, seed + LEAST_PRIOR, axis=0)
        self._shapes, self.outputs = self._shapes_from_priors(), [*self.outputs, UNPLACED]
        if not has_room:
            self._shapes[:, :-2] = before[1][:, :-1]
        self._fit(TRIAL_STEPS if has_room else STEPS_WHEN_FULL)
        pair = self._pair_to_merge(self._similarity(), most)
        if len(self.outputs) - 1 in pair or self._masses().max() < FIRST_MASS:
            self._priors, self._shapes, self._mixture.masks, self._signatures, self.outputs = before

    def _masses(self) -> Array:
        """About how many frames of plain speech each class has."""
        onsets = self.memory.frames.onsets.mean(axis=(0, 2))
        speech = np.maximum(onsets - NOISE_ONSETS, 0) / SPEECH_ONSETS
        return np.asarray(np.maximum(self._priors[:-1] - SHARED_PRIOR, 0) @ speech + 1e-3)

    def _similarity(self) -> Array:
        unit, masses = self._signatures, self._masses()
        unit = unit / (np.linalg.norm(unit, axis=1, keepdims=True) + 1e-20)
        return np.asarray(unit @ unit.T + DOUBT / np.minimum.outer(masses, masses))

    def _pair_to_merge(self, similarity: Array, most: int) -> tuple[int, ...]:
        placed, too_many = np.not_equal(self.outputs, UNPLACED), len(self.outputs) > most
        scores = similarity - TRIAL_MARGIN * too_many * np.outer(placed, placed)
        scores[np.tril_indices(len(scores))] = -np.inf
        if len(scores) > 1 and (too_many or scores.max() > SAME):
            return divmod(int(scores.argmax()), len(scores))
        return ()

    def _merge(self, kept: int, merged: int) -> None:
        """The two go on at the output of the one that has said more."""
        claims = self._masses() * np.not_equal(self.outputs, UNPLACED)
        if claims[merged] > claims[kept]:
            kept, merged = merged, kept
        share = self._priors[merged].sum() / self._priors[[kept, merged]].sum()
        self._shapes[:, kept] += share * (self._shapes[:, merged] - self._shapes[:, kept])
        self._priors[kept] += self._priors[merged]
        self._priors = np.delete(self._priors, merged, axis=0)
        self._shapes = np.delete(self._shapes, merged, axis=1)
        del self.outputs[merged]
        self._fit(1)

    def _place(self, similarity: Array) -> None:
        """Give a free output to each class that has become distinct, and renew the routes."""
        self.routes = np.zeros((self.count, len(self.outputs)), np.float32)
        for k, row in enumerate(similarity):
            others = np.where(np.equal(self.outputs, UNPLACED), -np.inf, row)
            if self.outputs[k] == UNPLACED and others.max() < DISTINCT:
                self.outputs[k] = min(set(range(self.count)) - set(self.outputs))
            heard_as = others.argmax() if self.outputs[k] == UNPLACED else k
            self.routes[self.outputs[heard_as], k] = 1

    def _covariances(self) -> Array:
        """Packed, (bins, classes, channels^2): each bin's own, drawn toward its band's shape."""
        mixture = self._mixture
        masks = in_bins(mixture.masks) ** 2
        weights = in_bins(self._weights(np.sqrt(mixture.power), BRIEF_FOR_BINS, least=0))
        sums = summed_directions(np.ascontiguousarray(in_bins(mixture.planes)), masks, weights)
        total = np.matvec(masks, weights)[..., None] + 1e-20
        points = total**2 / (np.matvec(masks**2, weights**2)[..., None] + 1e-20)
        own, shapes = sums / total * mixture.planes.shape[1], packed(self._shapes).repeat(BAND, 0)
        covariances = own + (shapes - own) * BAND_POINTS / (points + BAND_POINTS)
        covariances[:, -1] = packed(np.eye(mixture.planes.shape[1]))
        return np.asarray(covariances)

    @property
    def _loudness(self) -> Array:
        """How far each slot counts as speech: fully from half of the most audible one on."""
        audible = self.memory.frames.audible.mean(axis=(0, 2))
        return np.asarray(np.minimum(2 * audible / (audible.max() + 1e-9), 1))

    def _recency(self, brief: float) -> Array:
        """(talkers, slots). A frame ages only while its talker speaks, so none is forgotten."""
        order = np.argsort(self.memory.ages)
        spoken = (self._priors[:-1] * self._loudness)[:, order]
        since = (np.cumsum(spoken, axis=1) - spoken)[:, np.argsort(order)]
        return np.asarray(np.exp(-since / brief) + LASTING_SHARE * np.exp(-since / LASTING))

    def _weights(
        self, reliability: Array, brief: float = BRIEF, least: float = LEAST_WEIGHT
    ) -> Array:
        """What each point counts by, (bands, points), given its `reliability` and its age."""
        by_age = np.sum(self._recency(brief) * self._priors[:-1], axis=0)
        by_age += BACKGROUND_WEIGHT * self._priors[-1]
        by_age *= np.isfinite(self.memory.ages)
        return np.asarray(
            (reliability.reshape(len(reliability), -1) + least) * by_age.repeat(BAND), np.float32
        )


def shares(masks: Array, frames: Frames) -> Array:
    """Each class's share of each frame, (classes, frames), for `masks` (bands, classes, points)."""
    weights = frames.audible + frames.onsets + QUIET_WEIGHT
    sums = np.einsum("bkp,bp->kp", masks, weights.reshape(len(weights), -1))
    return np.asarray(
        sums.reshape(len(sums), -1, BAND).sum(axis=2) / weights.sum(axis=(0, 2)) + LEAST_PRIOR
    )


def _per_point(priors: Array) -> Array:
    points = priors.repeat(BAND, axis=1)
    points[-1] *= BACKGROUND
    return points[None]
