"""Who has spoken in a stream so far, and from where.

It is a mixture model of directions whose priors change with time but are shared by all bands, so a
class is one place at every frequency. The last class is the background. Every so often one class
more is tried on what the others explain least, and stays if it sounds from a place of its own.
"""

import numpy as np

from flowbss.blocks.frequency.separators.live.voice_memory import (
    BAND,
    RECENT,
    Frames,
    VoiceMemory,
    in_bins,
)
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import (
    AngularMixture,
    form_for,
    inverses,
    shapes_of,
    summed_directions,
)
from flowbss.numerics.convolution import moving_average
from flowbss.numerics.hermitian import packed, trace
from flowbss.numerics.linalg import adjoint

KEPT = 20  # frames of memory for each talker, beside the recent ones
BRIEF, LASTING, LASTING_SHARE = 4, 48, 0.08  # a frame's say fades over these many of its talker's
PLACE_FRAMES = 24  # the same as BRIEF, for the covariances of single bins
BAND_POINTS = 3  # how many of a bin's own points its band's shape counts as
ONSET_SHARE = 0.7  # of a point's weight: the direct sound comes before the echoes
BACKGROUND = 0.3  # times its share is its prior, or it would take the voices' echoes
DIFFUSE = 0.1  # added to every shape, or the widest class would take everyone's echoes
RESTART = 0.3  # the share of a shape that is taken afresh from the priors: it mends crossed bands
STEADY_HZ = 1500  # above this, the sway of a seated talker blurs the signature
TRIAL_FRAMES = 32
# The likeness of two classes is the cosine of their signatures, plus DOUBT over the lesser mass.
DOUBT, DISTINCT, SAME = 0.5, 0.4, 0.7
TRIAL_MARGIN = 0.15  # of likeness: a trial is dropped sooner than two known talkers are merged
FIRST_MASS = 0.6  # about the frames of speech that the first talker needs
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
        self._shapes = self.memory.all_round[:, None] + 0j
        self._precisions = inverses(self._shapes)
        self._rounds = 0
        self._mixture: AngularMixture
        self._places: Array  # the talkers' signatures, over the whole memory

    def hear(self, frames: Frames) -> None:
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
        for _ in range(4):
            masks = fits * _per_point(shares(masks, frames))
            masks /= masks.sum(axis=1, keepdims=True)
        return masks

    def learn(self, most: int) -> None:
        """One round on the whole memory, which leaves `most` classes at most."""
        if self._rounds < 8 or self._rounds % 4 == 0:
            turn = self.memory.rewhiten()[:, None]
            self._shapes = shapes_of(turn @ self._shapes @ adjoint(turn))
        self._rounds += 1
        self._mixture = AngularMixture(self.memory.frames.whitened(self.memory.whitening))
        self._shapes += RESTART * (self._shapes_from_priors() - self._shapes)
        self._fit(1)
        # A trial costs more than all the rest, and is most needed while a talker is missing.
        if self._rounds < 20 or self._rounds % (2 if len(self.outputs) < most else 4) == 0:
            self._try_another(most)
        while pair := self._pair_to_merge(likeness := self._likeness(), most):
            self._merge(*pair)
        self._place(likeness)
        self._precisions = inverses(self._loaded())
        self.covariances = self._covariances()

    def _fit(self, steps: int) -> None:
        frames, mixture = self.memory.frames, self._mixture
        weights = self._weights(frames.audible + ONSET_SHARE * (frames.onsets - frames.audible))
        for _ in range(steps):
            mixture.shapes = self._loaded()
            mixture.step(_per_point(self._plain_priors()), weights)
            self._priors, self._shapes = shares(mixture.masks, frames), mixture.shapes
        # Old frames count in full. A class soon slides toward a newcomer, and if its signature
        # went along, a trial would split off the old talker, and the two would change outputs.
        onsets = frames.onsets.reshape(weights.shape)
        sums = summed_directions(mixture.planes, mixture.masks, onsets)
        self._places = self._signatures(sums, np.matvec(mixture.masks, onsets))[:-1]

    def _plain_priors(self) -> Array:
        """Without the traces of classes in older frames, which the kernels can then skip."""
        return np.asarray(
            self._priors * ((self._priors > 0.03) | (self.memory.ages < TRIAL_FRAMES))
        )

    def _loaded(self) -> Array:
        shapes = self._shapes + DIFFUSE * np.eye(self._shapes.shape[-1])
        shapes[:, -1] += self.memory.all_round - self._shapes[:, -1]
        return shapes

    def _shapes_from_priors(self) -> Array:
        self._mixture.start(
            _per_point(self._plain_priors() ** 2), self._weights(self.memory.frames.onsets)
        )
        return self._mixture.shapes

    def _try_another(self, most: int) -> None:
        """Add a class, and go back to how it was if that is the first that would be merged."""
        before = self._priors, self._shapes, self._mixture.masks, self._places, self.outputs
        seed, has_room = self._seed(), len(self.outputs) < most
        self._priors = np.insert(self._priors * (1 - seed), -1, seed + 1e-3, axis=0)
        self._shapes, self.outputs = self._shapes_from_priors(), [*self.outputs, UNPLACED]
        if not has_room:
            self._shapes[:, :-2] = before[1][:, :-1]
        self._fit(3 if has_room else 2)
        pair = self._pair_to_merge(self._likeness(), most)
        if len(self.outputs) - 1 in pair or self._masses().max() < FIRST_MASS:
            self._priors, self._shapes, self._mixture.masks, self._places, self.outputs = before

    def _seed(self) -> Array:
        """The recent frames that agree best with one another, once the known talkers are taken
        out of their signatures: from 0 to 0.8 for each slot."""
        slots = np.argsort(self.memory.ages)[:TRIAL_FRAMES]
        planes = self._mixture.planes.reshape(*self._mixture.planes.shape[:3], -1, BAND)[
            ..., slots, :
        ]
        onsets = self.memory.frames.onsets[:, slots]
        z = (planes[:, :, 0] + 1j * planes[:, :, 1]).swapaxes(1, 2)
        own = self._signatures(packed(z * onsets[:, :, None] @ adjoint(z)), onsets.sum(axis=2))
        known = own @ np.linalg.qr(self._places.T)[0]
        agreement = own @ own.T - known @ known.T
        np.fill_diagonal(agreement, 0)  # no frame vouches for itself
        members = np.linalg.eigh(agreement)[1][:, -1]
        members = np.maximum(members * np.sign(np.sum(members**3)), 0) ** 2
        seed = np.zeros_like(self._priors[0])
        seed[slots] = 0.8 * members / (members.max() + 1e-20)
        return np.asarray(seed)

    def _signatures(self, sums: Array, counts: Array) -> Array:
        """A row for each of the `sums` of z z^H (bands, rows, channels^2): where it sounds from."""
        all_round = self.memory.all_round
        plain = packed(all_round / (trace(all_round) + 1e-20))[:, None]
        say = np.sqrt(np.minimum(STEADY_HZ / self.memory.hz, 1)).astype("f")[:, None, None]
        signatures = (sums - counts[..., None] * plain) / (counts[..., None] + 1.5) * say
        rows = moving_average(signatures, 1).swapaxes(0, 1)
        return np.asarray(rows.reshape(len(rows), plain.size))

    def _masses(self) -> Array:
        """About how many frames of plain speech each class has."""
        speech = np.maximum(self.memory.frames.onsets.mean(axis=(0, 2)) - 0.03, 0) / 0.2
        return np.asarray(np.maximum(self._priors[:-1] - 0.25, 0) @ speech + 1e-3)

    def _likeness(self) -> Array:
        places, masses = self._places, self._masses()
        places = places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-20)
        return np.asarray(places @ places.T + DOUBT / np.minimum.outer(masses, masses))

    def _pair_to_merge(self, likeness: Array, most: int) -> tuple[int, ...]:
        placed, too_many = np.not_equal(self.outputs, UNPLACED), len(self.outputs) > most
        scores = likeness + np.outer(placed, placed) * (-TRIAL_MARGIN if too_many else 0.1)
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

    def _place(self, likeness: Array) -> None:
        self.routes = np.zeros((self.count, len(self.outputs)), np.float32)
        for k, row in enumerate(likeness):
            others = np.where(np.equal(self.outputs, UNPLACED), -np.inf, row)
            if self.outputs[k] == UNPLACED and others.max() < DISTINCT:
                self.outputs[k] = min(set(range(self.count)) - set(self.outputs))
            heard_as = others.argmax() if self.outputs[k] == UNPLACED else k
            self.routes[self.outputs[heard_as], k] = 1

    def _covariances(self) -> Array:
        """Packed, (bins, classes, channels^2): each bin's own, drawn toward its band's shape."""
        mixture = self._mixture
        masks = in_bins(mixture.masks) ** 2
        weights = in_bins(self._weights(np.sqrt(mixture.power), PLACE_FRAMES, least=0))
        sums = summed_directions(np.ascontiguousarray(in_bins(mixture.planes)), masks, weights)
        total = np.matvec(masks, weights)[..., None] + 1e-20
        points = total**2 / (np.matvec(masks**2, weights**2)[..., None] + 1e-20)
        own, shapes = sums / total * mixture.planes.shape[1], packed(self._shapes).repeat(BAND, 0)
        covariances = own + (shapes - own) * BAND_POINTS / (points + BAND_POINTS)
        covariances[:, -1] = packed(np.eye(mixture.planes.shape[1]))
        return np.asarray(covariances)

    @property
    def _loudness(self) -> Array:
        audible = self.memory.frames.audible.mean(axis=(0, 2))
        return np.asarray(np.minimum(2 * audible / (audible.max() + 1e-9), 1))

    def _recency(self, brief: float) -> Array:
        """(talkers, slots). A frame ages only while its talker speaks, so none is forgotten."""
        order = np.argsort(self.memory.ages)
        spoken = (self._priors[:-1] * self._loudness)[:, order]
        since = (np.cumsum(spoken, axis=1) - spoken)[:, np.argsort(order)]
        return np.asarray(np.exp(-since / brief) + LASTING_SHARE * np.exp(-since / LASTING))

    def _weights(self, trust: Array, brief: float = BRIEF, least: float = 0.02) -> Array:
        """What each point counts by, (bands, points), given the `trust` in it and its age."""
        say = np.sum(self._recency(brief) * self._priors[:-1], axis=0) + 0.1 * self._priors[-1]
        say *= np.isfinite(self.memory.ages)
        return np.asarray((trust.reshape(len(trust), -1) + least) * say.repeat(BAND), np.float32)


def shares(masks: Array, frames: Frames) -> Array:
    """Each class's share of each frame, (classes, frames), for `masks` (bands, classes, points)."""
    weights = frames.audible + frames.onsets + np.float32(0.04)
    sums = np.einsum("bkp,bp->kp", masks, weights.reshape(len(weights), -1))
    return np.asarray(
        sums.reshape(len(sums), -1, BAND).sum(axis=2) / weights.sum(axis=(0, 2)) + 1e-3
    )


def _per_point(priors: Array) -> Array:
    points = priors.repeat(BAND, axis=1)
    points[-1] *= BACKGROUND
    return points[None]
