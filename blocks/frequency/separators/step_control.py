"""Kim and Park's variable steps, which are shorter where the input is loud."""

from typing import Literal

import numpy as np

from flowbss.numerics import Array

StepControl = Literal["fixed", "frame", "levels"]

LEVELS = 10
QUIET = 0.1  # of the spectrogram's RMS: (5) has no bound in a pause, so it stops rising here


def overall_level(spectra: Array) -> float:
    """The RMS of a whole spectrogram, or 1 if it is silent."""
    peak = float(np.abs(spectra).max())  # first, so that no square overflows
    return peak * float(np.sqrt(np.mean(np.abs(spectra / peak) ** 2))) if peak else 1.0


def input_magnitudes(spectra: Array) -> Array:
    """The largest of the channels' magnitudes, (bins, frames), of (bins, channels, frames)."""
    return np.asarray(np.abs(spectra).max(axis=1))


def relative_steps(magnitudes: Array, control: StepControl) -> Array:
    """Steps (bins, frames) from 0 to 1, for the `input_magnitudes` of spectra whose RMS is 1.

    `frame` is their (5), the inverse of the magnitude. `levels` cuts the range from 0 to the
    loudest bin's mean magnitude into ten equal parts, and gives the bins in part k the step 1 / k.
    Digital silence gets no step: it teaches nothing, and would only inflate the matrix.
    """
    steps = (magnitudes > 0).astype(np.float32)
    if control == "frame":
        steps *= QUIET / np.maximum(magnitudes, QUIET)
    elif control == "levels":
        means = magnitudes.mean(axis=1, keepdims=True)
        steps /= np.maximum(np.ceil(means / (means.max() or 1) * LEVELS), 1)
    return steps
