"""Separating a recording that is an array."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flowbss.authoring.observer import Observer
from flowbss.authoring.run import Run
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.recording.driver import separate_piecewise
from flowbss.recording.methods import Method, configured
from flowbss.recording.results import RecordingResult
from flowbss.values.devices import Device
from flowbss.values.piecewise import PIECE, Piecewise, Shape
from flowbss.values.signals import Signal, check_finite


def separate(recording: ArrayLike, rate: float, **options: Any) -> Array:
    """Take a recording (channels, samples) apart, and return its sources (sources, samples).

    The `options` are those of `separate_array`, which gives the method's other outputs too.
    """
    sources: Piecewise = separate_array(recording, rate, **options).stored["sources"]
    return sources.samples()


def separate_array(
    recording: ArrayLike,
    rate: float,
    *,
    method: Method = "auto",
    sources: int | None = None,
    images: bool = False,
    activity: str | os.PathLike[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: Device = "cpu",
    observer: Observer | None = None,
    **params: Any,
) -> RecordingResult:
    """Every output that a method gives for a recording (channels, samples) of any length.

    `method` is a shipped name, the path of a graph file, or a Graph. Other keywords, such as
    `fft_size`, set that graph's `params`.
    """
    graph = configured(method, sources, images, params, activity)
    mixture = ArrayRecording(recording, rate)
    with Run(seed=seed, threads=threads, device=device, observer=observer) as run:
        outputs = separate_piecewise(graph, mixture, run).outputs
    return RecordingResult(outputs, run)


class ArrayRecording(Piecewise):
    """The caller's own array, which is converted and checked a piece at a time."""

    def __init__(self, recording: ArrayLike, rate: float) -> None:
        if isinstance(recording, str | os.PathLike | Signal) or np.isscalar(recording):
            raise FlowError(
                "separate takes an array (channels, samples) and then its rate; for a file, use "
                "`flowbss.separate_files`"
            )
        try:
            self._array = np.atleast_2d(on_host(recording))
        except ValueError:
            raise FlowError("the recording's channels must all have one length") from None
        Signal(self._array[..., :1] if self._array.ndim == 2 else self._array, rate)  # its checks
        self.shape = Shape(len(self._array), self._array.shape[1], rate)

    def pieces(self) -> Iterator[Array]:
        for start in range(0, self.shape.length, PIECE):
            piece = self._array[:, start : start + PIECE].astype(np.float64, copy=False)
            check_finite(piece, self.shape.rate, start)
            yield piece
