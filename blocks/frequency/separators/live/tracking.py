"""A demixer that follows a stream, by relearning from its last few seconds.

Each round starts from the last one's matrices, takes a few steps of the shared spatial update on
the frames in memory, and aligns the bins. A recursive update weighs each frame once, by what it
knew then. This one weighs them all anew, and can mend a band that landed on the wrong output.
"""

import numpy as np

from flowbss.blocks.frequency.separators.live.frame_memory import FrameMemory
from flowbss.blocks.frequency.separators.live.moves import (
    MOVE_EVIDENCE,
    SHORTEST_STAY,
    change_point,
    leaks,
)
from flowbss.numerics import Array
from flowbss.numerics.alignment import align
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.linalg import adjoint, covariance, invert, multiply, power_of
from flowbss.numerics.spatial import SourceModel
from flowbss.numerics.spatial_compiled import CompiledDemixer
from flowbss.numerics.stft import Framing

BAND, BAND_SHARE = 16, 0.5  # bins that share part of their variance, which keeps them in one order
VARIANCE_FLOOR = 1e-3  # where outputs have a power near 1: it bounds the weight of a silent point
FRAMES_A_SOURCE = 3  # the fewest to learn from: with one a source, any outputs can be made apart
FRAMES_AFTER_MOVE = 2  # for each source, kept even if they are older, so that learning soon goes on
SIGNATURE_RATE = 0.05  # each time that the bins are aligned: slow, so one bad round does no harm
LOUDNESS_EXPONENT = 0.25  # of a bin's power, in a signature: empty bins count less, and none rules
# A channel is new if the others leave 1e-5 of its power unexplained, and 1e-8 of the loudest one's.
# Less may be rounding and dither.
NEW_SHARE, NEW_POWER = 1e-5, 1e-8


class BandedVariance(SourceModel):
    """Between per-bin ICA and IVA: a source's bins rise and fall together within narrow bands.

    weight = variance^(-3/4), halfway between the Laplace and the time-varying Gaussian rule.
    """

    def weights(self, power: Array) -> Array:
        variance = power + np.float32(VARIANCE_FLOOR)
        bands = variance[: len(power) // BAND * BAND].reshape(-1, BAND, *power.shape[1:])
        bands += BAND_SHARE * bands.mean(axis=1, keepdims=True)
        root = np.sqrt(variance)
        return np.asarray(1 / (root * np.sqrt(root)))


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
        rounding = NEW_SHARE * spread.diagonal() + NEW_POWER * spread.max()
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
            self.memory.keep_latest(max(age, FRAMES_AFTER_MOVE * outputs))

    def _reorder(self, image_power: Array) -> Array:
        """Align the bins, give each source its own output, and return the power in that order."""
        bins, order = np.arange(len(image_power))[:, None], align(image_power)
        columns = self.mixing.swapaxes(1, 2)
        weights = image_power.sum(axis=(1, 2)) ** LOUDNESS_EXPONENT
        order = order[:, self._recognise(columns[bins, order], weights)]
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
        order = best_orders((signatures @ directions.conj().T).real)
        signatures += SIGNATURE_RATE * (directions[order] - signatures)
        return order

    def _at_microphones(self, power: Array) -> Array:
        """The outputs' `power` (bins, sources, frames) as all the microphones hear it."""
        loudness = self.memory.gains @ power_of(self.mixing)
        return np.asarray(power * loudness.astype(np.float32)[..., None])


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


def load_kernels() -> None:
    """A tiny round of learning, so that no pause for loading or compiling falls in mid-stream."""
    tracker = Tracker(Framing(64, 32), channels=2, sources=2, capacity=8)
    for frame in np.random.default_rng(0).standard_normal((8, 2, 64)):
        tracker.add_frame(frame)
    tracker.learn(1)
