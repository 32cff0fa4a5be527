"""A mix without delays whose gains change part of the way."""

from typing import NamedTuple

import numpy as np

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import AS_INPUT
from flowbss.blocks.frequency.finishing.project_back import Reference, at_reference, image_matrix
from flowbss.blocks.instantaneous.fastica import Fastica
from flowbss.blocks.preprocessing.prepare import AUDIO_RATE
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal
from flowbss.views.times import moment

WINDOW_SECONDS = 0.25  # dependence is measured over about a syllable
SHORTEST_SECONDS = 1.5  # of a piece: a shorter one may not hold every source
APART = 0.015  # of dependence: separated voices show a third of this, and mixed ones far more
FAINT = 0.05  # of a source's power: fainter samples count less, as their directions are noise
SMALLEST = 1e-4  # added to each magnitude in the likelihood, so that silence does not decide it
MOST_SOURCES = 8  # the pairs to be checked grow with their square
MOST_SPLITS = 3  # one within another, so a mix that never comes apart costs at most seven
REFITS = 3  # of the two sides' matrices, each followed by a better time for the change
MOST_SAMPLES = 30_000  # that one matrix is learned from: more would only take longer
ITERATIONS = 20  # of FastICA, which needs few, as it converges at least quadratically
FRAME_SECONDS = 0.064  # resolves the harmonics that tell two voices apart


class Piece(NamedTuple):
    """The samples from `start` to `stop`, and the `matrix` that separates them."""

    start: int
    stop: int
    matrix: Array


class FollowPanning(Block):
    """Separate piece by piece a mix that is panned anew, and say when that happens.

    `components` are what one matrix for the whole mix gave, and `sources` are those after
    `project_back`. They pass as they are, unless they still go together while the pieces, each with
    its own matrix, come apart. Each source keeps its track by its spectrum. Sensors always pass.
    """

    gives = AS_INPUT

    reference: Reference = None

    def run(self, sources: Signal, components: Signal, context: Context) -> Signal:
        count, rate = components.channels, components.rate
        if rate < AUDIO_RATE or not 2 <= count <= MOST_SOURCES:
            return sources
        # Differences are nearly white, so that a short stretch tells much.
        differences = np.diff(components.data, prepend=components.data[:, :1])
        whole = Piece(0, components.length, np.eye(count))
        search = _Search(differences, rate, context, patient=bool(context.stretches))
        if len(pieces := search.pieces(whole, MOST_SPLITS) or []) < 2:
            return sources
        if times := _times([piece.start / rate for piece in pieces[1:]], context):
            context.warn(f"the mix is panned anew at {times}: each part is separated by itself")
        mixing, parts = at_reference(components.record.inverse_response(2), self.reference), []
        for start, stop, matrix in _matched(pieces, differences, rate):
            images = image_matrix(mixing @ np.linalg.inv(matrix)) @ matrix
            parts.append(images @ components.data[:, start:stop])
        return sources.with_data(sealed(np.hstack(parts)))


