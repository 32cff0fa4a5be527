"""A demixer that follows a stream, by relearning from its last few seconds.

Each round starts from the last one's matrices, takes a few steps of the shared spatial update on
the frames in memory, and aligns the bins. A recursive update weighs each frame once, by what it
knew then. This one weighs them all anew, and can mend a band that landed on the wrong output.
"""

from collections import deque

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.linalg import adjoint, covariance, invert, multiply, power_of
from flowbss.numerics.spatial import SourceModel
from flowbss.numerics.spatial_compiled import CompiledDemixer
from flowbss.numerics.stft import Framing

BAND = 16  # bins that share part of their variance
VARIANCE_FLOOR = 1e-3  # outputs have a power near 1
DITHER = 1e-5  # of a frame's peak: keeps dead channels, copies and empty bins invertible
RESERVE = 0.15  # the share of the memory that each source holds on to while it is silent
FRAMES_A_SOURCE = 3  # the fewest to learn from
MOVE_EVIDENCE = 0.04  # talkers who keep still mostly give under 0.02
SHORTEST_STAY = 6  # frames on either side of a move
SIGNATURE_RATE = 0.05  # each time that the bins are aligned


class BandedVariance(SourceModel):
    """Between per-bin ICA and IVA: a source's bins rise and fall together within narrow bands.

    weight = variance^(-3/4), halfway between the Laplace and the time-varying Gaussian rule.
    """

    def weights(self, power: Array) -> Array:
        variance = power + np.float32(VARIANCE_FLOOR)
        bands = variance[: len(power) // BAND * BAND].reshape(-1, BAND, *power.shape[1:])
        bands += 0.5 * bands.mean(axis=1, keepdims=True)
        root = np.sqrt(variance)
        return np.asarray(1 / (root * np.sqrt(root)))


class FrameMemory:
    """The spectra of the latest frames with sound in them, each scaled to a peak of 1."""

    def __init__(self, framing: Framing, channels: int, capacity: int) -> None:
        self.capacity = capacity
        self.spectra = np.zeros((framing.bins, channels, capacity), np.complex64)
        self.peaks = np.zeros((capacity, channels))
        self.ages = np.full(capacity, np.inf)  # in frames; infinite for an empty slot
        self.reserved = np.zeros(capacity, bool)
        self._window = framing.analysis_window
        self._recent_levels: deque[float] = deque(maxlen=capacity)
        self._rng = np.random.default_rng(0)

    @property
    def slots(self) -> Array:
        """Those that hold a frame, the latest first."""
        return np.argsort(self.ages)[: np.isfinite(self.ages).sum()]

    @property
    def is_full(self) -> bool:
        return len(self.slots) == self.capacity

    @property
    def live(self) -> Array:
        """Which channels hold more than the dither."""
        peaks = self.peaks.max(axis=0)
        return np.asarray(peaks > 10 * DITHER * peaks.max())

    @property
    def gains(self) -> Array:
        """What brings each live channel's power to one level, so that all have the same say."""
        peaks = (self.peaks / self.peaks.max()).sum(axis=0)
        return np.asarray(self.live / (peaks / peaks.max() + DITHER) ** 2)

    def add(self, frame: Array) -> bool:
        """Keep a frame (channels, size) in place of the oldest. False if it is only a pause."""
        peaks = np.ptp(frame, axis=1)
        if (peak := peaks.max()) < np.finfo(float).tiny:
            return False
        scaled = (frame - frame.mean(axis=1, keepdims=True)) / peak
        self._recent_levels.append(level := scaled.std() * peak)
        # The room's noise is as low as anything of late, and far under the sound before it.
        if level < 1.5 * min(self._recent_levels) and peak < 0.2 * self.peaks.max():
            return False
        scaled += DITHER * (self._rng.random(frame.shape) - 0.5)
        slot = np.where(self.reserved, -1, self.ages).argmax()
        self.spectra[..., slot] = np.fft.rfft(scaled * self._window, norm="ortho").T
        self.ages += 1
        self.peaks[slot], self.ages[slot] = peaks, 0
        return True

    def keep_latest(self, count: int) -> None:
        """Forget the rest, but for what is reserved for sources that have long been silent."""
        stale = (self.ages >= count) & (self.ages < 2 * self.capacity)
        self.ages[stale], self.peaks[stale] = np.inf, 0

    def reserve(self, power: Array) -> None:
        """Hold the frames in which each source last stood out, given `power` (sources, slots).

        Without them, a monologue would wipe out all memory of the other talkers.
        """
        slots, lead = self.slots, 2 * power - power.sum(axis=0)
        claims = lead * np.exp(-3 * np.minimum(self.ages[slots] / self.capacity, 100))
        each = int(self.capacity * min(RESERVE, 0.5 / len(power)))
        best = np.argsort(-claims, axis=1)[:, :each]
        self.reserved[:] = False
        self.reserved[slots[best[np.take_along_axis(claims, best, axis=1) > 0]]] = True


class Tracker:
    """Learns from the frames that it hears, `capacity` of them at most.

    `demixing` is (bins, outputs, channels) and `mixing` is its inverse, (bins, channels, outputs).
    Neither depends on the input's level. There are `sources` outputs, or fewer for as long as
    fewer channels than that have been heard to differ.
    """

    def __init__(self, framing: Framing, channels: int, sources: int, capacity: int) -> None:
        self.sources = sources
        self.memory = FrameMemory(framing, channels, capacity)
        self.demixing = np.empty((framing.bins, 0, channels), complex)
        self.mixing = adjoint(self.demixing)
        self.fresh = 0  # frames kept since the last round
        self.rounds = 0
        self._opened: list[int] = []  # the channel that each output started from
        self._proposed = np.empty((framing.bins, 0), int)
        self._signatures = np.zeros((sources, framing.bins * channels**2), np.complex128)

    def add_frame(self, frame: Array) -> None:
        """Take the next frame, (channels, size)."""
        self.fresh += self.memory.add(frame)

    def learn(self, iterations: int) -> bool:
        """One round, or False if it has heard too little. Each source stays on its row."""
        memory = self.memory
        peaks = memory.peaks[slots := memory.slots].max(axis=1)
        levels = peaks / peaks.max()
        # A frame counts by the root of its level, so that a thump cannot take over.
        frames = memory.spectra.take(slots, axis=2) * np.sqrt(levels).astype(np.float32)
        if len(self._opened) < self.sources:
            self._open_outputs(frames)
        if len(slots) < FRAMES_A_SOURCE * len(self._opened):
            return False
        start = _within_strongest(self.demixing, frames)
        demixer, model = CompiledDemixer(multiply(start, frames)), BandedVariance()
        for _ in range(iterations if memory.is_full else 2 * iterations):
            demixer.update(model.weights(demixer.power))
        self.demixing = demixer.matrices @ start
        self.mixing = _mixing_of(self.demixing)

        image_power = self._at_microphones(demixer.power)
        # Aligning costs as much as all the rest, and little changes once the memory is full.
        if not memory.is_full or self.rounds % 2:
            image_power = self._reorder(image_power)
        memory.reserve(image_power.sum(axis=0) * levels)
        self._forget_before_move(frames, memory.ages[slots])
        self.fresh, self.rounds = 0, self.rounds + 1
        return True

    def _open_outputs(self, frames: Array) -> None:
        """Start an output from each channel that holds something new.

        One for a dead channel or a copy would hold only dither, and take bins from the talkers.
        """
        bins, channels, _ = frames.shape
        order = self._opened + [n for n in range(channels) if n not in self._opened]
        spread = covariance(frames).sum(axis=0).real[np.ix_(order, order)]
        lower = np.linalg.cholesky(spread)  # the dither keeps it positive definite
        rounding = 1e-5 * spread.diagonal() + 1e-8 * spread.max()
        is_new = (lower.diagonal() ** 2 > rounding) & (np.arange(channels) >= len(self._opened))
        new = np.flatnonzero(is_new)[: self.sources - len(self._opened)]
        if len(new):
            rows = np.linalg.inv(lower / lower.diagonal())[new][:, np.argsort(order)]
            self.demixing = np.hstack([self.demixing, np.tile(rows, (bins, 1, 1))])
            self._opened += [order[n] for n in new]
            self._proposed = np.tile(np.arange(len(self._opened)), (bins, 1))

    def _forget_before_move(self, frames: Array, ages: Array) -> None:
        """This comes after learning, so that only what one demixer cannot fit counts as a move."""
        outputs = len(self._opened)
        if outputs < 2 or len(ages) <= 2 * SHORTEST_STAY:
            return
        some = slice(None, None, outputs + 1)  # so that the cost does not grow with the pairs
        separated = multiply(self.demixing[some], frames[some])
        evidence, age = change_point(leaks(separated, frames[some]), ages)
        if evidence > MOVE_EVIDENCE:
            self.memory.keep_latest(max(age, 2 * outputs))

    def _reorder(self, image_power: Array) -> Array:
        """Align the bins, give each source its own output, and return the power in that order."""
        bins, order = np.arange(len(image_power))[:, None], align(image_power)
        columns = self.mixing.swapaxes(1, 2)
        order = order[
            :, self._recognise(columns[bins, order], image_power.sum(axis=(1, 2)) ** 0.25)
        ]
        if self.memory.is_full:
            order = self._confirmed(order)
        self.demixing, self.mixing = self.demixing[bins, order], columns[bins, order].swapaxes(1, 2)
        return np.asarray(image_power[bins, order])

    def _confirmed(self, order: Array) -> Array:
        """Reorder only the bins that asked for it last time too: one poor stretch can mislead."""
        unchanged = np.arange(order.shape[1])
        again = (order == self._proposed).all(axis=1, keepdims=True)
        self._proposed = np.where(again, unchanged, order)
        return np.where(again, order, unchanged)

    def _recognise(self, columns: Array, weights: Array) -> Array:
        """Which of the mixing columns (bins, sources, channels) belongs on each output.

        An output's signature is the slow average of its columns' directions. When one talker
        moves, it is the others' that keep everybody in place.
        """
        unit = columns / np.sqrt(power_of(columns).sum(axis=2, keepdims=True))
        unit *= np.sqrt(weights / weights.sum())[:, None, None]
        directions = np.einsum("fna,fnb->nfab", unit, unit.conj()).reshape(unit.shape[1], -1)
        signatures = self._signatures[: len(directions)]
        turn = best_orders((signatures @ directions.conj().T).real)
        signatures += SIGNATURE_RATE * (directions[turn] - signatures)
        return turn

    def _at_microphones(self, power: Array) -> Array:
        """The outputs' `power` (bins, sources, frames) as all the microphones hear it."""
        loudness = self.memory.gains @ power_of(self.mixing)
        return np.asarray(power * loudness.astype(np.float32)[..., None])


def leaks(outputs: Array, frames: Array) -> Array:
    """What each pair of `outputs` has in common, (bins * pairs, frames), more so in loud bins.

    Both are (bins, rows, frames). Between sources that are apart, it averages to zero.
    """
    first, second = np.triu_indices(outputs.shape[1], 1)
    outputs = outputs / np.sqrt(power_of(outputs).mean(axis=2, keepdims=True))
    power = power_of(outputs) + np.float32(0.015)  # a faint moment says little
    shared = outputs[:, first] * outputs[:, second].conj()
    say = power_of(frames).mean(axis=(1, 2), keepdims=True) ** 0.125
    shared *= say / np.sqrt(np.mean(say**2)) / (power[:, first] + power[:, second])
    return np.asarray(shared.reshape(-1, outputs.shape[2]))


def change_point(traits: Array, ages: Array) -> tuple[float, int]:
    """How surely `traits` (traits, frames) have changed, and the age of the last frame before.

    No demixer fits two places at once, so each leaves a leak of its own: frames since a move agree
    with each other, and not with those before it. `ages` must rise.
    """
    count = len(ages)
    apart = np.abs(ages[:, None] - ages) > 1  # neighbours overlap, and agree for that reason
    agreement = (traits.T @ traits.conj()).real / len(traits) * apart
    splits = np.arange(SHORTEST_STAY, count - SHORTEST_STAY + 1)
    late = (np.arange(count) < splits[:, None]).astype(float)
    within, across = (
        (late @ agreement * side).sum(axis=1) / (late @ apart * side).sum(axis=1)
        for side in (late, 1 - late)
    )
    evidence = (within - across) * splits * (count - splits) / count
    return float(evidence.max()), int(ages[splits[evidence.argmax()]])


def _within_strongest(demixing: Array, frames: Array) -> Array:
    """`demixing`, kept to the principal components of each bin, one a source."""
    if demixing.shape[1] == demixing.shape[2]:
        return demixing
    axes = np.linalg.eigh(covariance(frames))[1][..., -demixing.shape[1] :]
    return np.asarray(demixing @ axes @ adjoint(axes))


def _mixing_of(demixing: Array) -> Array:
    """The pseudo-inverse, which is the regression too for rows within the principal components."""
    if demixing.shape[1] == demixing.shape[2]:
        return invert(demixing)
    return np.asarray(adjoint(demixing) @ invert(demixing @ adjoint(demixing)))
