"""FastICA (Hyvarinen 1999; Bendermel 2017, section 3.5.1)."""

from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.authoring.iteration import Iterations, Tolerance, iterate
from flowbss.authoring.separator import check_frames, check_source_count
from flowbss.authoring.traits import Traits
from flowbss.blocks.frequency.separators.complex_fastica import ComplexFastica
from flowbss.blocks.instantaneous.components import (
    Components,
    Instantaneous,
    Whitened,
    usable_count,
)
from flowbss.blocks.instantaneous.contrasts import CONTRASTS, Contrast
from flowbss.numerics import Array
from flowbss.numerics.fixed_point import Approach, FixedPoint, decorrelate
from flowbss.numerics.linalg import covariance
from flowbss.values.scores import History
from flowbss.values.signals import Signal, SignalOrSpectrogram, Spectrogram

SETTLED = 0.02  # a step under which the search may be resting on a saddle
SCREENING_SAMPLES = 2048  # enough to pick the pairs that are then tried on all the samples
MOST_ESCAPES = 5  # nearly Gaussian pairs could be turned back and forth for ever
HALF = np.sqrt(0.5)
DIAGONALS = np.array([[HALF, HALF], [HALF, -HALF]], np.float32)  # turns a pair by 45 degrees


class Fastica(Instantaneous):
    """Find the sources that are least Gaussian, by a fixed-point iteration.

    It centres and whitens for itself. A Signal's sources come at unit variance, strongest first.
    A Spectrogram is separated bin by bin, by `complex_fastica`, so `align_permutations` follows.
    """

    nonlinearity: Literal["tanh", "cube", "gauss"] = Field(
        "tanh", description="g(u) is tanh(u), u^3 or u exp(-u^2/2)."
    )
    approach: Approach = Field(
        "symmetric",
        description="symmetric treats all sources alike; deflation finds each in what the ones "
        "before it leave.",
    )
    saddle_test: bool = Field(
        True, description="In a Signal, look for pairs that have settled half mixed, and go on."
    )
    iterations: Iterations = 500
    tolerance: Tolerance = 1e-3

    def traits_of(self, kind: type | None) -> Traits | None:
        """In a Signal, a source's scale is one gain, which does no harm."""
        return Traits(aligned=False, at_microphone=False) if kind is Spectrogram else None

    def run(self, data: SignalOrSpectrogram, context: Context) -> Components[SignalOrSpectrogram]:
        if isinstance(data, Signal):
            sources, history = self._real(data, context)
            return Components(sources, sources.record, history)
        spectra, history = self._complex(data, context)
        return Components(spectra, spectra.record, history)

    def _real(self, signal: Signal, context: Context) -> tuple[Signal, History]:
        white, contrast = Whitened(signal, self.sources, context), CONTRASTS[self.nonlinearity]
        symmetric = self.approach == "symmetric"
        start = contrast.rough_start(white.data) if symmetric else np.eye(len(white.data))
        search = FixedPoint(start, lambda w: contrast.step(w, white.data), self.approach)
        escapes, tested = MOST_ESCAPES * self.saddle_test, False

        def step() -> float:
            nonlocal escapes, tested
            size = search.step()
            settled = size < max(SETTLED, self.tolerance)
            due, tested = settled and not tested, settled  # one test each time that it settles
            if escapes and due and leave_saddles(search.matrices, white.data, contrast, context):
                escapes, tested = escapes - 1, False
                return float(HALF)  # the sine of the 45 degrees turned
            return size

        history = iterate(step, self.iterations, self.tolerance, context)
        return white.components(search.matrices, self.restore_mean), history

    def _complex(self, spectrogram: Spectrogram, context: Context) -> tuple[Spectrogram, History]:
        check_source_count(self.sources, spectrogram.channels)
        check_frames(spectrogram)
        pooled = covariance(spectrogram.data).sum(axis=0).real
        deviations = np.sqrt(pooled.diagonal()) + 1e-150
        count = usable_count(pooled / np.outer(deviations, deviations), self.sources, context)
        shared = self.model_dump(include={"nonlinearity", "approach", "iterations", "tolerance"})
        separated = ComplexFastica(sources=count, **shared).run(spectrogram, context)
        return separated.sources, separated.history


def leave_saddles(matrix: Array, white: Array, contrast: Contrast, context: Context) -> bool:
    """Turn pairs of rows by 45 degrees, in place, where that raises negentropy; say if any turned.

    The test is Tichavsky, Koldovsky and Oja's (2006). Two half-mixed outputs have correlated
    magnitudes, so only the most correlated pairs are tried, and first on a subset of the samples.
    """
    count, length = white.shape
    single = matrix.astype(white.dtype)
    picks = np.sort(context.rng.integers(length, size=SCREENING_SAMPLES))
    some = single @ white.take(picks, axis=1)
    some /= np.sqrt(np.mean(some**2, axis=1, keepdims=True)) + 1e-30
    magnitudes = np.abs(np.tanh(some))
    pairs = np.transpose(np.triu_indices(count, 1))
    dependence = np.abs(covariance(magnitudes - magnitudes.mean(axis=1, keepdims=True)))[*pairs.T]
    pairs = pairs[np.argsort(-dependence, kind="stable")[:count]]

    def better_turned(outputs: Array) -> Array:
        before, after = (contrast.negentropy(y).max(-1) for y in (outputs, DIAGONALS @ outputs))
        return np.asarray(after > before)

    turned: set[int] = set()
    for pair in pairs[better_turned(some[pairs])]:
        if turned.isdisjoint(pair) and better_turned(single[pair] @ white):
            matrix[pair] = decorrelate(DIAGONALS @ matrix[pair])
            turned.update(pair)
    return bool(turned)