class _Search:
    """Splits `samples` where their dependence changes most, until every piece comes apart.

    Unless it is `patient`, it gives up when neither side of a split does. A long recording's
    segment needs patience, as the excerpts behind it bring each panning once more.
    """

    def __init__(self, samples: Array, rate: float, context: Context, patient: bool) -> None:
        self._samples, self._context, self._patient = samples, context, patient
        self._window, self._shortest = (round(s * rate) for s in (WINDOW_SECONDS, SHORTEST_SECONDS))

    def pieces(self, piece: Piece, splits: int) -> list[Piece] | None:
        """Those that `piece` falls into, or None if some stay mixed."""
        if self._is_apart(piece):
            return [piece]
        if not splits or piece.stop - piece.start < 2 * self._shortest + self._window:
            return None
        at = self._likely_change(piece)
        for _ in range(REFITS):
            sides = self._fitted(piece.start, at), self._fitted(at, piece.stop)
            at = self._exact_change(*sides)
        sides = sides[0]._replace(stop=at), sides[1]._replace(start=at)
        if not (self._patient or any(map(self._is_apart, sides))):
            return None
        first, second = (self.pieces(side, splits - 1) for side in sides)
        return first and second and first + second

    def _outputs(self, piece: Piece) -> Array:
        return np.asarray(piece.matrix @ self._samples[:, piece.start : piece.stop])

    def _dependence(self, piece: Piece) -> Array:
        """(windows, pairs): the mean product of two outputs, with every sample at unit length.

        For independent sources it is zero, whichever of them are sounding.
        """
        outputs = self._outputs(piece)
        outputs /= outputs.std(axis=1, keepdims=True) + 1e-30
        outputs /= np.sqrt(np.einsum("ct,ct->t", outputs, outputs) + FAINT)
        count = outputs.shape[1] // self._window
        windows = outputs[:, : count * self._window].reshape(len(outputs), count, -1).swapaxes(0, 1)
        products = windows @ windows.swapaxes(1, 2) / self._window
        return np.asarray(products[:, *np.triu_indices(len(outputs), 1)])

    def _is_apart(self, piece: Piece) -> bool:
        if piece.stop - piece.start < self._window:
            return True
        return bool(np.mean(self._dependence(piece) ** 2, axis=0).max() < APART**2)

    def _likely_change(self, piece: Piece) -> int:
        dependence, margin = self._dependence(piece), self._shortest // self._window
        sums = np.cumsum(dependence - dependence.mean(axis=0), axis=0)
        before = np.arange(margin, len(sums) - margin + 1)
        evidence = np.sum(sums[before - 1] ** 2, axis=1) / (before * (len(sums) - before))
        return piece.start + self._window * int(before[evidence.argmax()])

    def _exact_change(self, first: Piece, second: Piece) -> int:
        """The sample up to which the first's matrix is the likelier, for sparse sources."""
        start, stop = first.start + self._shortest, second.stop - self._shortest + 1
        costs = [
            np.log(np.abs(self._outputs(Piece(start, stop, side.matrix))) + SMALLEST).sum(axis=0)
            - np.linalg.slogdet(side.matrix)[1]
            for side in (first, second)
        ]
        return start + int(np.cumsum(costs[0] - costs[1]).argmin())

    def _fitted(self, start: int, stop: int) -> Piece:
        some = self._samples[:, start : stop : (stop - start) // MOST_SAMPLES + 1]
        variances = np.linalg.eigvalsh(np.cov(some))
        if variances[0] <= 1e-8 * variances[-1]:  # a source is silent
            return Piece(start, stop, np.eye(len(some)))
        found = Fastica(iterations=ITERATIONS, tolerance=0).run(Signal(some, 1), self._context)
        return Piece(start, stop, found.demixing.response(2))


def _matched(pieces: list[Piece], samples: Array, rate: float) -> list[Piece]:
    """Each piece's sources in the order of the piece before, by their mean spectra."""
    size = fast_size(FRAME_SECONDS * rate)
    framing, matched, known = Framing(size, size // 2), list[Piece](), None
    for piece in pieces:
        sources = piece.matrix @ samples[:, piece.start : piece.stop]
        # The root of the magnitude, so that a few loud harmonics do not decide.
        spectra = np.sqrt(np.abs(framing.analyse(sources))).mean(axis=2)
        spectra /= spectra.mean(axis=0) + 1e-30
        order = np.arange(len(samples)) if known is None else best_orders(known.T @ spectra)
        known = spectra[:, order]
        matched.append(piece._replace(matrix=piece.matrix[order]))
    return matched


def _times(changes: list[float], context: Context) -> str:
    """When they are in the whole recording. One between two stretches of it has no known time."""
    if context.stretches:
        changes = [
            start + time - at
            for time in changes
            for start, stop, at in context.stretches
            if 2 * WINDOW_SECONDS < time - at < stop - start - 2 * WINDOW_SECONDS
        ]
    times = (moment(round(time, 1), max(changes)) for time in sorted(changes))
    return ", ".join(dict.fromkeys(times))
